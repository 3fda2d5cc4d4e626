"""`metis erasure`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from review import erasure, holds


class Command(commands.Command):
    help = "Erase all of a person's contributions, and keep the legal holds that postpone erasure."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "person", self.person, "uri", actor="they, or an admin")
        hold = self.add_verb(parser, "hold", self.hold)
        hold.add_argument("--reason", required=True)
        hold.add_argument("--fragment", metavar="ID", help="default: the whole workspace")
        self.add_verb(parser, "holds", self.holds)
        self.add_verb(parser, "release", self.release, "hold_id")

    def person(self, options: Namespace) -> None:
        """Withdraw and erase all that a person contributed. It cannot be undone."""
        result = self.call(erasure.erase_person)
        self.show(result, result.note)

    def hold(self, options: Namespace) -> None:
        """Place a legal hold."""
        hold = self.call(holds.place_hold, fragment_id=options.fragment)
        self.show(hold, f"{hold.hold_id} is in force.")

    def holds(self, options: Namespace) -> None:
        """List the holds in force."""
        found = holds.list_holds(self.operator())
        rows = ([h.hold_id, h.fragment_id or "everything", h.reason] for h in found)
        self.show(found, commands.as_table(["id", "on", "reason"], rows, "No hold is in force."))

    def release(self, options: Namespace) -> None:
        """Release a hold, and carry out the erasures that no other hold covers."""
        hold = self.call(holds.release_hold)
        self.show(hold, hold.note)
