"""How MCP is reached: over streamable HTTP, or over standard input and output."""

import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, MutableMapping
from pathlib import Path
from typing import Any, BinaryIO

import anyio
from django.conf import settings
from mcp.os.win32.utilities import rebind_std_handle_to_fd
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse

from audit.doors.files import REQUEST_LIMIT
from audit.people.actors import LOCAL_AGENT, TRUSTED_ROLES, Actor
from audit.people.callers import CHAIN_WALKS, Caller, challenge_headers, list_workspaces
from audit.people.roles import Channel, Role
from audit.people.workspaces import find_agents_workspace, find_workspace
from audit.refusals import Refusal
from metis_site.mcp.server import Context, build_server, mark_repeated_keys, run_in_thread
from metis_site.mcp.tools import LIST_WORKSPACES, TOOLS, Tool

# MCP over streamable HTTP. It keeps no session, so any worker can answer any call.

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Scope]]
Send = Callable[[Scope], Awaitable[None]]


def _caller(context: Context) -> Caller:
    caller: Caller = context.request.scope["metis.caller"]  # type: ignore[union-attr]
    return caller


def _roles(context: Context) -> set[Role]:
    return {role for one in list_workspaces(_caller(context)) for role in one.your_roles}


def _identify(context: Context, tool: Tool, workspace: Any) -> Any:
    caller = _caller(context)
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
            build_server(_identify, _roles, {**TOOLS, LIST_WORKSPACES.name: LIST_WORKSPACES}),
            json_response=True,
            stateless=True,
            security_settings=_own_addresses(),
            max_request_body_size=REQUEST_LIMIT,
        )

    async def __call__(self, scope: Scope, receive: Any, send: Send) -> None:
        header = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
        try:
            scope["metis.caller"] = await run_in_thread(lambda: Caller.admit(header, Channel.MCP))
        except Refusal as refusal:
            headers = challenge_headers(refusal, Channel.MCP, header)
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
                text = mark_repeated_keys(body.decode(errors="surrogateescape"))
                return {**message, "body": text.encode(errors="surrogateescape")}
        return message

    return receive_screened


# MCP over standard input and output, for an agent on the site's own machine.


class LocalAgent:
    """Stays with the workspace it first used, so `workspace use` cannot move a running agent."""

    def __init__(self, default: str | None) -> None:
        self.default = default

    def __call__(self, context: Context, tool: Tool, named: Any) -> Actor:
        if named is None:
            named = self.default = self.default or find_agents_workspace().pk
        workspace = find_workspace(workspace=named)
        return Actor.local_agent(workspace, Channel.MCP)


def _private_input() -> BinaryIO:
    """Moves the client's pipe off standard input, as the SDK does when it reads for itself.

    On Windows a library that looks at standard input as it loads, as numpy's do, would otherwise
    wait behind our read until the client's next message.
    """
    standard = sys.stdin.fileno()
    private = os.dup(standard)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), standard)
    rebind_std_handle_to_fd(standard)
    return os.fdopen(private, "rb", closefd=False)


async def _messages(pipe: BinaryIO) -> AsyncIterator[str]:
    async for line in anyio.wrap_file(pipe):
        yield mark_repeated_keys(line.decode(errors="replace"))


def serve_stdio(default_workspace: str | None) -> None:
    server = build_server(
        LocalAgent(default_workspace), lambda _: TRUSTED_ROLES[LOCAL_AGENT], TOOLS
    )
    pipe = _private_input()

    async def run() -> None:
        lines: Any = _messages(pipe)  # the SDK asks for a file, and only iterates over it
        async with stdio_server(stdin=lines) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
