"""Plays one scenario from observation to escalation, saying what happens at each step."""

from collections.abc import Iterator
from itertools import count

from audit.chain import ledger, verification
from audit.models import Workspace
from audit.people import workspaces
from audit.people.actors import Actor
from fragments import answering, capture, evidence, memory
from fragments.conditions.sentences import sentences
from fragments.lifecycle.confidence import Strength
from fragments.models.capture import Response
from fragments.models.fragment import UseConstraint
from fragments.models.memory import Store
from metis_site.demo import cast
from metis_site.demo.scenarios import Scenario
from retrieval import broker
from review import voting
from review.models import Outcome

Step = tuple[str, str]


def new_workspace(short: str, title: str) -> Workspace:
    ids = (f"wsp_{short}_{run}" for run in count(1))
    free = next(
        name
        for name in ids
        if not (Workspace.objects.filter(pk=name).exists() or ledger.path_for(name).exists())
    )
    run = free.rpartition("_")[2]
    name = f"Demo: {title}" + ("" if run == "1" else f" ({run})")
    return workspaces.create_workspace(workspace_id=free, name=name)


def play(scenario: Scenario, workspace: Workspace) -> Iterator[Step]:
    cast.enrol(workspace)
    _stock_memory(scenario, Actor.operator(workspace))
    yield "The procedure", f"{scenario.procedure[0]}: {scenario.procedure[1]}"
    agent = Actor.local_agent(workspace)

    asked = capture.submit_observation(
        agent,
        observation_id="OBS-DEMO-1",
        worker=cast.WORKER,
        work_as_done=scenario.account,
        work_as_imagined=scenario.work_as_imagined,
        title=scenario.title,
        context=scenario.conditions,
    )
    yield "The practice", f'"{scenario.account}"'
    yield "The whisper", f"{asked.question}"
    fragment_id = answering.answer_whisper(
        Actor.named(workspace, cast.WORKER),
        whisper_id=asked.whisper_id or "",
        response=Response.CONFIRM,
        consent="granted",
    ).fragment_id
    unreviewed = broker.retrieve_guidance(agent, context=scenario.situation)
    yield (
        "Consent",
        f"The worker confirms and consents, and {fragment_id} is stored as Evidence. An agent that "
        f"asks now learns only a count: {unreviewed.not_yet_authorised} not yet authorised.",
    )
    yield from _review(scenario, workspace, fragment_id or "")
    yield from _ask(scenario, agent)
    yield the_record(agent)


def the_record(actor: Actor) -> Step:
    chain = verification.verify_chain(actor)
    verdict = "verifies" if chain.verified else "does NOT verify"
    return "The record", f"The chain has {chain.entries} entries, and {verdict}."


def _stock_memory(scenario: Scenario, operator: Actor) -> None:
    source, content = scenario.procedure
    memory.save_memory(operator, store=Store.PROCEDURAL, source=source, content=content)
    for store, items in ((Store.SEMANTIC, scenario.facts), (Store.EPISODIC, scenario.cases)):
        for source, content in items:
            memory.save_memory(
                operator, store=store, source=source, content=content, context=scenario.subject
            )


def _review(scenario: Scenario, workspace: Workspace, fragment_id: str) -> Iterator[Step]:
    first, second = (Actor.named(workspace, uri) for uri in cast.REVIEWERS)
    evidence.link_procedures(first, fragment_id=fragment_id, sources=[scenario.procedure[0]])
    evidence.record_evidence(
        first,
        fragment_id=fragment_id,
        strength=Strength.MODERATE,
        recurrence=3,
        supporting_cases=[source for source, _ in scenario.cases],
    )
    proposed = voting.cast(
        first,
        fragment_id=fragment_id,
        outcome=Outcome.ADVISORY,
        summary="It matches the past cases, and errs on the safe side.",
        use_constraints=[
            UseConstraint(text=scenario.constraint, needs_human_check=False),
            UseConstraint(text=scenario.human_check, needs_human_check=True),
        ],
    )
    terms = " ".join(sentences(scenario.conditions))
    yield "First review", f"{first.name} approves. {terms} {proposed.note}"
    decided = voting.cast(
        second,
        fragment_id=fragment_id,
        outcome=Outcome.ADVISORY,
        summary="Checked against the procedure; the constraints are enough.",
    )
    yield "Second review", f"{second.name} approves the same proposal. {decided.note}"


def _ask(scenario: Scenario, agent: Actor) -> Iterator[Step]:
    (item,) = broker.retrieve_guidance(agent, context=scenario.situation).guidance
    yield (
        "Served",
        f"An agent asks where it applies, and gets {item.fragment_id} with its constraints: "
        + " ".join(item.use_constraints),
    )
    where, differences = scenario.elsewhere
    (other,) = broker.retrieve_guidance(agent, context=scenario.situation | differences).withheld
    yield "Withheld", f"It asks about {where}, and gets nothing ({other.reason}). {other.detail}"
    risky = broker.retrieve_guidance(agent, context=scenario.situation | {"risk_class": "high"})
    yield (
        "Escalated",
        "It asks at high risk, and is told: " + " ".join(risky.required_human_actions),
    )
