"""`metis sweep`"""

import sys
from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments.stores import index
from metis_site.ops import background, sweep


class Command(commands.Command):
    help = "Do all periodic work once, in every workspace: chase, expire, lapse and send."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.sweep)
        parser.add_argument(
            "--reindex", action="store_true", help="first rebuild SQLite's search index"
        )

    def sweep(self, options: Namespace) -> None:
        if options.reindex:
            index.rebuild()
        swept = sweep.sweep_once()
        said = f"Workspaces swept: {swept.workspaces}. Notices sent: {swept.notices_sent}."
        self.show(swept, "\n".join([said, *swept.errors, *swept.warnings]))
        self.stdout.flush()
        background.DRAFTING.start()
        background.DRAFTING.wait()
        if swept.errors:
            sys.exit(1)
