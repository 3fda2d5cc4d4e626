"""The first story: from a historian's export, through a question to the crew, to an agent."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from audit.models import Workspace
from audit.people import members
from audit.people.actors import Actor
from audit.people.roles import Channel, Role
from fragments import memory
from fragments.conditions.sentences import sentences
from fragments.discovery import crew, patterns, questions
from fragments.models.fragment import Attribution, UseConstraint
from fragments.stores.models import Store
from metis_site.demo import story
from metis_site.demo.story import Step, the_record
from metis_site.insight import logs, topics
from retrieval import broker
from review import voting
from review.models import Outcome

SCENARIO, NAME, SHORT = "lathe-log-to-guidance", "From a lathe's log", "lathe"
LOG = Path(__file__).parent.parent / "static" / "metis" / "samples" / "historian.csv"
COLLEAGUE = "human:demo-second-worker"
SOURCE = "SOP-08 Turning"
PROCEDURE = "Run at the programmed feed. Change the insert after 240 minutes of cutting."
QUESTION = "When torque runs high, people often turn the feed down. Do you? What tells you to?"
ANSWERS = {
    story.WORKER: "The chips go from curls to short blue flakes, and the cut starts to sing. "
    "I take the feed down a fifth, and the insert lasts out the job.",
    COLLEAGUE: "I go by the finish. Once it turns dull on an old insert, I slow the feed.",
}
SITUATION = {"equipment_id": "LATHE-2", "risk_class": "low"}
CASES = (
    "Spindle bearing noisy at high speed; replaced.",
    "Rattle from the spindle bearing. Preload reset.",
    "Bearing noise again after a long stainless run.",
)


def play(workspace: Workspace) -> Iterator[Step]:
    _set_up(workspace)
    yield "The procedure", f"{SOURCE}: {PROCEDURE}"
    first, second = (Actor.named(workspace, uri) for uri in story.REVIEWERS)
    found = logs.discover(
        Actor.named(workspace, story.REVIEWERS[0], Channel.CONSOLE),
        files=[(LOG.name, LOG.read_bytes())],
        action="Feed override falls",
        procedure=SOURCE,
    )
    yield "The log", f"A historian's export of {found.rows:,} values from LATHE-2. {found.note}"
    for pattern in found.patterns:
        yield "A pattern", pattern.sentence

    pattern_id = found.patterns[0].pattern_id or ""
    asked = questions.ask_question(first, pattern_id=pattern_id, text=QUESTION, enough=2)
    yield "The question", f'To those who chose lathes, and nobody sees who: "{asked.text}"'
    refs = []
    for uri, account in ANSWERS.items():
        replied = crew.answer_question(
            Actor.named(workspace, uri),
            question_id=asked.question_id,
            account=account,
            consent="granted",
            attribution=Attribution.ANONYMOUS,
        )
        refs.append(replied.fragment_id or "")
        yield "An answer", f'"{account}" It is kept with consent, as {replied.fragment_id}.'

    check = UseConstraint(text="The operator looks at the chips first.", needs_human_check=True)
    for reviewer in (first, second):
        decided = voting.cast(
            reviewer,
            fragment_id=refs[0],
            outcome=Outcome.ADVISORY,
            summary="Both answers agree with the log, and easing off errs on the safe side.",
            use_constraints=[check],
            near_miss_escalates=False,  # or every light cut would go to a person
        )
    yield (
        "The quorum",
        f"Two reviewers approve. {' '.join(sentences(asked.context))} {decided.note}",
    )
    yield from _ask(workspace)
    covered = ", ".join(patterns.show_pattern(first, pattern_id=pattern_id).covered_by)
    still_to_ask = "; ".join(topic.title for topic in topics.list_topics(first))
    yield "Where to ask", f"{covered} now covers that pattern. Next: {still_to_ask}."
    yield the_record(first)


def add_backlog(workspace: Workspace) -> None:
    """A question that waits for the demo's worker."""
    reviewer = Actor.named(workspace, story.REVIEWERS[0])
    topic = next(topic for topic in topics.list_topics(reviewer) if topic.pattern_id)
    questions.ask_question(reviewer, pattern_id=topic.pattern_id)


def _set_up(workspace: Workspace) -> None:
    story.enrol(workspace)
    operator = Actor.operator(workspace)
    members.add_member(operator, uri=COLLEAGUE, roles=[Role.WORKER])
    for uri in ANSWERS:
        crew.choose_places(Actor.named(workspace, uri), equipment_family=["lathe"])
    memory.save_memory(operator, store=Store.PROCEDURAL, source=SOURCE, content=PROCEDURE)
    for number, content in enumerate(CASES, start=5101):
        memory.save_memory(
            operator,
            store=Store.EPISODIC,
            source=f"Work order {number}",
            content=content,
            context={"equipment_id": "LATHE-3"},
        )
    story.register(workspace, "lathe", "LATHE-1", "LATHE-2", "LATHE-3", area="machine_shop")


def _ask(workspace: Workspace) -> Iterator[Step]:
    def ask(torque: str) -> Any:
        readings = {"torque": torque}
        context = SITUATION | {"environmental_conditions": readings}
        return broker.retrieve_guidance(Actor.local_agent(workspace), context=context)

    (item,) = ask("58 Nm").guidance
    yield "Served", f"An agent at LATHE-2, at 58 Nm, gets {item.fragment_id}."
    (other,) = ask("35 Nm").withheld
    yield "Withheld", f"At 35 Nm it gets nothing ({other.reason}). {other.detail}"
