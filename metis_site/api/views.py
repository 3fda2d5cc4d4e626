"""The one DRF view behind every route: identify the caller, read arguments, call, render."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
from django.utils.http import urlencode
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from audit.db.upkeep import database_unavailable
from audit.doors.files import REQUEST_LIMIT, parse_json
from audit.doors.verbs import Route, as_json
from audit.people.callers import CALLS, CHAIN_WALKS, Caller, KeyCaller, challenge_headers
from audit.people.roles import Channel
from audit.refusals import InvalidInput, Refusal, TooLarge, quoted


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Caller]:
        context, authorization = request.parser_context or {}, request.headers.get("Authorization")
        route = getattr(context["view"], "routes", {}).get(request.method)
        if route and route.key_that_signed and not authorization:
            key = route.key_that_signed(request.headers, _bytes_of(request), **context["kwargs"])
            CALLS.charge(signer := KeyCaller.of(key, Channel.API))
            return signer.participant, signer
        caller = Caller.admit(authorization or "", Channel.API)
        return caller.participant, caller


class AlwaysJson(BaseContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class VerbView(APIView):
    authentication_classes = [KeyAuthentication]
    content_negotiation_class = AlwaysJson
    routes: dict[str, Route] = {}

    def answer(
        self, request: Request, workspace: str | None = None, **named: str
    ) -> HttpResponseBase:
        route, caller = self.routes[str(request.method)], request.auth
        assert isinstance(caller, Caller)  # noqa: S101 - for the type checker
        who = caller if workspace is None else caller.actor_in(workspace)
        sent = _query(request) if route.method == "GET" else _body(request, route)
        if clash := sorted(set(sent) & set(named)):
            raise InvalidInput(f"{clash[0]} is in the URL already; leave it out here.")
        if route.walks_the_chain:
            CHAIN_WALKS.charge(caller)
        arguments = route.starting_arguments | sent
        result = route.verb(who, **arguments, **named)
        if isinstance(result, Iterator):
            return StreamingHttpResponse(result, content_type="application/json")
        response = Response(as_json(result), status=route.status)
        limit = int(float(arguments.get("limit", 0)))
        if route.is_paged and limit and len(result) == limit:
            following = urlencode({**sent, "offset": int(float(arguments["offset"])) + limit})
            response["Link"] = f'<{settings.METIS_BASE_URL}{request.path}?{following}>; rel="next"'
        return response

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        response["Cache-Control"] = (
            "no-store"  # what was just withdrawn must not be served from one
        )
        return super().finalize_response(request, response, *args, **kwargs)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, OperationalError | InterfaceError):
            exc = database_unavailable(exc)
        if isinstance(exc, exceptions.MethodNotAllowed):
            return Response({"detail": f"This route takes {' or '.join(self.routes)}."}, status=405)
        if isinstance(exc, Refusal):
            headers = challenge_headers(
                exc, Channel.API, self.request.headers.get("Authorization", "")
            )
            return Response({"detail": str(exc)}, status=exc.status, headers=headers)
        return super().handle_exception(exc)


def url_patterns(routes: Iterable[Route]) -> list[URLPattern]:
    """A fixed word is tried before a variable in its place. Otherwise the first given is first."""
    by_path: dict[str, dict[str, Route]] = {}
    for route in sorted(routes, key=lambda route: route.path.count("{")):
        by_path.setdefault(route.path, {})[route.method] = route
    patterns = []
    for where, by_method in by_path.items():
        methods = [method.lower() for method in by_method]
        body: dict[str, Any] = {"routes": by_method, "http_method_names": methods}
        view: Any = type("RouteView", (VerbView,), body | dict.fromkeys(methods, VerbView.answer))
        patterns.append(path(re.sub(r"{(\w+)}", r"<str:\1>", where[1:]), view.as_view()))
    return patterns


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    said = "There is no such route; see /v1/docs. No route ends in a slash."
    return JsonResponse({"detail": said}, status=404)


def _query(request: Request) -> dict[str, Any]:
    for name, values in request.query_params.lists():
        if len(values) > 1:
            raise InvalidInput(f"{quoted(name)} is given twice; give it once.")
    return {name: value for name, value in request.query_params.items() if value != ""}


def _body(request: Request, route: Route) -> dict[str, Any]:
    """JSON, whatever the content type says: `curl -d` calls everything a form."""
    if request.query_params:
        raise InvalidInput("This route takes its arguments in the body, and none in the URL.")
    try:
        sent = parse_json(_bytes_of(request).decode("utf-8-sig") or "{}", "The body")
    except UnicodeDecodeError:
        raise InvalidInput("The body is not UTF-8; send JSON in that encoding.") from None
    if route.whole_body:
        return {route.whole_body: sent}
    if not isinstance(sent, dict):
        raise InvalidInput("The body must be a JSON object.")
    return sent


def _bytes_of(request: Request) -> bytes:
    if "body_read" in vars(request):
        return bytes(vars(request)["body_read"])
    # Django reads only as much as Content-Length says, which a chunked request leaves out.
    is_chunked = "Content-Length" not in request.headers and "Transfer-Encoding" in request.headers
    stream = request.META["wsgi.input"] if is_chunked else request._request
    data = stream.read(REQUEST_LIMIT + 1)
    if len(data) > REQUEST_LIMIT:
        raise TooLarge("The body is too large; the limit is 1 MB.")
    if len(data) < int(request.headers.get("Content-Length") or 0):
        raise InvalidInput("The body was cut short; send it again.")
    vars(request)["body_read"] = data
    return bytes(data)
