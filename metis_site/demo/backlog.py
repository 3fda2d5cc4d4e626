"""Leaves some work in every queue, so that each demo account has something to do."""

from datetime import timedelta

from django.utils import timezone

from audit.models import Workspace
from audit.people.actors import Actor
from fragments import capture, storing
from fragments.models.fragment import Attribution, UseConstraint
from metis_site.demo import cast
from metis_site.demo.scenarios import Scenario
from retrieval import broker, deciding, outcomes
from retrieval.models import Applicability, Effect
from review import contests, voting
from review.models import ContestAction, Outcome

FIRST_FRAGMENT, FIRST_ESCALATION = "TF-00001", "ESC-00001"


def leave_work(scenario: Scenario, workspace: Workspace) -> None:
    agent, worker = Actor.local_agent(workspace), Actor.named(workspace, cast.WORKER)
    first, second = (Actor.named(workspace, uri) for uri in cast.REVIEWERS)
    noticed, offered = scenario.more_practices
    capture.submit_observation(
        agent,
        observation_id="OBS-DEMO-2",
        worker=cast.WORKER,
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
            Actor.named(workspace, cast.LEAD),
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
    """Gives the insight page a gap, and the reviewers an outcome to weigh."""
    served = broker.retrieve_guidance(agent, context=scenario.situation)
    outcomes.report_outcome(
        agent,
        recorded_at_seq=served.recorded_at_seq,
        fragment_id=FIRST_FRAGMENT,
        outcome=Effect.HELPED,
        note="The load was eased, and the vibration settled without an alarm.",
    )
    for _ in range(3):
        broker.retrieve_guidance(agent, context=scenario.situation | scenario.elsewhere[1])
