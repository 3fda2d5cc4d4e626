"""`metis change-request`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments.conditions.sentences import sentences
from review.change_requests import raising
from review.change_requests.models import FIGURES


class Command(commands.Command):
    help = "Ask for know-how that keeps helping to be written into a procedure."

    def add_arguments(self, parser: ArgumentParser) -> None:
        new = self.add_verb(parser, "raise", self.raise_one, actor="a reviewer")
        new.add_argument("fragment_id", metavar="FRAGMENT", help="such as TF-00001")
        new.add_argument("--procedure", metavar="SOURCE", required=True)
        new.add_argument("--proposal", metavar="TEXT", required=True, help="what should change")
        new.add_argument("--owner", metavar="NAME", help="who keeps the document")
        listing = self.add_verb(parser, "list", self.list)
        listing.add_argument("--closed", action="store_true", help="those that have ended")
        self.add_verb(parser, "show", self.show_one, "request_id")
        close = self.add_verb(parser, "close", self.close, "request_id", actor="a reviewer")
        close.add_argument("--reason", metavar="TEXT", required=True)

    def raise_one(self, options: Namespace) -> None:
        """Raise a request from a fragment in use, with its evidence."""
        self._print(self.call(raising.raise_request))

    def list(self, options: Namespace) -> None:
        """List the open requests."""
        found = self.call(raising.list_requests)
        rows = (
            [one.request_id, one.standing, one.fragment_id, one.procedure, one.owner, one.raised_at]
            for one in found
        )
        headings = ["id", "standing", "fragment", "procedure", "owner", "raised"]
        self.show(found, commands.as_table(headings, rows, "There are none."))

    def show_one(self, options: Namespace) -> None:
        """Show a request, for the procedure's owner."""
        self._print(self.call(raising.show_request))

    def close(self, options: Namespace) -> None:
        """Close a request that the procedure will not take up."""
        closed = self.call(raising.close_request)
        self.show(closed, f"{closed.request_id} is closed.")

    def _print(self, one: raising.RequestedChange) -> None:
        pairs = {
            "Request": one.request_id,
            "Standing": one.standing.label,
            "Procedure": one.procedure,
            "Its revision then": one.procedure_revision,
            "Owner": one.owner,
            "Proposal": one.proposal,
            "Fragment": one.fragment_id,
            "Guidance": one.guidance,
            "Conditions": sentences(one.conditions),
            "Constraints": one.use_constraints,
            **{str(FIGURES[name]): one.evidence[name] for name in FIGURES if name in one.evidence},
            "Raised by": one.raised_by,
            "Raised": one.raised_at,
            **({"Closed because": one.closing_note} if one.closing_note else {}),
        }
        self.show(one, commands.as_details(pairs))
