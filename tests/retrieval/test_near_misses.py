"""Under the policy `hold`, a near miss is a question that a lead answers once."""

import pytest

from audit.people.policy import set_policy
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from retrieval import escalations, rulings
from tests.plant import AT_THE_PUMP, PUMP

pytestmark = pytest.mark.usefixtures("near_misses_hold")

IDLE = {**AT_THE_PUMP, "operating_mode": "idle"}
HOT = {**PUMP, "environmental_conditions": {"oil": {"min": 60, "max": 80, "unit": "degC"}}}
LEAK = {"equipment_family": "centrifugal_pump", "trigger_context": "leak"}


def escalates(plant, context=IDLE, **changes):
    return plant.ask(context, **changes).escalation_task_id is not None


def oil(reading):
    return {**AT_THE_PUMP, "environmental_conditions": {"oil": reading}}


@pytest.mark.both_databases
def test_a_ruling_holds_on_every_machine_whichever_other_fragments_are_there(plant):
    plant.in_use()
    plant.decide(plant.ask(IDLE, equipment_id="A"), "does_not_apply")
    only_on_b = plant.in_use("Watch the seal.", {**PUMP, "equipment_id": "B"})
    assert not escalates(plant, equipment_id="C", risk_class="moderate")
    answer = plant.ask(IDLE, equipment_id="B")
    assert [w.fragment_id for w in answer.withheld if w.a_person_decides] == [only_on_b]


def test_a_ruling_on_a_reading_holds_for_that_side_of_the_range(plant):
    plant.in_use(context=HOT)
    plant.decide(plant.ask(oil(50)), "does_not_apply")
    assert not escalates(plant, oil("41 °F"))
    assert [escalates(plant, one) for one in (oil(90), oil("72,5"), AT_THE_PUMP)] == [True] * 3


def test_any_value_holds_for_those_fields_but_not_for_a_missing_value_or_high_risk(plant):
    plant.in_use(context={**PUMP, "shift_pattern": "night"})
    night = {**IDLE, "shift_pattern": "night"}
    plant.decide(plant.ask(night), "does_not_apply", any_value=True)
    assert not escalates(plant, night, operating_mode="startup", equipment_id="B")
    assert escalates(plant, night, operating_mode=None)
    assert escalates(plant, AT_THE_PUMP, shift_pattern="day")
    risky = plant.ask(night, risk_class="high")
    assert risky.withheld[0].a_person_decides
    with pytest.raises(InvalidInput, match="any_value is not for high risk"):
        plant.decide(risky, "does_not_apply", any_value=True)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_ruling_never_cancels_an_applies(plant, order):
    ref = plant.in_use()
    asked = [plant.ask(IDLE, equipment_id=machine) for machine in "AB"]
    for place in order:
        plant.decide(asked[place], ["applies", "does_not_apply"][place], any_value=bool(place))
    assert [plant.served(IDLE, equipment_id=machine) for machine in "AB"] == [[ref], []]


def test_one_answer_takes_the_same_question_on_other_machines_out_of_the_queue(plant):
    plant.in_use()
    first, second = (plant.ask(IDLE, equipment_id=machine) for machine in "AB")
    others = [
        plant.ask(operating_mode="startup"),
        plant.ask(IDLE, equipment_id="C", risk_class="high"),
    ]
    plant.decide(first, "does_not_apply", action="stop")
    waiting = escalations.list_escalations(plant.lead, open_only=True)
    assert [one.task_id for one in waiting] == [one.escalation_task_id for one in others]
    status = escalations.check_escalation(plant.agent, task_id=second.escalation_task_id)
    assert (status.state, status.decision.action) == ("decided", None)
    assert status.next_step.startswith("No withheld guidance is released")


def test_a_request_that_waits_is_not_escalated_again_when_part_of_it_is_answered(plant):
    plant.in_use(), plant.in_use("Watch the seal.", {**PUMP, "equipment_id": "B"})
    waiting = plant.ask(IDLE, equipment_id="B").escalation_task_id
    plant.decide(plant.ask(IDLE, equipment_id="A"), "does_not_apply")
    assert plant.ask(IDLE, equipment_id="B").escalation_task_id == waiting


def test_an_ignored_field_silences_only_a_clearly_different_value(plant):
    plant.in_use(context={**HOT, **LEAK})
    set_policy(plant.admin, near_miss_ignores="trigger_context, oil")
    assert not escalates(plant, oil(70), trigger_context="noise")
    assert not escalates(plant, oil(20), trigger_context="leak")
    assert escalates(plant, oil(70))
    assert escalates(plant, oil("warm"), trigger_context="leak")
    assert escalates(plant, oil(70), trigger_context="leak", operating_mode="idle")
    assert escalates(plant, oil(70), trigger_context="noise", risk_class="high")
    with pytest.raises(InvalidInput, match="never makes a near miss"):
        set_policy(plant.admin, near_miss_ignores="equipment_id")


def test_fragments_come_grouped_by_what_differed_with_the_closest_first(plant):
    far, near = plant.in_use(context={**PUMP, **LEAK}), plant.in_use("Listen.")
    task = plant.ask(IDLE, trigger_context="noise").escalation_task_id
    shown = escalations.show_escalation(plant.lead, task_id=task).to_decide
    assert [(one.fragment_id, one.differences) for one in shown] == [
        (near, "operating mode is idle"),
        (far, "operating mode is idle and trigger is noise"),
    ]


def test_the_required_actions_do_not_grow_with_the_fragments(plant):
    check = {"text": "Feel the housing.", "needs_human_check": True}
    for n in range(5):
        plant.in_use(f"Tip {n}.", use_constraints=[check, "Be gentle."])
    (action,) = plant.ask(IDLE).required_human_actions
    assert "TF-00003 and 2 more" in action
    assert [one.human_checks for one in plant.ask().guidance] == [[check["text"]]] * 5
    context = plant.brief()
    assert [one.human_checks for one in context.tacit] == [[check["text"]]] * 5
    assert len(context.required_human_actions) == 4


def test_a_lead_or_a_reviewer_lists_the_rulings_and_lifts_one_on_record(plant):
    ref = plant.in_use()
    plant.decide(plant.ask(IDLE), "does_not_apply", until_review_date=True)
    (ruling,) = rulings.list_rulings(plant.quality)
    assert (ruling.fragment_id, ruling.says) == (ref, "does_not_apply")
    assert ruling.where == "On every machine that it is about, where operating mode is idle"
    with pytest.raises(NotAllowed):
        rulings.lift_ruling(plant.auditor, ruling_id=ruling.ruling_id)
    with pytest.raises(NotFound):
        rulings.lift_ruling(plant.lead, ruling_id="RUL-nine")
    rulings.lift_ruling(plant.quality, ruling_id=ruling.ruling_id, reason="The impeller is new.")
    (entry,) = plant.entries("escalation.lifted")
    assert (entry.facts["rulings"][0][0], "impeller" in entry.text) == (ruling.ruling_id, False)
    assert (rulings.list_rulings(plant.lead), escalates(plant)) == ([], True)
    with pytest.raises(Conflict, match="not in force"):
        rulings.lift_ruling(plant.lead, ruling_id=ruling.ruling_id)


def test_a_ruling_ends_with_its_revision(plant):
    ref = plant.in_use()
    plant.decide(plant.ask(IDLE), "does_not_apply", any_value=True, until_review_date=True)
    plant.promote(ref, use_constraints=["New."])
    assert (rulings.list_rulings(plant.lead), escalates(plant)) == ([], True)
