"""`metis vocabulary`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments import closed_fields


class Command(commands.Command):
    help = "Close a field's vocabulary, so that an unknown value rules no exclusion out."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "close", self.close, "field", actor="a reviewer")
        self.add_verb(parser, "reopen", self.reopen, "field", actor="a reviewer")
        self.add_verb(parser, "closed", self.closed)

    def close(self, options: Namespace) -> None:
        """Close a field. Load all of its terms first."""
        outcome = self.call(closed_fields.close_field)
        self.show(outcome, "It is closed." if outcome.changed else "It was closed already.")

    def reopen(self, options: Namespace) -> None:
        """Reopen a field. If that weakens an exclusion, it waits for the quorum."""
        outcome = self.call(closed_fields.reopen_field)
        lines = [commands.as_cell(line) for report in outcome.waiting for line in report.lines()]
        self.show(outcome, "\n".join(lines) or "It is open again.")

    def closed(self, options: Namespace) -> None:
        """List the closed fields."""
        found = closed_fields.list_closed_fields(self.operator())
        rows = ([one.field, one.terms] for one in found)
        self.show(found, commands.as_table(["field", "terms"], rows, "No field is closed."))
