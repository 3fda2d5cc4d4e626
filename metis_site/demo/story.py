"""Plays one scenario from observation to escalation, saying what happens at each step."""

import secrets
from collections.abc import Iterator
from datetime import timedelta
from itertools import count
from typing import Any

from django.utils import timezone

from audit.chain import ledger, verification
from audit.models import Participant, Workspace
from audit.people import members, workspaces
from audit.people.actors import Actor
from audit.people.roles import Role
from fragments import answering, assets, capture, evidence, memory, storing
from fragments.conditions.sentences import sentences
from fragments.lifecycle.confidence import Strength
from fragments.models.capture import Response
from fragments.models.fragment import Attribution, UseConstraint
from fragments.stores.models import Store
from metis_site.demo.scenarios import Scenario
from retrieval import broker, deciding, outcomes
from retrieval.models import Applicability
from review import contests, voting
from review.models import ContestAction, Outcome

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
    enrol(workspace)
    _stock_memory(scenario, Actor.operator(workspace))
    yield "The procedure", f"{scenario.procedure[0]}: {scenario.procedure[1]}"
    agent = Actor.local_agent(workspace)

    asked = capture.submit_observation(
        agent,
        observation_id="OBS-DEMO-1",
        worker=WORKER,
        work_as_done=scenario.account,
        work_as_imagined=scenario.work_as_imagined,
        title=scenario.title,
        context=scenario.conditions,
    )
    yield "The practice", f'"{scenario.account}"'
    yield "The whisper", f"{asked.question}"
    fragment_id = answering.answer_whisper(
        Actor.named(workspace, WORKER),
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
    first, second = (Actor.named(workspace, uri) for uri in REVIEWERS)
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


# The demo's accounts, which are plainly roles and not people.

WORKER = "human:demo-worker"
REVIEWERS = ("human:demo-process-reviewer", "human:demo-quality-reviewer")
LEAD = "human:demo-quality-lead"

CAST = {
    REVIEWERS[0]: ("Demo process reviewer", [Role.REVIEWER, Role.CAPTURE]),
    REVIEWERS[1]: ("Demo quality reviewer", [Role.REVIEWER]),
    LEAD: ("Demo quality lead", [Role.ESCALATION]),
    WORKER: ("Demo worker", [Role.WORKER]),
    "human:demo-auditor": ("Demo auditor", [Role.AUDITOR]),
    "human:demo-admin": ("Demo admin", [Role.ADMIN]),
}


def enrol(workspace: Workspace) -> None:
    operator = Actor.operator(workspace)
    for uri, (name, roles) in CAST.items():
        email = f"{uri.removeprefix('human:')}@example.org"
        members.add_member(operator, uri=uri, roles=roles, display_name=name, email=email)


def register(workspace: Workspace, family: str, *ids: str, **about: Any) -> None:
    machines = [assets.AssetInput(equipment_id=i, equipment_family=family, **about) for i in ids]
    assets.save_assets(Actor.named(workspace, REVIEWERS[0]), assets=machines)


def approve(workspace: Workspace, ref: str, conditions: dict[str, Any]) -> str:
    terms: dict[str, Any] = {"outcome": Outcome.ADVISORY, "conditions": conditions}
    votes = [
        voting.cast(Actor.named(workspace, uri), fragment_id=ref, summary="Sound.", **terms)
        for uri in REVIEWERS
    ]
    return votes[-1].note


def new_passwords() -> dict[str, str]:
    """Set fresh ones for the whole cast, and return them by sign-in name."""
    passwords = {uri: "-".join(secrets.token_hex(2) for _ in range(4)) for uri in CAST}
    for uri, password in passwords.items():
        person = Participant.objects.ensure(uri)
        person.set_password(password)
        person.save(update_fields=["password"])
    return {uri.removeprefix("human:"): password for uri, password in passwords.items()}


# Leaves some work in every queue, so that each demo account has something to do.

FIRST_FRAGMENT, FIRST_ESCALATION = "TF-00001", "ESC-00001"


def add_backlog(scenario: Scenario, workspace: Workspace) -> None:
    agent, worker = Actor.local_agent(workspace), Actor.named(workspace, WORKER)
    first, second = (Actor.named(workspace, uri) for uri in REVIEWERS)
    noticed, offered = scenario.more_practices
    capture.submit_observation(
        agent,
        observation_id="OBS-DEMO-2",
        worker=WORKER,
        work_as_done=noticed,
        context=scenario.subject,
    )
    waiting = storing.offer_know_how(
        worker,
        account=offered,
        context=scenario.subject | {"operating_mode": "startup"},
        attribution=Attribution.ANONYMOUS,
    )

    if scenario.short == "pump":  # a proposal that needs its second approval, and a near miss
        voting.cast(
            first,
            fragment_id=waiting.ref,
            outcome=Outcome.ADVISORY,
            summary="It matches what maintenance sees after cold starts.",
            near_miss_escalates=False,  # or it would stop every agent at a running pump
            use_constraints=[
                UseConstraint(text="Only once the pump is primed.", needs_human_check=True)
            ],
        )
        for pump in ({}, {"material_lot": "LOT-7"}):
            broker.retrieve_guidance(
                agent, context=scenario.situation | {"operating_mode": "part_load"} | pump
            )
        _use_and_report(agent, scenario)
    elif scenario.short == "batch":
        contests.contest_fragment(
            worker,
            fragment_id=FIRST_FRAGMENT,
            action=ContestAction.CORRECT,
            rationale="The new lamps at the inspection table make every batch look a little flat.",
            proposed_correction="Judge the haze in daylight, and ignore the sheen.",
        )
    else:  # a decided escalation, and a review date that is coming up
        deciding.decide(
            Actor.named(workspace, LEAD),
            task_id=FIRST_ESCALATION,
            outcome=Applicability.DOES_NOT_APPLY,
            rationale="Hold the handover until both shift leads have walked the line.",
        )
        soon = timezone.now().date() + timedelta(days=20)
        for reviewer in (first, second):
            voting.cast(
                reviewer,
                fragment_id=FIRST_FRAGMENT,
                outcome=Outcome.ADVISORY,
                summary="Look again once the new handover form is in.",
                review_date=soon,
            )
        broker.retrieve_guidance(agent, context=scenario.situation | {"risk_class": "critical"})


def _use_and_report(agent: Actor, scenario: Scenario) -> None:
    """Gives the report a gap, and the reviewers an outcome to weigh."""
    # At another pump, since work on the first one waits for a lead.
    served = broker.retrieve_guidance(
        agent, context=scenario.situation | {"equipment_id": "PUMP-B"}
    )
    outcomes.report_outcome(
        agent,
        recorded_at_seq=served.recorded_at_seq,
        fragment_id=FIRST_FRAGMENT,
        outcome="helped",
        note="The load was eased, and the vibration settled without an alarm.",
    )
    for _ in range(3):
        broker.retrieve_guidance(agent, context=scenario.situation | scenario.elsewhere[1])
