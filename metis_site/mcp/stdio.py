"""MCP over standard input and output, for an agent on the site's own machine."""

from typing import Any

import anyio
from mcp.server.stdio import stdio_server

from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.people.workspaces import find_workspace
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


def serve(default_workspace: str | None) -> None:
    server = build_server(LocalAgent(default_workspace), TOOLS)

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
