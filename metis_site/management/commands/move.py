"""`metis move`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.conf import settings

from audit.doors import commands
from metis_site.ops import database_move


class Command(commands.Command):
    help = "Move every workspace from SQLite to the empty PostgreSQL database at DATABASE_URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.move)
        parser.add_argument(
            "--from", dest="file", type=Path, help="default: metis.sqlite3 in METIS_HOME"
        )

    def move(self, options: Namespace) -> None:
        if options.workspace:
            self.fail("A site moves whole; leave --workspace out.")
        file = options.file or settings.METIS_HOME / "metis.sqlite3"
        moved = database_move.move_to_postgresql(file, self.progress("tables copied"))
        self.show(
            moved,
            f"Workspaces moved and verified: {moved.workspaces} ({moved.rows:,} rows).\n"
            f"Delete {moved.old_file} once you have a new backup: no erasure reaches it.",
        )
