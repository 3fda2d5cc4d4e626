"""`metis subject`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from audit.people import subjects


class Command(commands.Command):
    help = "Map the subjects of the provider's access tokens to members."

    def add_arguments(self, parser: ArgumentParser) -> None:
        mapping = self.add_verb(parser, "map", self.map)
        mapping.add_argument("subject", metavar="SUBJECT", help="the tokens' sub claim")
        mapping.add_argument("uri", metavar="URI")
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "unmap", self.unmap, "subject")

    def map(self, options: Namespace) -> None:
        """Have a subject's tokens act as a member, in this workspace."""
        mapped = self.call(subjects.map_subject)
        self.show(mapped, f"Tokens for {mapped.subject} now act as {mapped.uri}.")

    def list(self, options: Namespace) -> None:
        """List the mappings."""
        found = subjects.list_subjects(self.operator())
        rows = ([one.subject, one.uri, one.state, one.created_at] for one in found)
        headings = ["subject", "member", "state", "mapped"]
        self.show(found, commands.as_table(headings, rows, "No subject is mapped."))

    def unmap(self, options: Namespace) -> None:
        """Stop a subject's tokens in this workspace, at once."""
        ended = self.call(subjects.unmap_subject)
        self.show(ended, f"Tokens for {ended.subject} no longer act as {ended.uri}.")
