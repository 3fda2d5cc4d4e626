"""`metis ruling`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from retrieval import rulings


class Command(commands.Command):
    help = "List the rulings that quality leads have made, and lift one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--offset", metavar="N", help="skip this many; it lists 1,000 at most")
        lift = self.add_verb(parser, "lift", self.lift, "ruling_id", actor="a lead or a reviewer")
        lift.add_argument("--reason", metavar="TEXT")

    def list(self, options: Namespace) -> None:
        """List the rulings in force, newest first."""
        found = self.call(rulings.list_rulings, limit=1_000)
        rows = (
            [one.ruling_id, one.task_id, one.says, one.fragment_id, one.holds_until, one.where]
            for one in found
        )
        headings = ["id", "escalation", "says", "fragment", "until", "where"]
        self.show(found, commands.as_table(headings, rows, "No ruling is in force."))

    def lift(self, options: Namespace) -> None:
        """End one ruling early, as a quality lead or a reviewer."""
        lifted = self.call(rulings.lift_ruling)
        self.show(lifted, f"{lifted.ruling_id} is lifted.")
