"""Under the policy `ask`, which a new workspace has, a near miss never holds work up."""

import random

import pytest

from audit.people.policy import set_policy
from audit.refusals import InvalidInput
from metis_site.ops.sweep import sweep_once
from retrieval import broker, escalations, rulings, trial
from retrieval.escalation.queue import EXAMPLES_KEPT
from retrieval.models import Request
from tests.plant import AT_THE_PUMP, PUMP

CONDITIONS = {
    **PUMP,
    "trigger_context": "noise",
    "environmental_conditions": {"oil": {"min": 60, "max": 80, "unit": "degC"}},
    "exclusion_conditions": [{"shift_pattern": "night"}],
}
FITS = {
    **AT_THE_PUMP,
    "trigger_context": "noise",
    "shift_pattern": "day",
    "environmental_conditions": {"oil": 70},
}
IDLE = {**FITS, "operating_mode": "idle"}


@pytest.mark.parametrize(
    ("context", "missing"),
    [
        ({**IDLE, "trigger_context": "leak"}, []),
        ({**IDLE, "environmental_conditions": {"oil": 95}}, []),
        ({**IDLE, "shift_pattern": "night"}, []),
        ({**FITS, "operating_mode": None}, ["operating_mode"]),
        ({**FITS, "environmental_conditions": {"oil": "I/O Timeout"}}, ["oil"]),
        ({**FITS, "shift_pattern": None}, ["shift_pattern"]),
    ],
)
def test_another_matter_or_a_missing_value_is_simply_withheld(plant, context, missing):
    ref = plant.in_use(context=CONDITIONS)
    answer = plant.ask(context)
    assert (answer.verdict, answer.escalation_task_id) == ("go", None)
    assert ([one.fragment_id for one in answer.withheld], answer.missing_context) == (
        [ref],
        missing,
    )


@pytest.mark.both_databases
def test_what_remains_is_one_question_for_every_machine_and_nobody_waits(plant):
    plant.in_use(context=CONDITIONS)
    for n in range(EXAMPLES_KEPT + 3):
        answer = plant.ask(IDLE, equipment_id=f"P-{n}", risk_class=["low", "moderate"][n % 2])
        assert (answer.verdict, answer.required_human_actions) == ("go", [])
        assert (answer.escalation_task_id, answer.guidance) == ("ESC-00001", [])
    assert Request.objects.count() == EXAMPLES_KEPT
    assert answer.note.startswith("The work may go on.")
    status = escalations.check_escalation(plant.agent, task_id="ESC-00001")
    assert (status.verdict, status.state) == ("go", "open")
    plant.stop("P-3")
    assert escalations.check_escalation(plant.agent, task_id="ESC-00001").verdict == "stop"


@pytest.mark.parametrize(("said", "days"), [({}, 180), ({"until_review_date": False}, 0)])
def test_does_not_apply_lasts_until_the_review_date_by_default(plant, said, days):
    plant.in_use(context=CONDITIONS)
    first, _ = (plant.ask(IDLE, equipment_id=machine) for machine in "AB")
    decided = plant.decide(first, "does_not_apply", through=1, **said).decision
    (ruling,) = rulings.list_rulings(plant.lead)
    assert (ruling.holds_until - decided.decided_at).days == pytest.approx(days, abs=1)
    assert escalations.list_escalations(plant.lead, open_only=True) == []


def test_questions_reach_leads_in_one_daily_digest_below_what_holds_work_up(
    plant, later, mailoutbox
):
    def mailed(**span):
        later(**span)
        mailoutbox.clear()
        sweep_once(), sweep_once()
        return [one.body for one in mailoutbox if "ESC-00001" in one.body or "digest" in one.body]

    plant.in_use(context=CONDITIONS)
    plant.ask(IDLE), plant.ask(IDLE, operating_mode="flushing")
    plant.ask({"equipment_id": "K-1", "risk_class": "high"})
    queue = escalations.list_escalations(plant.lead, open_only=True)
    assert [one.task_id[-1] for one in queue] == ["3", "1", "2"]
    assert mailed(minutes=1) == mailed(hours=23) == []
    (digest,) = mailed(hours=1)
    assert digest.index("ESC-00003 holds") < digest.index("ESC-00002") < digest.index("ESC-00001")
    assert mailed(hours=23) == mailed(hours=23) == []
    assert {entry.subject for entry in plant.entries("escalation.chased")} == {"ESC-00003"}


@pytest.mark.parametrize(("first", "then"), [("hold", "ask"), ("ask", "hold")])
def test_an_open_escalation_is_joined_after_the_policy_has_changed(plant, first, then):
    plant.in_use(context=CONDITIONS)
    set_policy(plant.admin, near_misses=first)
    plant.ask(IDLE)
    set_policy(plant.admin, near_misses=then)
    answer = broker.retrieve_guidance(plant.local, context=IDLE)
    assert answer.escalation_task_id == "ESC-00001"
    assert answer.verdict == {"hold": "wait", "ask": "go"}[then]
    with pytest.raises(InvalidInput, match="must be ask or hold"):
        set_policy(plant.admin, near_misses="never")


def test_served_guidance_with_a_human_check_gives_the_verdict_check(plant):
    plant.in_use(use_constraints=[{"text": "Feel the housing.", "needs_human_check": True}])
    assert (plant.ask().verdict, plant.brief().verdict) == ("check", "check")
    assert "needs a person's check" in plant.ask().note
    assert plant.ask(operating_mode="idle").verdict == "go"


VALUES = {
    "equipment_id": ["P-1", "P-2"],
    "operating_mode": ["idle", "high_load"],
    "trigger_context": ["noise", "leak"],
    "shift_pattern": ["day", "night"],
}


@pytest.mark.parametrize("seed", [1, 2])
def test_promoting_a_fragment_with_no_human_check_never_turns_a_go(plant, seed):
    chance, family = random.Random(seed), {"equipment_family": "centrifugal_pump"}

    def some(share):
        return {n: chance.choice(v) for n, v in VALUES.items() if chance.random() < share}

    set_policy(plant.admin, whisper_budget=10)
    plant.in_use("Always listen.", family)
    risks = chance.choices(["low", "moderate", "high"], k=14)
    calls = [{**family, **some(0.8), "risk_class": risk} for risk in risks]
    for call in (one for one in calls if one["risk_class"] == "high"):
        if task := plant.ask(call).escalation_task_id:
            plant.decide(task, "applies", action=chance.choice([None, "proceed"]))
    assert "high" in risks
    assert {plant.ask(call).verdict for call in calls} == {"go"}
    for n in range(5):
        never = [{"role": "trainee"}] * (chance.random() < 0.3)
        conditions = {**family, **some(0.4), "exclusion_conditions": never}
        plant.in_use(f"Tip {n}.", conditions)
        for call in calls:
            tried = trial.try_gate(plant.quality, context=call, agent=plant.agent.uri)
            assert (tried.verdict, plant.ask(call).verdict) == ("go", "go"), (conditions, call)
    assert escalations.list_escalations(plant.lead, open_only=True)
