"""`metis retrieve`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from audit.doors import commands
from audit.doors.files import read_json
from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.people.workspaces import find_workspace
from retrieval import broker
from retrieval.answer.results import Retrieved


class Command(commands.Command):
    help = "Ask the gate, as the local agent. The retrieval is recorded, and may escalate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.retrieve)
        parser.add_argument(
            "--context", metavar="FILE", type=Path, required=True, help="JSON; - is standard input"
        )
        parser.add_argument("--role", help="the job of the person who would get the guidance")
        parser.add_argument("--intent", metavar="TEXT", help="what the agent is about to do")

    def retrieve(self, options: Namespace) -> None:
        agent = Actor.local_agent(find_workspace(workspace=options.workspace), Channel.COMMAND_LINE)
        context = read_json(options.context)
        result = broker.retrieve_guidance(
            agent, context=context, role=options.role, intent=options.intent
        )
        self.show(result, "\n\n".join(_sections(result)))


def _sections(result: Retrieved) -> list[str]:
    sections = [f"Verdict: {result.verdict}"]
    sections += [
        commands.as_details(
            {
                "Served": f"{item.fragment_id}, {item.authority_layer}, "
                f"confidence {item.confidence:.2f}",
                "Guidance": item.guidance,
                "Constraints": item.use_constraints,
            }
        )
        for item in result.guidance
    ]
    if result.withheld:
        rows = ([w.fragment_id, w.reason, w.a_person_decides, w.detail] for w in result.withheld)
        sections.append(
            commands.as_table(["withheld", "reason", "a person decides", "detail"], rows, "")
        )
    closing = [*result.required_human_actions, result.note]
    if result.withheld_omitted:
        closing.append(f"{result.withheld_omitted} more were withheld.")
    closing.append(f"Recorded as entry {result.recorded_at_seq}.")
    return [*sections, "\n".join(map(commands.as_cell, closing))]
