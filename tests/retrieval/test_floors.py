"""Risk floors."""

from datetime import UTC, datetime

import pytest

from audit.people import members
from audit.people.policy import set_policy
from audit.refusals import Conflict, InvalidInput, NotAllowed
from fragments.conditions.matching import Conditions, Situation
from retrieval import escalations, floors
from retrieval.escalation import safeguards
from retrieval.models import RiskFloor
from tests.plant import PUMP

PUMPS = {"equipment_family": "centrifugal_pump"}
HOT = {"environmental_conditions": {"oil": {"min": 90, "unit": "degC"}}}
STARTING = {"operating_mode": "startup"}
UNLESS_LOCKED = {**PUMPS, "exclusion_conditions": [{"operating_mode": "locked_out"}]}


def oil(reading):
    return {"environmental_conditions": {"oil": reading}}


@pytest.mark.parametrize(
    ("conditions", "context", "applies"),
    [
        (PUMPS | HOT, PUMPS | oil(95), True),
        (PUMPS | HOT, PUMPS | oil(50), False),
        (PUMPS | HOT, PUMPS, True),
        (PUMPS | HOT, PUMPS | oil("Bad Input"), True),
        (PUMPS | STARTING, PUMPS | {"operating_mode": "unknown"}, True),
        (PUMPS | HOT, oil(95), False),
        (PUMPS, {"equipment_family": "kiln"}, False),
        ({"equipment_id": "P-101"}, {"equipment_id": "P101"}, True),
        ({"equipment_id": "P-101"}, {"equipment_id": "P-102"}, False),
        (STARTING, STARTING, True),
        (STARTING, PUMPS, False),
        ({}, PUMPS, True),
        (UNLESS_LOCKED, PUMPS, True),
        (UNLESS_LOCKED, PUMPS | {"operating_mode": "locked_out"}, False),
        (UNLESS_LOCKED, PUMPS | {"operating_mode": ["locked_out", "running"]}, True),
        (PUMPS | {"valid_until": "2020-01-01T00:00:00+00:00"}, PUMPS, False),
    ],
)
def test_where_a_floor_applies(conditions, context, applies):
    readings = {n: str(v) for n, v in context.get("environmental_conditions", {}).items()}
    situation = Situation.of({**context, "environmental_conditions": readings})
    floor = safeguards.Floor("RF-00001", "high", Conditions.of(conditions))
    used = safeguards.assess_risk("low", [floor], situation, datetime(2026, 1, 1, tzinfo=UTC)).used
    assert used == ("high" if applies else "low")


def test_a_floor_raises_the_class_and_the_answer_and_the_chain_give_both(plant):
    ref = plant.in_use()
    plant.floor(PUMPS, "moderate"), plant.floor(PUMP)
    answer = plant.ask()
    assert (answer.guidance, answer.risk_class_asked, answer.risk_class_used) == ([], "low", "high")
    facts = plant.entries()[answer.recorded_at_seq].facts
    assert [facts[name] for name in ("risk_class_asked", "risk_class_used", "floors")] == [
        "low",
        "high",
        ["RF-00002"],
    ]
    shown = escalations.show_escalation(plant.lead, task_id=answer.escalation_task_id)
    assert shown.situations[0].risk_class_asked == "low"
    plant.decide(answer, "applies")
    assert plant.served() == [ref]
    assert plant.ask(risk_class="critical").risk_class_used == "critical"


def test_a_floor_never_serves_what_the_asked_class_would_not(plant):
    plant.in_use(context={**PUMP, "risk_class": "moderate"})
    plant.floor(PUMPS, "moderate")
    assert (plant.served(), len(plant.served(risk_class="moderate"))) == ([], 1)


def test_a_floor_cannot_rest_on_the_agents_word_and_is_not_added_twice(plant):
    with pytest.raises(InvalidInput, match="risk_class"):
        plant.floor({**PUMPS, "risk_class": "moderate"})
    assert plant.floor(PUMPS) == plant.floor(PUMPS) != plant.floor(PUMPS, "moderate")
    assert plant.ask().risk_class_used == "high"


def test_removing_a_floor_takes_the_quorum(plant):
    ref = plant.floor(PUMPS)

    def remove(reviewer):
        return floors.remove_floor(reviewer, floor_id=ref).in_force

    assert [remove(plant.quality), remove(plant.quality)] == [True, True]
    floors.keep_floor(plant.safety, floor_id=ref)
    assert remove(plant.process)
    members.remove_member(plant.operator, uri="human:process")
    assert remove(plant.quality)
    assert plant.ask().risk_class_used == "high"
    assert not remove(plant.safety)
    assert (plant.ask().risk_class_used, floors.list_floors(plant.lead)) == ("low", [])
    with pytest.raises(Conflict, match="removed already"):
        remove(plant.quality)


def test_a_removal_needs_a_signature_where_votes_do(plant):
    ref = plant.floor(PUMPS)
    set_policy(plant.admin, signed_votes_only=True)
    with pytest.raises(NotAllowed, match="signed"):
        floors.remove_floor(plant.quality, floor_id=ref)


def test_a_removal_or_an_approval_made_outside_metis_does_not_count(plant):
    ref = plant.floor(PUMPS)
    floor = RiskFloor.objects.get()
    floor.removed_at, floor.removal_approved_by = floor.added_at, ["human:safety"]
    floor.save()
    assert plant.ask().risk_class_used == "high"
    assert floors.remove_floor(plant.quality, floor_id=ref).in_force
    assert not floors.remove_floor(plant.process, floor_id=ref).in_force
    assert plant.ask().risk_class_used == "low"
