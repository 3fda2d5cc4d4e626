"""`metis guard`"""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import anyio

from audit.doors import commands
from audit.people.workspaces import find_workspace
from audit.refusals import InvalidInput
from metis_site.guard import connections
from metis_site.guard.rules import read_rules, starting_file
from metis_site.guard.server import Guard

INIT = "init"


class Command(commands.Command):
    help = "Stand in front of a plant's MCP server, and hold each call to the gate."
    server_command: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.usage = "metis guard {FILE | init} [options] {-- COMMAND... | --url URL}"
        self.handle_with(parser, self.start)
        parser.add_argument(
            "file", metavar="FILE", help="the plant's rules; init writes a first one"
        )
        parser.add_argument("--url", help="the plant's server, if it is on the network")
        parser.add_argument("--out", type=Path, metavar="FILE", help="for init; default: print it")

    def run_from_argv(self, argv: list[str]) -> None:
        """argparse would read the server's own options, and drop a second `--`."""
        end = argv.index("--") if "--" in argv else len(argv)
        self.server_command = argv[end + 1 :]
        super().run_from_argv(argv[:end])

    def needs_database(self) -> bool:
        return self.options.file != INIT and not os.environ.get("METIS_URL")

    def start(self, options: Namespace) -> None:
        if bool(self.server_command) == bool(options.url):
            raise InvalidInput("Give the plant's server once: its command after --, or its --url.")
        connect = connections.connecting_to(self.server_command, options.url)
        with suppress(KeyboardInterrupt):
            if options.file == INIT:
                self._write(anyio.run(self._first_rules, connect), options.out)
            else:
                anyio.run(self._serve, connect, self._metis())

    async def _first_rules(self, connect: connections.Connect) -> str:
        async with connections.upstream_at(connect) as upstream:
            return starting_file(await upstream.tools())

    def _write(self, text: str, path: Path | None) -> None:
        if path is None:
            self.stdout.write(text)
            return
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from None
        self.stdout.write(f"Wrote {path}. Give each tool its risk and its context there.")

    def _metis(self) -> connections.Metis:
        url, key = (os.environ.get(name, "").strip() for name in ("METIS_URL", "METIS_KEY"))
        workspace = self.options.workspace
        if not (url or key):
            return connections.LocalMetis(workspace and find_workspace(workspace=workspace).pk)
        # With only a key, asking the Metis on this machine would miss the plant's stops.
        if not (url.startswith(("http://", "https://")) and key):
            raise InvalidInput("Set both METIS_URL, such as https://metis.example, and METIS_KEY.")
        return connections.RemoteMetis(url, key, workspace)

    async def _serve(self, connect: connections.Connect, metis: connections.Metis) -> None:
        rules = read_rules(Path(self.options.file))
        async with connections.upstream_at(connect) as upstream:
            if unlisted := [tool.name for tool in await upstream.tools() if tool.name not in rules]:
                self.stderr.write(f"Not in {self.options.file}, so refused: {', '.join(unlisted)}.")
            await Guard(rules, metis, upstream).serve_stdio()
