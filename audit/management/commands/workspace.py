"""`metis workspace`"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from audit.doors import commands
from audit.people import policy, workspaces
from audit.people.models import Workspace
from audit.refusals import InvalidInput, NotFound, quoted


class Command(commands.Command):
    help = "Create and choose workspaces, and set their policy."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "create", self.create, "id").add_argument("--name")
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "use", self.use, "id")
        self.add_verb(parser, "set", self.set).add_argument("pairs", nargs="*", metavar="KEY=VALUE")

    def create(self, options: Namespace) -> None:
        """Create a workspace and make it active."""
        self._activate(workspaces.create_workspace(workspace_id=options.id, name=options.name))

    def use(self, options: Namespace) -> None:
        """Make a workspace the active one, also for `metis mcp`."""
        self._activate(workspaces.find_workspace(workspace=options.id), for_agents_too=True)

    def list(self, options: Namespace) -> None:
        """List the workspaces."""
        active = None
        with suppress(NotFound):
            active = workspaces.find_workspace()
        rows = [
            {"id": w.pk, "name": w.name, "active": w == active} for w in Workspace.objects.all()
        ]
        cells = ([*row.values()] for row in rows)
        self.show(
            rows, commands.as_table(["id", "name", "active"], cells, "There is no workspace.")
        )

    def set(self, options: Namespace) -> None:
        """Change policy settings, and show them all."""
        for pair in options.pairs:
            if "=" not in pair:
                raise InvalidInput(f"{quoted(pair)} has no value; write it as KEY=VALUE.")
        changes = dict(pair.split("=", 1) for pair in options.pairs)
        settings = policy.set_policy(self.operator(), **changes)
        self.show(settings, commands.as_details(settings))
        if settings.note:
            self.stderr.write(settings.note, style_func=str)

    def _activate(self, workspace: Workspace, *, for_agents_too: bool = False) -> None:
        workspaces.make_active(workspace, for_agents_too=for_agents_too)
        result = {"id": workspace.pk, "name": workspace.name, "active": True}
        self.show(result, workspaces.standing(workspace))
