"""`metis change`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments import changes
from fragments.quorum.submission import ChangeReport


class Command(commands.Command):
    help = "Approve or reject the changes to terms, assets and procedures that wait for the quorum."

    def add_arguments(self, parser: ArgumentParser) -> None:
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--ended", action="store_true", help="those that no longer wait")
        self.add_verb(parser, "show", self.read, "change_id")
        approve = self.add_verb(parser, "approve", self.approve, "change_id", actor="a reviewer")
        approve.add_argument("--seen", metavar="VERSION", help="refuse if it has changed since")
        self.add_verb(parser, "reject", self.reject, "change_id", actor="a reviewer")

    def list(self, options: Namespace) -> None:
        """List the changes that wait."""
        found = self.call(changes.list_changes)
        rows = ([c.change_id, c.state, c.proposed_by, c.opened_at, c.summary] for c in found)
        headings = ["id", "state", "proposed by", "proposed", "what it does"]
        self.show(found, commands.as_table(headings, rows, "There are none."))

    def read(self, options: Namespace) -> None:
        """Show a change, and what it would widen or reword."""
        self._report(self.call(changes.show_change))

    def approve(self, options: Namespace) -> None:
        """Approve a change. The approval that makes the quorum applies it."""
        self._report(self.call(changes.approve_change))

    def reject(self, options: Namespace) -> None:
        """Reject a change, or take back your own."""
        self._report(self.call(changes.reject_change))

    def _report(self, report: ChangeReport) -> None:
        facts = commands.as_details({"approved by": report.approved_by, "version": report.version})
        self.show(report, "\n".join([*map(commands.as_cell, report.lines(most=None)), facts]))
