"""`metis closure`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from retrieval.closures import closing


class Command(commands.Command):
    help = "Read why the gate is closed, and reopen it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list)
        reopen = self.add_verb(parser, "reopen", self.reopen, "closure_id")
        reopen.add_argument(
            "--reason", metavar="TEXT", required=True, help="what has been done about the list"
        )
        reopen.add_argument(
            "--as", dest="actor", metavar="URI", help="a quality lead; default: the operator"
        )

    def list(self, options: Namespace) -> None:
        """List the closures in force, each with what was lost or altered."""
        operator = self.operator()
        found = closing.list_closures(operator)
        lists = ("\n  ".join([one.summary, *one.findings]) for one in found)
        self.show(found, "\n\n".join(lists) or f"The gate of {operator.workspace.pk} is open.")

    def reopen(self, options: Namespace) -> None:
        """End a closure whose list you have read."""
        status = self.call(closing.reopen_gate)
        self.show(status, status.standing)
