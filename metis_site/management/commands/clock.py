"""`metis clock`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from audit.models import Workspace
from audit.people.actors import Actor
from audit.people.roles import Channel
from metis_site.ops import clock_leaps


class Command(commands.Command):
    help = "Check the time, and put it right after a leap. With no --workspace, in all of them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "show", self.status)
        for name, handler in (("confirm", self.confirm), ("reset", self.reset)):
            self.add_verb(parser, name, handler).add_argument(
                "today", metavar="TODAY", help="today's date, from a calendar, as 2027-01-31"
            )

    def status(self, options: Namespace) -> None:
        """Show each workspace's time, and whether it can be trusted."""
        self._show([clock_leaps.show_clock(actor) for actor in self._operators()])

    def confirm(self, options: Namespace) -> None:
        """Say that the clock is right after a leap forward, so that the sweep goes on."""
        self._show(
            [clock_leaps.confirm_clock(actor, today=options.today) for actor in self._operators()]
        )

    def reset(self, options: Namespace) -> None:
        """Set the time back to the server's clock, once a clock that ran ahead is corrected."""
        done = [clock_leaps.reset_clock(actor, today=options.today) for actor in self._operators()]
        lines = [
            f"{one.workspace}: Set back from {commands.as_cell(one.was)}. Rulings ended: "
            f"{one.rulings_ended}. Deadlines moved back: {one.deadlines_moved}."
            if one.was
            else f"{one.workspace}: Its time is not ahead of the server's clock; nothing changed."
            for one in done
        ]
        self.show(done, "\n".join(lines) or "There are no workspaces.")

    def _show(self, found: list[clock_leaps.ClockStatus]) -> None:
        lines = [
            f"{one.workspace}: {one.advice or f'{commands.as_cell(one.time)}, and in order.'}"
            for one in found
        ]
        self.show(found, "\n".join(lines) or "There are no workspaces.")

    def _operators(self) -> list[Actor]:
        if self.options.workspace:
            return [self.operator()]
        return [Actor.operator(one, Channel.COMMAND_LINE) for one in Workspace.objects.all()]
