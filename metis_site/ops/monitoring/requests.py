"""Gives each request an id, and one line in the log that does not say who made it."""

import logging
import re
import time
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any
from uuid import uuid4

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from metis_site.ops.monitoring.logs import request_id, route_of

logger = logging.getLogger("metis_site.monitoring.requests")  # log collectors filter by it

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
