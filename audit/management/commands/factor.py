"""`metis factor`"""

from argparse import ArgumentParser, Namespace

from django.conf import settings
from django.utils import timezone

from audit.doors import commands
from audit.people import factor_enrolment


class Command(commands.Command):
    help = "Invite people to add a second factor, and list and reset those."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "invite", self.invite, "uri")
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "reset", self.reset, "uri")
        self.add_verb(parser, "reseal", self.reseal)

    def invite(self, options: Namespace) -> None:
        """Make the code that someone with no password of their own needs to add a factor."""
        made = factor_enrolment.invite(uri=options.uri)
        self.show(
            made,
            f"Enrolment code: {made.code}\n"
            f"{options.uri} signs in, and types it at "
            f"{settings.METIS_BASE_URL}/accounts/second-factor/\n"
            f"It works once, until {timezone.localtime(made.expires_at):%Y-%m-%d %H:%M %Z}. "
            "Hand it to them yourself: whoever finds their session open can often read their mail.",
        )

    def list(self, options: Namespace) -> None:
        """List who has a second factor, in every workspace."""
        found = factor_enrolment.list_factors()
        rows = ([f.id, f.uri, f"{timezone.localtime(f.added_at):%Y-%m-%d}", f.state] for f in found)
        self.show(
            found, commands.as_table(["id", "uri", "added", "state"], rows, "Nobody has one.")
        )

    def reset(self, options: Namespace) -> None:
        """End a person's second factor and any enrolment code, and sign them out."""
        factor_enrolment.reset(uri=options.uri)
        self.show({"uri": options.uri}, f"{options.uri} has no second factor, and is signed out.")

    def reseal(self, options: Namespace) -> None:
        """Encrypt every second factor under the new secret key, while the old one is still set."""
        moved = factor_enrolment.reseal()
        lost = sum(factor.state == "unreadable" for factor in factor_enrolment.list_factors())
        self.show(
            {"moved": moved, "unreadable": lost},
            f"Moved to the new key: {moved}. Unreadable under either key: {lost}.",
        )
