"""Rulings that Metis 0.1.0 stored keep their meaning. The keys here are what that release made."""

import pytest

from audit.chain.recording import recording
from retrieval import broker, events, rulings
from retrieval.models import Escalation, Ruling
from tests.plant import AT_THE_PUMP

pytestmark = pytest.mark.usefixtures("near_misses_hold")

IDLE_ON_A = {**AT_THE_PUMP, "operating_mode": "idle", "equipment_id": "A"}
IDLE_ON_A_KEY = "c8d15d2eed7249b3dd77ec310ee2cedcc4f1206fc1346f985c767f4b0d0c659d"
KILN = {"equipment_id": "K-1", "environmental_conditions": {"shell": 300}, "risk_class": "high"}
KILN_KEY = "60b4d00c0899b53dc018b719bfbf3022db504c2efff77ac46b488932eae39c4e"


def decide_as_then(plant, context, outcome, key):
    plant.decide(plant.ask(context), outcome)
    with recording(plant.lead) as record:
        ruling = Ruling.objects.get()
        ruling.share_key, ruling.scope = key, {}
        ruling.save()
        record.event(events.ESCALATION_DECIDED, "ESC-00001", meaning=outcome)


@pytest.mark.parametrize("outcome", ["applies", "does_not_apply"])
def test_a_ruling_on_a_near_miss_holds_on_its_own_machine_only(plant, outcome):
    plant.in_use(use_constraints=["Suggest only."])
    decide_as_then(plant, IDLE_ON_A, outcome, IDLE_ON_A_KEY)
    answer = plant.ask(IDLE_ON_A)
    assert (len(answer.guidance), answer.escalation_task_id) == (outcome == "applies", None)
    assert plant.ask(IDLE_ON_A, equipment_id="B").escalation_task_id == "ESC-00002"
    (listed,) = rulings.list_rulings(plant.lead)
    rulings.lift_ruling(plant.lead, ruling_id=listed.ruling_id)
    assert plant.ask(IDLE_ON_A).escalation_task_id == "ESC-00003"


def test_a_refusal_with_no_fragment_holds_in_that_very_situation_only(plant):
    decide_as_then(plant, KILN, "does_not_apply", KILN_KEY)
    assert plant.ask(KILN).required_human_actions == ["human:lead decided (ESC-00001): I looked."]
    assert plant.ask(KILN, environmental_conditions={"shell": 301}).escalation_task_id


@pytest.mark.parametrize(
    ("context", "key", "next_time"),
    [
        (IDLE_ON_A, IDLE_ON_A_KEY, {}),
        (KILN, KILN_KEY, {"environmental_conditions": {"shell": 301}}),
    ],
)
def test_an_escalation_that_was_waiting_is_joined_by_later_calls(plant, context, key, next_time):
    plant.in_use(use_constraints=["Suggest only."])
    plant.ask(context)
    with recording(plant.lead) as record:
        escalation = Escalation.objects.get()
        escalation.share_key = key
        escalation.save()
        record.event(events.ESCALATION_OPENED, escalation.ref)
    answer = broker.retrieve_guidance(plant.local, context=context | next_time)
    assert (answer.escalation_task_id, Escalation.objects.count()) == ("ESC-00001", 1)
