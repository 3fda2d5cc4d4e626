"""One reviewer cannot get around a floor, a stop or a release by changing terms or assets."""

import pytest

from fragments import assets, terms
from retrieval import deciding, floors
from tests.plant import AT_THE_PUMP

LOW = {"risk_class": "low"}
KILN = {**LOW, "equipment_id": "K-1"}


def place(reviewer, **places):
    return assets.save_assets(reviewer, assets=[{"equipment_id": "K-1", **places}])


def define(reviewer, term, **more):
    return terms.save_terms(reviewer, terms=[{"term": term, **more}])


def decide(plant, **decision):
    deciding.decide(plant.lead, task_id="ESC-00001", rationale="I looked.", **decision)


@pytest.mark.parametrize(
    "weaken",
    [
        lambda who: place(who, area="yard", line="1"),
        lambda who: place(who, area="furnace", line="test"),
        lambda who: assets.remove_asset(who, equipment_id="K-1"),
        lambda who: terms.remove_term(who, term="furnace"),
        lambda who: define(who, "test", aliases=["1"]),
    ],
)
def test_weakening_a_floor_waits_for_the_quorum(plant, weaken):
    define(plant.quality, "furnace", parents=["hot_work"])
    place(plant.quality, area="furnace", line="1")
    hot = {"area": "hot_work", "exclusion_conditions": [{"line": "test"}]}
    floors.add_floor(plant.safety, conditions=hot, at_least="moderate")
    assert place(plant.quality, area="furnace", line="1", site="north") == 1

    (widening,) = weaken(plant.quality).waiting[0].widens
    assert (widening.subject, widening.harm) == ("RF-00001", "risk_floor_weakened")
    situations = (KILN, LOW | widening.example)
    assert [plant.ask(one).risk_class_used for one in situations] == ["moderate"] * 2
    assert weaken(plant.process).changed
    assert [plant.ask(one).risk_class_used for one in situations] == ["low"] * 2


def test_taking_a_name_out_of_a_stop_waits_and_moving_the_stopped_machine_does_not(plant):
    define(plant.quality, "K-1", aliases=["old kiln"])
    place(plant.quality, line="1")
    plant.ask(KILN, risk_class="high")
    decide(plant, action="stop")
    assert place(plant.quality, line="2") == 1
    (report,) = terms.remove_term(plant.quality, term="K-1").waiting
    assert [one.harm for one in report.widens] == ["stop_weakened"]


def test_a_release_cannot_be_stretched_to_another_situation_while_it_holds(plant, later):
    ref = plant.in_use()
    idle = {**AT_THE_PUMP, "operating_mode": "idle"}
    plant.ask(idle)
    decide(plant, outcome="applies")
    assert define(plant.quality, "idle", aliases=["cavitating"]).waiting
    assert (plant.served(idle), plant.served(idle, operating_mode="cavitating")) == ([ref], [])
    later(days=30)
    assert define(plant.quality, "idle", aliases=["cavitating"]) == 1
