"""`metis share`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from review.sharing import shares


class Command(commands.Command):
    help = "Offer know-how to another workspace. --workspace is the one that offers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        offer = self.add_verb(parser, "offer", self.offer, actor="a reviewer")
        offer.add_argument("fragment_id", metavar="ID", help="a fragment in use, such as TF-00001")
        offer.add_argument("--to", metavar="WORKSPACE", required=True)
        for handler in (self.agree, self.decline, self.end):
            answer = self.add_verb(parser, handler.__name__, handler)
            answer.add_argument("share_id", metavar="SHARE", help="such as SH-00001")
            answer.add_argument("--as", dest="actor", metavar="URI", required=True)
        self.add_verb(parser, "list", self.list)

    def offer(self, options: Namespace) -> None:
        """Ask a fragment's contributor to let another workspace have it."""
        self._print(self.call(shares.offer_share))

    def agree(self, options: Namespace) -> None:
        """Agree, as the contributor. The copy then waits for the other workspace's reviewers."""
        self._print(self.call(shares.agree_share))

    def decline(self, options: Namespace) -> None:
        """Say no, as the contributor."""
        self._print(self.call(shares.decline_share))

    def end(self, options: Namespace) -> None:
        """Take the copy out of use, as the contributor or a reviewer. The original stays."""
        self._print(self.call(shares.end_share))

    def list(self, options: Namespace) -> None:
        """List what went out of this workspace, and what came in."""
        found = shares.list_shares(self.operator())
        headings = ["id", "standing", "from", "origin", "to", "copy", "its state", "offered"]
        rows = ([*dict(one).values()] for one in found)
        self.show(found, commands.as_table(headings, rows, "There are none."))

    def _print(self, one: shares.Shared) -> None:
        said = f"{one.share_id}, of {one.origin_id} to {one.to_workspace}: {one.standing.label}."
        self.show(one, f"{said} The copy is {one.fragment_id}." if one.fragment_id else said)
