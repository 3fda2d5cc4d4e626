"""MCP over streamable HTTP. It keeps no session, so any worker can answer any call."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from django.conf import settings
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse

from audit.inputs.files import REQUEST_LIMIT
from audit.people.callers import CHAIN_WALKS, Caller
from audit.people.roles import Channel
from audit.refusals import Refusal
from metis_site.api.challenges import headers_for
from metis_site.mcp.repeats import screened
from metis_site.mcp.server import Context, build_server, off_the_loop
from metis_site.mcp.tools import LIST_WORKSPACES, TOOLS, Tool

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Scope]]
Send = Callable[[Scope], Awaitable[None]]


def _identify(context: Context, tool: Tool, workspace: Any) -> Any:
    caller: Caller = context.request.scope["metis.caller"]  # type: ignore[union-attr]
    if tool.walks_the_chain:
        CHAIN_WALKS.charge(caller)
    return caller if tool is LIST_WORKSPACES else caller.actor_in(workspace)


def _own_addresses() -> TransportSecuritySettings:
    """Against DNS rebinding: a page elsewhere must not reach a site on the user's own network."""
    hosts = [f"{name}{port}" for name in settings.ALLOWED_HOSTS for port in ("", ":*")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[settings.METIS_BASE_URL])


class RemoteMcp:
    def __init__(self) -> None:
        self.manager = StreamableHTTPSessionManager(
            build_server(_identify, {**TOOLS, LIST_WORKSPACES.name: LIST_WORKSPACES}),
            json_response=True,
            stateless=True,
            security_settings=_own_addresses(),
            max_request_body_size=REQUEST_LIMIT,
        )

    async def __call__(self, scope: Scope, receive: Any, send: Send) -> None:
        header = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
        try:
            scope["metis.caller"] = await off_the_loop(lambda: Caller.admit(header, Channel.MCP))
        except Refusal as refusal:
            headers = headers_for(refusal, Channel.MCP, header)
            response = JSONResponse({"detail": str(refusal)}, refusal.status, headers)
            await response(scope, receive, send)
        else:
            await self.manager.handle_request(scope, _screening(receive), send)


def _screening(receive: Receive) -> Receive:
    """Gathers a request's body, so that it can be screened before the SDK parses it."""

    async def receive_screened() -> Scope:
        body = bytearray()
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > REQUEST_LIMIT:
                return {**message, "body": bytes(body)}  # for the SDK to refuse
            if not message.get("more_body"):
                text = screened(body.decode(errors="surrogateescape"))
                return {**message, "body": text.encode(errors="surrogateescape")}
        return message

    return receive_screened
