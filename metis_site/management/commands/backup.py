"""`metis backup`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from audit.doors import commands
from metis_site.ops.backup import making

MADE_WITH_FAULTS = 2  # the exit status; 1 means that no backup was made


class Command(commands.Command):
    help = "Copy the database, ledgers and keys to a new folder, while the site runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.back_up)
        parser.add_argument("folder", type=Path, help="a new or empty folder")

    def needs_database(self) -> bool:
        return False  # it must not migrate: a backup is what one takes before that

    def back_up(self, options: Namespace) -> None:
        if options.workspace:
            self.fail("A site is backed up whole; leave --workspace out.")
        made = making.back_up(options.folder)
        lines = [f"Backed up to {made.folder}: {made.files:,} files, {made.bytes / 1e6:,.1f} MB."]
        lines += [f"Warning: {fault}" for fault in made.faults] or ["The record verifies."]
        self.show(made, "\n".join(lines))
        if made.faults:
            sys.exit(MADE_WITH_FAULTS)
