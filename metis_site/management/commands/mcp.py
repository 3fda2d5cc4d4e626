"""`metis mcp`"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from audit.doors import commands
from audit.people.workspaces import find_agents_workspace, find_workspace
from audit.refusals import NotFound
from metis_site.mcp import transports
from metis_site.ops import background


class Command(commands.Command):
    help = "Serve the agents' tools over MCP, on standard input and output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.serve)

    def serve(self, options: Namespace) -> None:
        default = None
        if options.workspace:
            default = find_workspace(workspace=options.workspace).pk
        # With none yet, start anyway: a tool's refusal reaches the user, an exit may not.
        with suppress(NotFound):
            default = default or find_agents_workspace().pk
        background.EMBEDDING.start()  # there may be no server here to sweep
        with suppress(KeyboardInterrupt):
            transports.serve_stdio(default)
