"""`metis key`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from audit.people import keys


class Command(commands.Command):
    help = "Create, list and revoke API keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        create = self.add_verb(parser, "create", self.create, "uri")
        create.add_argument("--label", help="what it is for")
        create.add_argument("--days", metavar="N", help="until it expires; default: never")
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "revoke", self.revoke, "key_id")

    def create(self, options: Namespace) -> None:
        """Create a key for a member. It is shown once."""
        new = self.call(keys.create_key)
        self.show(
            new, f"Key {new.id} for {new.uri}. Copy it now; it is not shown again.\n{new.key}"
        )

    def list(self, options: Namespace) -> None:
        """List the keys."""
        found = keys.list_keys(self.operator())
        rows = ([k.id, k.uri, k.state, k.expires_at, k.last_used_at, k.label] for k in found)
        headings = ["id", "holder", "state", "expires", "last used", "label"]
        self.show(found, commands.as_table(headings, rows, "No keys yet."))

    def revoke(self, options: Namespace) -> None:
        """Stop a key from working, at once."""
        key = self.call(keys.revoke_key)
        self.show(key, f"Key {key.id} is revoked.")
