"""MCP over standard input and output, for an agent on the site's own machine."""

import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, BinaryIO

import anyio
from mcp.os.win32.utilities import rebind_std_handle_to_fd
from mcp.server.stdio import stdio_server

from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.people.workspaces import find_agents_workspace, find_workspace
from metis_site.mcp.repeats import screened
from metis_site.mcp.server import Context, build_server
from metis_site.mcp.tools import TOOLS, Tool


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
        yield screened(line.decode(errors="replace"))


def serve(default_workspace: str | None) -> None:
    server = build_server(LocalAgent(default_workspace), TOOLS)
    pipe = _private_input()

    async def run() -> None:
        lines: Any = _messages(pipe)  # the SDK asks for a file, and only iterates over it
        async with stdio_server(stdin=lines) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
