"""`metis outbox`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from metis_site.notifications import outbox


class Command(commands.Command):
    help = "See, retry and discard the mail and webhooks that could not be sent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "retry", self.retry)
        self.add_verb(parser, "discard", self.discard)

    def list(self, options: Namespace) -> None:
        """List the messages that have failed, and why."""
        found = outbox.list_failures(self.operator())
        rows = ([f.kind, f.to, f.attempts, f.next_attempt or "never", f.error] for f in found)
        headings = ["kind", "to", "attempts", "next attempt", "error"]
        self.show(found, commands.as_table(headings, rows, "Nothing has failed."))

    def retry(self, options: Namespace) -> None:
        """Try every failed message again now, including those that were refused for good."""
        count = outbox.retry_failures(self.operator())
        self.show({"retried": count}, f"Being tried again now: {count}.")

    def discard(self, options: Namespace) -> None:
        """Drop the mail that was refused for good."""
        count = outbox.discard_refused_mail(self.operator())
        self.show({"discarded": count}, f"Discarded: {count}.")
