"""The log's format, and what is kept out of it.

A log outlives an erasure, and is read by people with no role. So it holds no exception's message,
since those quote rows and input, and no library's words unless it is known to be discreet.
"""

import json
import logging
import re
import time
import traceback
from collections.abc import Awaitable, Callable, MutableMapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from django.http import HttpRequest
from django.http.response import HttpResponseBase

logger = logging.getLogger("metis_site.monitoring.requests")  # log collectors filter by it

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_OURS = ("metis_site", "retrieval", "review", "fragments", "audit")
_DISCREET = (
    *_OURS,
    "celery.apps",
    "celery.beat",
    "celery.worker.consumer",
    "django.security.DisallowedHost",
    "uvicorn.error",
)
# Their messages are about connections, files and the chain's own shape.
_DISCREET_ERRORS = (
    "OperationalError",
    "InterfaceError",
    "ImproperlyConfigured",
    "LedgerDiffers",
    "ModelUnavailable",
)
_SECRETS = re.compile(r"(?<=://)[^/\s]*(?=@)|metis_[0-9a-f]{12}_\w+|whsec_\S+")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class PlainFormatter(logging.Formatter):
    """For a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        words = (str(fields[name]) for name in ("time", "level", "logger", "message"))
        line = "".join(c if c.isprintable() else " " for c in " ".join(words))
        return f"{line}\n{fields['exception']}" if "exception" in fields else line


def route_of(request: Any) -> str:
    """The pattern, since a path can hold a password link, or show who read what."""
    match = getattr(request, "resolver_match", None)
    return f"/{match.route}" if match else "(no route)"


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    request = getattr(record, "request", None)  # Django reports some after the response has left
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _SECRETS.sub("***", _message(record)),
        "request_id": request_id.get() or getattr(request, "id", None),
        "pid": record.process,
        **getattr(record, "fields", {}),
    }
    if record.exc_info and record.exc_info[1]:
        fields["exception"] = _SECRETS.sub("***", _trace(record.exc_info[1]))
    return {name: value for name, value in fields.items() if value is not None}


def _message(record: logging.LogRecord) -> str:
    values = record.args if isinstance(record.args, tuple) else ()
    if record.name in ("django.request", "django.security.csrf") and values:
        return f"{values[0]}: {route_of(getattr(record, 'request', None))}"  # and not the path
    if not f"{record.name}.".startswith(tuple(f"{name}." for name in _DISCREET)):
        # Where a message has arguments, the rest of it is the library's own text.
        said = record.msg if record.args else "Its words are left out."
        return f"{said} ({record.module}:{record.lineno})"
    if not values:
        return record.getMessage()
    return str(record.msg) % tuple(_told(v) if isinstance(v, BaseException) else v for v in values)


def _told(error: BaseException) -> str:
    name = type(error).__name__
    if isinstance(error, OSError) and error.errno and isinstance(error.strerror, str):
        return f"{name}: {error.strerror}"
    if name in _DISCREET_ERRORS:
        return f"{name}: {error}".splitlines()[0]
    return name


def _trace(error: BaseException | None) -> str:
    parts, seen = [], set()
    while error and id(error) not in seen:
        seen.add(id(error))
        frames = "".join(traceback.format_tb(error.__traceback__))
        parts.append(f"Traceback (most recent call last):\n{frames}{_told(error)}")
        error = error.__cause__ or error.__context__
    return "\nwhich led to:\n".join(reversed(parts))


# Gives each request an id, and one line in the log that does not say who made it.

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Any, Send], Awaitable[None]]

_AN_ID = re.compile(r"[0-9A-Fa-f-]{16,64}")  # as proxies make them, and no room for words
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class RequestLogMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        known_as = vars(request)["id"] = _id(request.META.get("HTTP_X_REQUEST_ID", ""))
        token, began = request_id.set(known_as), time.perf_counter()
        try:
            response = self.get_response(request)
            response["X-Request-ID"] = known_as
            if not request.path.startswith("/static/"):
                _log(request.method, route_of(request), response.status_code, began)
            return response
        finally:
            request_id.reset(token)


def logged(application: Application, route: str) -> Application:
    """Logs and counts the requests of an ASGI application that runs beside Django."""

    async def logging_application(scope: Message, receive: Any, send: Send) -> None:
        known_as = _id(dict(scope["headers"]).get(b"x-request-id", b"").decode("latin-1"))
        request_id.set(known_as)  # each request is a task, with a context of its own
        began = time.perf_counter()

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-request-id", known_as.encode())]
                _log(scope["method"], route, message["status"], began)
            await send(message)

        await application(scope, receive, send_with_id)

    return logging_application


def _id(offered: str) -> str:
    return offered if _AN_ID.fullmatch(offered) else uuid4().hex


def _log(method: str | None, route: str, status: int, began: float) -> None:
    method = method if method in _METHODS else "other"
    milliseconds = round(1_000 * (time.perf_counter() - began), 1)
    fields = {"method": method, "route": route, "status": status, "milliseconds": milliseconds}
    logger.info("%s %s %s", method, route, status, extra={"fields": fields})
