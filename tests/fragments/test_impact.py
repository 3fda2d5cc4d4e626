from fragments.quorum import loosening
from review import contests
from tests.plant import PUMP
from tests.retrieval.stock import copy_fragment


def refs(plant, **affected):
    found = loosening.touched(plant.workspace.pk, {n.strip("_"): {v} for n, v in affected.items()})
    assert (found.count, found.is_capped) == (len(found.listed), False)
    return [fragment.ref for fragment in found.listed]


def test_it_follows_each_fragment_through_its_life_and_lists_those_in_use_first(plant):
    waiting = plant.capture(context={**PUMP, "exclusion_conditions": [{"line": "Line 3"}]})
    amended = plant.capture(context={**PUMP, "line": "2"})
    assert (refs(plant, line="2"), refs(plant, line="line_3")) == ([amended], [waiting])
    plant.promote(amended, conditions={**PUMP, "line": "line-3"})
    assert refs(plant, line="2") == refs(plant, area="line_3") == []
    assert refs(plant, line="line_3") == refs(plant, _="line_3") == [amended, waiting]
    contests.withdraw(plant.worker, fragment_id=amended)
    assert refs(plant, line="line_3", operating_mode="high_load") == [waiting]


def test_counting_stops_and_says_so(plant, monkeypatch):
    copy_fragment(plant.fragment(plant.in_use()), [PUMP] * 3)
    affected = {name: {value} for name, value in PUMP.items()}
    for most, is_capped in ((4, False), (3, True)):
        monkeypatch.setattr(loosening, "COUNTED_MOST", most)
        found = loosening.touched(plant.workspace.pk, affected)
        assert (found.count, found.is_capped) == (most, is_capped)
