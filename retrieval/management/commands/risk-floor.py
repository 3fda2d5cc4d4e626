"""`metis risk-floor`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from audit.doors import commands
from audit.doors.files import read_json
from fragments.conditions.fields import RISK_CLASSES
from fragments.conditions.sentences import sentences
from retrieval import floors


class Command(commands.Command):
    help = "Set the least risk class of some situations, whatever an agent says."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = self.add_verb(parser, "add", self.add, actor="a reviewer")
        add.add_argument(
            "--conditions", metavar="FILE", type=Path, required=True, help="JSON, as a fragment's"
        )
        add.add_argument("--at-least", metavar="CLASS", required=True, help=", ".join(RISK_CLASSES))
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--all", action="store_true", help="removed ones too")
        self.add_verb(parser, "remove", self.remove, "floor_id", actor="a reviewer")
        self.add_verb(parser, "keep", self.keep, "floor_id", actor="a reviewer")

    def add(self, options: Namespace) -> None:
        """Add a floor. One reviewer is enough."""
        floor = self.call(floors.add_floor, conditions=read_json(options.conditions))
        said = [f"{floor.floor_id} is in force: at least {floor.at_least} risk.", *_where(floor)]
        self.show(floor, commands.as_cell([*said, *floor.warnings, *floor.breaks]))

    def list(self, options: Namespace) -> None:
        """List the floors in force."""
        found = floors.list_floors(self.operator(), in_force_only=not options.all)
        rows = (
            [one.floor_id, one.at_least, one.in_force, one.removal_approved_by, _where(one)]
            for one in found
        )
        headings = ["id", "at least", "in force", "removal approved by", "conditions"]
        self.show(found, commands.as_table(headings, rows, "There is no risk floor."))

    def remove(self, options: Namespace) -> None:
        """Approve a floor's removal, which takes a quorum of reviewers."""
        floor = self.call(floors.remove_floor)
        self.show(floor, commands.as_cell([floor.standing, *floor.breaks]))

    def keep(self, options: Namespace) -> None:
        """Object to a floor's removal, which voids the approvals so far."""
        floor = self.call(floors.keep_floor)
        self.show(floor, floor.standing)


def _where(floor: floors.FloorStatus) -> list[str]:
    return sentences(floor.conditions) or ["In every situation."]
