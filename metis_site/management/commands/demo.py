"""`metis demo`"""

import textwrap
from argparse import ArgumentParser, Namespace
from typing import Any

from django.conf import settings

from audit.doors import commands
from audit.people import workspaces
from audit.refusals import InvalidInput, NotAllowed, quoted, suggestion
from metis_site.demo import did_it_help, from_a_log, guarded_pump, second_plant, story
from metis_site.demo.scenarios import SCENARIOS
from metis_site.ops import web_server

HOST = "127.0.0.1"
OWN_STORIES = {one.SCENARIO: one for one in (from_a_log, guarded_pump, second_plant, did_it_help)}
NAMES = list(dict.fromkeys([from_a_log.SCENARIO, *SCENARIOS, *OWN_STORIES]))


class Command(commands.Command):
    help = "Play the whole loop on made-up plants, each in a new workspace."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.play)
        parser.add_argument("scenario", nargs="?", help=f"{', '.join(NAMES)}; default: all")
        parser.add_argument(
            "--serve", action="store_true", help="then leave work in each queue, and run the site"
        )
        parser.add_argument("--port", type=int, default=8000, help="with --serve")

    def play(self, options: Namespace) -> None:
        if settings.METIS_PRODUCTION:
            raise NotAllowed("The demo makes accounts, so it does not run on a production site.")
        if options.scenario and options.scenario not in NAMES:
            hint = suggestion(options.scenario, NAMES)
            raise InvalidInput(f"There is no scenario {quoted(options.scenario)}; {hint}")
        if options.workspace and not options.scenario:
            raise InvalidInput("--workspace names one new workspace, so name one scenario too.")
        url = web_server.claim_address(HOST, options.port) if options.serve else None
        names = [options.scenario] if options.scenario else NAMES
        played = [{"scenario": name, **self._narrate(name)} for name in names]
        # The manual's examples, and agents' first calls, are about the pump.
        chosen = next((one for one in played if one["scenario"] in SCENARIOS), played[0])
        active = workspaces.find_workspace(workspace=chosen["workspace"])
        workspaces.make_active(active)
        result = {"workspace": active.pk, "scenarios": played}
        closing = f"{workspaces.standing(active)} Try `metis audit read` or `metis mcp`."
        if url is None:
            self.show(result, closing)
            return
        passwords = story.new_passwords()
        sign_ins = commands.as_table(["sign-in name", "password"], passwords.items(), "")
        self.show(
            {**result, "url": url, "passwords": passwords},
            f"{closing}\n\n{sign_ins}\n\nMetis is at {url}/ (Ctrl-C stops it).",
        )
        self.stdout.flush()
        web_server.serve(HOST, options.port)

    def _narrate(self, name: str) -> dict[str, Any]:
        scenario = SCENARIOS.get(name)
        short = scenario.short if scenario else OWN_STORIES[name].SHORT
        title = scenario.name if scenario else OWN_STORIES[name].NAME
        if self.options.workspace:
            workspace = workspaces.create_workspace(workspace_id=self.options.workspace)
        else:
            workspace = story.new_workspace(short, title)
        self._say(f"{title} ({workspace.pk})", self.style.MIGRATE_HEADING)
        steps = []
        for step, text in (
            story.play(scenario, workspace) if scenario else OWN_STORIES[name].play(workspace)
        ):
            steps.append({"step": step, "text": text})
            indents: dict[str, Any] = {
                "initial_indent": f"  {step:<15}",
                "subsequent_indent": " " * 17,
            }
            self._say(textwrap.fill(text, 100, **indents))
        if self.options.serve and scenario:
            story.add_backlog(scenario, workspace)
        elif self.options.serve and name == from_a_log.SCENARIO:
            from_a_log.add_backlog(workspace)
        self._say("")
        return {"workspace": workspace.pk, "steps": steps}

    def _say(self, text: str, style: Any = None) -> None:
        if not self.options.json:
            self.stdout.write(text, style)
