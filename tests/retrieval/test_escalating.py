import pytest

from retrieval.models import Escalation

pytestmark = pytest.mark.usefixtures("near_misses_hold")

NOTHING_KNOWN = {"equipment_family": "kiln", "risk_class": "critical"}


def test_critical_risk_goes_to_a_person_though_no_fragment_matches(plant):
    result = plant.ask(NOTHING_KNOWN)
    assert result.escalation_task_id == "ESC-00001"
    assert result.required_human_actions[0].startswith("Wait")
    assert result.verdict == "wait"


def test_with_no_fragment_only_situations_with_the_same_named_fields_share(plant):
    first = plant.ask(NOTHING_KNOWN, material_lot="Lot 1").escalation_task_id
    assert plant.ask(NOTHING_KNOWN, material_lot="lot-1").escalation_task_id == first
    assert plant.ask(NOTHING_KNOWN, material_lot="lot-2").escalation_task_id != first


def test_twenty_ordinary_lots_share_one_escalation(plant):
    plant.in_use()
    for lot in [*range(20), 3]:
        assert plant.ask(operating_mode="idle", material_lot=lot).escalation_task_id == "ESC-00001"
    assert Escalation.objects.get().requests.count() == 20


@pytest.mark.parametrize(
    "difference",
    [
        {"risk_class": "moderate"},
        {"site": "b"},
        {"line": "2"},
        {"equipment_id": "PUMP-B"},
        {"operating_mode": "startup"},
    ],
)
def test_a_difference_that_matters_gets_its_own_escalation(plant, difference):
    plant.in_use()
    first = plant.ask(operating_mode="idle").escalation_task_id
    assert plant.ask(**{"operating_mode": "idle", **difference}).escalation_task_id != first


def test_a_fragment_with_no_identity_condition_has_no_near_misses(plant):
    plant.in_use(context={"operating_mode": "startup"})
    assert plant.ask().escalation_task_id is None
