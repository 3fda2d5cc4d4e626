from retrieval.answer import reach
from retrieval.models import Escalation
from tests.plant import PUMP

HOT = {**PUMP, "environmental_conditions": {"heat": {"min": 60}}}
ASKED = [
    *({"environmental_conditions": {"heat": heat}} for heat in (70, 80, 20, 30)),
    {"environmental_conditions": {"heat": 70}, "risk_class": "high"},
    {"environmental_conditions": {"heat": 20}, "line": "2"},
    {"equipment_family": "kiln"},
]


def test_reach_foretells_what_the_gate_does_once_it_is_in_use(plant, near_misses_hold):
    ref = plant.capture(context=HOT)
    for changes in ASKED:
        plant.ask(**changes)
    foretold = reach.of_review(plant.fragment(ref).reviews.get())
    assert foretold == reach.Reach(
        situations=7, served=2, near_misses=3, high_risk=1, escalations=3
    )

    plant.promote(ref)
    before = Escalation.objects.count()
    assert sum(len(plant.served(**changes)) for changes in ASKED) == foretold.served
    assert Escalation.objects.count() - before == foretold.escalations


def test_it_reads_only_the_latest_situations_and_follows_the_proposal(plant, monkeypatch):
    monkeypatch.setattr(reach, "SITUATIONS", 2)
    ref = plant.capture()
    plant.ask(), plant.ask(), plant.ask(operating_mode="idle")
    plant.vote(plant.quality, ref, near_miss_escalates=False)
    assert reach.of_review(plant.fragment(ref).reviews.get()) == reach.Reach(2, 1, 0, 0, 0)
