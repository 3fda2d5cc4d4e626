"""MCP over standard input and output, for an agent on the site's own machine."""

import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio
from mcp.server.stdio import stdio_server

from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.people.workspaces import find_workspace
from metis_site.mcp.repeats import screened
from metis_site.mcp.server import Context, build_server
from metis_site.mcp.tools import TOOLS, Tool


class LocalAgent:
    """Stays with the workspace it first used, so `workspace use` cannot move a running agent."""

    def __init__(self, default: str | None) -> None:
        self.default = default

    def __call__(self, context: Context, tool: Tool, named: Any) -> Actor:
        workspace = find_workspace(workspace=self.default if named is None else named)
        if named is None:
            self.default = workspace.pk
        return Actor.local_agent(workspace, Channel.MCP)


async def _messages() -> AsyncIterator[str]:
    async for line in anyio.wrap_file(sys.stdin.buffer):
        yield screened(line.decode(errors="replace"))


def serve(default_workspace: str | None) -> None:
    server = build_server(LocalAgent(default_workspace), TOOLS)

    async def run() -> None:
        lines: Any = _messages()  # the SDK asks for a file, and only iterates over it
        async with stdio_server(stdin=lines) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
