"""The list of topics, and what puts one on it or takes it off."""

import pytest

from audit.chain.recording import recording
from fragments import assets, events, memory
from fragments.models import Asset
from metis_site.insight import signs, topics
from metis_site.workers.download import held_about
from review import erasure
from tests.discovery.scene import LATHE, WORN, ask, pattern
from tests.plant import tables_holding

BOILER = {"equipment_family": "boiler"}


def listed(plant, **options):
    return [(topic.kind, topic.title) for topic in topics.list_topics(plant.sensor, **options)]


def add_cases(plant, machine, *texts):
    items = [
        {"source": f"WO-{machine}-{n}", "content": text, "context": {"equipment_id": machine}}
        for n, text in enumerate(texts)
    ]
    memory.save_memories(plant.quality, store="episodic", items=items)


def register(plant, **criticality):
    given = [
        assets.AssetInput(equipment_id=name, equipment_family=f"{name}_kind")
        for name in criticality
    ]
    assets.save_assets(plant.quality, assets=given)
    with recording(plant.quality) as record:
        for asset in Asset.objects.filter(equipment_id__in=criticality):
            asset.criticality = criticality[asset.equipment_id]
            asset.save()
        record.event(events.ASSET_SAVED)


@pytest.mark.both_databases
def test_five_kinds_of_evidence_make_one_list_with_the_most_worthwhile_first(plant):
    pattern(plant)
    register(plant, kiln="critical", fan="low", press="high")
    add_cases(plant, "P-1", "Seal leaking.", "Replaced mech seal.", "Drips from the seals.")
    add_cases(plant, "P-2", "Seal leaking.", "Seal leaking again.")
    for shift in ("day", "late", "night"):
        plant.ask({"line": "9", "risk_class": "low", "shift_pattern": shift})
        stopped = plant.ask({**BOILER, "risk_class": "high", "shift_pattern": shift})
        plant.decide(stopped, action="proceed")
    plant.ask({"line": "10", "risk_class": "low"})
    assert listed(plant) == [
        ("pattern", "Eased off: torque is above 50 Nm and tool wear is above 150 min"),
        ("escalation", "Equipment family is boiler"),
        ("fault", "P-1: seal leak"),
        ("asset", "kiln"),
        ("gap", "Line is 9"),
        ("asset", "press"),
    ]
    evidence = " ".join(topic.evidence for topic in topics.list_topics(plant.quality))
    for fact in ("71% of 212 rows", "ESC-00003", "WO-P-1-2", "asked 3 times", "is critical"):
        assert fact in evidence


def test_a_topic_goes_once_guidance_covers_it_and_sinks_while_the_crew_is_asked(plant):
    ref = pattern(plant)
    register(plant, kiln="critical", press="high")
    ask(plant, pattern_id=ref)
    assert [t.question_id for t in topics.list_topics(plant.quality)] == [None, None, "QN-00001"]
    plant.in_use(context=LATHE | WORN)
    plant.in_use(context={"equipment_family": "kiln_kind"})
    plant.in_use(context={"operating_mode": "startup"})
    assert listed(plant) == [("asset", "press")]


def test_a_new_case_is_counted_at_once(plant):
    add_cases(plant, "P-1", "Tripped.", "Trip on start.")
    assert listed(plant) == []
    add_cases(plant, "p 1", "Tripping again.")
    assert listed(plant) == [("fault", "p 1: trip")]


def test_a_topic_is_dismissed_with_a_reason_that_is_its_authors_to_download_and_erase(plant):
    ref = pattern(plant)
    topics.dismiss_topic(plant.quality, topic_id=ref.lower(), reason="The zzcontroller does it.")
    pattern(plant, taken=160)
    assert listed(plant) == []
    (topic,) = topics.list_topics(plant.process, dismissed=True)
    assert topic.dismissed_because == "The zzcontroller does it."
    assert "zzcontroller" in str(held_about(plant.quality.participant)["topics_dismissed"])
    erasure.erase_person(plant.quality, uri="human:quality")
    assert (tables_holding("zzcontroller"), listed(plant)) == (set(), [])
    topics.restore_topic(plant.process, topic_id=ref)
    assert len(listed(plant)) == 1


@pytest.mark.parametrize(
    ("texts", "found"),
    [
        (["Bearing noisy", "DE bearing replaced", "Rattle from bearings"], ["bearing noise"]),
        (["Belt snapped", "Fuse blown", "Hose split"], []),
        (["Monthly PM: greased bearings, no leaks found"] * 4, []),
        (["Inspect the seal for leaks"] * 3, []),
        (["Routine round: found the seal leaking"] * 3, ["seal leak"]),
        ([f"Lagerschaden am Antrieb, Zzed, {day}" for day in ("Mai", "Juni", "Juli")], [""]),
    ],
)
def test_a_fault_recurs_in_other_words_while_routine_work_and_names_make_none(texts, found):
    cases = [signs.PastCase(f"WO-{n}", None, text) for n, text in enumerate(texts)]
    assert [name for name, _ in signs.recurring_faults(cases)] == found
