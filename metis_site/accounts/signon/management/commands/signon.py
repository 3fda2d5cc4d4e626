"""`metis signon`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from metis_site.accounts.signon import links


class Command(commands.Command):
    help = "Manage the links between people and their accounts at the sign-on provider."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "unlink", self.unlink).add_argument("uri", metavar="URI")

    def unlink(self, options: Namespace) -> None:
        """Sign a person out, and let the next account of that name take their place and roles."""
        links.unlink(uri=options.uri)
        self.show({"uri": options.uri}, f"{options.uri} is unlinked, and signed out.")
