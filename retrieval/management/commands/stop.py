"""`metis stop`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from audit.doors import commands
from audit.doors.files import read_json
from retrieval import stops


class Command(commands.Command):
    help = "Stop all work on a machine, list the stops, and lift one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        place = self.add_verb(parser, "place", self.place, actor="a quality lead or a reviewer")
        where = place.add_mutually_exclusive_group(required=True)
        where.add_argument("--equipment", metavar="ID", help="the machine, with all its parts")
        where.add_argument("--context", metavar="FILE", type=Path, help="any scope, as JSON")
        place.add_argument("--hours", metavar="N", help="default: until it is lifted")
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--all", action="store_true", help="lifted and ended ones too")
        listing.add_argument("--offset", metavar="N", help="skip this many; it lists 1,000 at most")
        lift = self.add_verb(parser, "lift", self.lift, "stop_id", actor="a quality lead")
        for verb in (place, lift):
            verb.add_argument("--reason", metavar="TEXT", required=True)

    def place(self, options: Namespace) -> None:
        """Place a stop, as a quality lead or a reviewer."""
        stop = self.call(
            stops.place_stop,
            equipment_id=options.equipment,
            context=read_json(options.context) if options.context else None,
        )
        until = commands.as_cell(stop.ends_at) if stop.ends_at else "a quality lead lifts it"
        said = f"{stop.stop_id} stops all work where {stop.where}, until {until}."
        self.show(stop, "\n".join(map(commands.as_cell, [said, *stop.warnings])))

    def list(self, options: Namespace) -> None:
        """List the stops in force, newest first."""
        found = self.call(stops.list_stops, in_force_only=not options.all, limit=1_000)
        rows = ([s.stop_id, s.in_force, s.where, s.placed_by, s.ends_at, s.reason] for s in found)
        headings = ["id", "in force", "where", "placed by", "ends", "reason"]
        self.show(found, commands.as_table(headings, rows, "No work is stopped."))

    def lift(self, options: Namespace) -> None:
        """Lift a stop, as a quality lead."""
        stop = self.call(stops.lift_stop)
        self.show(stop, f"{stop.stop_id} is lifted.")
