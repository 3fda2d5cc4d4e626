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
        self.add_verb(parser, "show", self.read).add_argument("id", metavar="ID")
        approve = self.add_verb(parser, "approve", self.approve)
        reject = self.add_verb(parser, "reject", self.reject)
        for one in (approve, reject):
            one.add_argument("id", metavar="ID")
            one.add_argument("--as", dest="uri", metavar="URI", required=True, help="a reviewer")
        approve.add_argument("--seen", metavar="VERSION", help="refuse if it has changed since")

    def list(self, options: Namespace) -> None:
        """List the changes that wait."""
        found = changes.list_changes(self.operator(), ended=options.ended)
        rows = ([c.change_id, c.state, c.proposed_by, c.opened_at, c.summary] for c in found)
        headings = ["id", "state", "proposed by", "proposed", "what it does"]
        self.show(found, commands.as_table(headings, rows, "There are none."))

    def read(self, options: Namespace) -> None:
        """Show a change, and what it would widen or reword."""
        self._report(changes.show_change(self.operator(), change_id=options.id))

    def approve(self, options: Namespace) -> None:
        """Approve a change. The approval that makes the quorum applies it."""
        actor = self.acting_as(options.uri)
        self._report(changes.approve_change(actor, change_id=options.id, seen=options.seen))

    def reject(self, options: Namespace) -> None:
        """Reject a change, or take back your own."""
        self._report(changes.reject_change(self.acting_as(options.uri), change_id=options.id))

    def _report(self, report: ChangeReport) -> None:
        facts = commands.as_details({"approved by": report.approved_by, "version": report.version})
        self.show(report, "\n".join([*map(commands.as_cell, report.lines(most=None)), facts]))
