"""`metis move`"""

from argparse import ArgumentParser, Namespace

from audit import commands
from metis_site import moving


class Command(commands.Command):
    help = "Move every workspace from the SQLite file in METIS_HOME to an empty DATABASE_URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.move)

    def move(self, options: Namespace) -> None:
        if options.workspace:
            self.fail("A site moves whole; leave --workspace out.")
        moved = moving.move_to_postgresql(self.progress("tables copied"))
        self.show(
            moved,
            f"Workspaces moved and verified: {moved.workspaces} ({moved.rows:,} rows).\n"
            f"Delete {moved.old_file} once you have a new backup: no erasure reaches it.",
        )
