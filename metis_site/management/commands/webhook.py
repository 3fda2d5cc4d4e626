"""`metis webhook`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from metis_site.notifications import webhooks


class Command(commands.Command):
    help = "Add, list and remove the URLs that are told of a workspace's events."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "add", self.add, "url")
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "remove", self.remove, "webhook_id")

    def add(self, options: Namespace) -> None:
        """Add a URL, and show its signing secret once."""
        hook = self.call(webhooks.add_webhook)
        self.show(hook, f"{hook.id} is added. Its secret is not shown again:\n{hook.secret}")

    def list(self, options: Namespace) -> None:
        """List the webhooks, and how each has been answering."""
        hooks = webhooks.list_webhooks(self.operator())
        rows = ([hook.id, hook.host, hook.state, hook.error] for hook in hooks)
        self.show(hooks, commands.as_table(["id", "host", "state", "last error"], rows, "None."))

    def remove(self, options: Namespace) -> None:
        """Remove a webhook, and drop what has not yet reached it."""
        hook = self.call(webhooks.remove_webhook)
        self.show(hook, f"{hook.id} is removed.")
