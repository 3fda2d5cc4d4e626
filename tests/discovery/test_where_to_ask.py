"""The list of topics, and what puts one on it or takes it off."""

from datetime import date, timedelta
from itertools import chain

import numpy as np
import pytest

from audit.chain.recording import recording
from fragments import assets, events, memory
from fragments.models import Asset
from fragments.records import reading
from fragments.stores import embeddings
from metis_site.insight import faults, topics
from metis_site.workers.download import held_about
from review import erasure
from tests.discovery.scene import LATHE, WORN, ask, pattern
from tests.metis_site.loading.test_loading import load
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
        ("fault", "P-1: seal"),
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
    assert listed(plant) == [("fault", "p 1: tripping")]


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


def test_a_gap_is_asked_about_in_plain_words_and_goes_once_guidance_covers_it(plant):
    place = {"site": "Leeds", "area": "Drying", "line": "2", "operating_mode": "startup"}
    for _ in range(3):
        plant.ask(place | {"risk_class": "low"})
    (gap,) = topics.list_topics(plant.quality)
    assert gap.question == (
        "What do you look out for on line 2 in Drying during startup that is not written down?"
    )
    plant.in_use(context={"line": "3"})
    assert len(listed(plant)) == 1
    plant.in_use(context={"area": "Drying"})
    assert listed(plant) == []


STARTING = ["Pump not starting - contactor burnt out", "Contactor welded", "Replaced contactor"]
ODD_DAYS = (0, 19, 90, 101, 230, 290)


def test_a_loaded_export_gives_a_topic_that_quotes_its_orders_and_leaves_out_planned_work(plant):
    def export(planned):
        texts = [(text, "Breakdown") for text in STARTING] + [("Coupling service", planned)] * 3
        return "Source,Equipment ID,Date,Content,Order type\n" + "\n".join(
            f"WO-10{n},P-1,{date(2026, 1, 1) + timedelta(ODD_DAYS[n])},{text},{kind}"
            for n, (text, kind) in enumerate(texts)
        )

    load(plant, "cases", export("Unplanned"))
    assert len(listed(plant)) == 2
    assert load(plant, "cases", export("Preventive")).updated == 3
    assert load(plant, "cases", export("Preventive")).unchanged == 6
    assert reading.read_cases(plant.quality)[-1].work_type == "Preventive"
    (topic,) = topics.list_topics(plant.quality)
    assert topic.evidence.startswith("3 cases from 1 Jan 2026 to 1 Apr 2026, such as “")
    assert f"“{STARTING[0]}” (WO-100)" in topic.evidence
    assert topic.question.startswith("“Contactor” keeps coming up in the work orders for P-1.")


def orders(texts, days=ODD_DAYS, work_type="", machine="P-1"):
    return [
        faults.Order(machine, "WO", date(2026, 1, 1) + timedelta(day), text, work_type)
        for text, day in zip(texts, days, strict=False)
    ]


def named(*some, names=()):
    return [fault.name for fault in faults.recurring([*chain(*some)], names)]


@pytest.mark.parametrize(
    ("texts", "found"),
    [
        (STARTING, ["contactor"]),
        (["Grease line broken", "BLOWN GREASE LINE", "Grease lines loose"], ["grease line"]),
        ([f"Lagerschaden am Antrieb, {day}" for day in ("Mai", "Juni", "Juli")], ["lagerschaden"]),
        (["Belt snapped", "Fuse blown", "Hose split"], []),
        (["Replaced left belt", "Replace left fuse", "Left hose replaced"], []),
        (["Belt snapped, Zzed", "Fuse blown, Zzed", "Hose split, Zzed"], []),
        (["YYAN: BELT", "YYAN: FUSE", "YYAN: HOSE"], []),
        (["?", "1234", "it is"], []),
    ],
)
def test_a_fault_is_named_in_the_plants_own_words_and_never_after_a_person(texts, found):
    assert named(orders(texts), names=["Kim Yyan"]) == found


def test_one_repair_is_no_recurrence_and_nor_is_one_fault_on_each_machine():
    assert named(orders(STARTING * 2, days=(0, 0, 1, 3, 6, 9))) == []
    assert named(*(orders([text], machine=text) for text in STARTING)) == []


def test_regular_work_is_planned_and_so_is_the_rest_of_its_type():
    months = (0, 31, 59, 92, 120, 151)
    rounds = orders(["Wartung Getriebe"] * 6, months, "ZP7")
    for work_type in ("", "ZP1", "ZP7"):
        noisy = orders(["Getriebe laut"] * 3, work_type=work_type)
        assert named(rounds, noisy) == ["getriebe laut"]
    others = orders(["Lampe"], work_type="ZP1")
    assert named(rounds, others, orders(["Filterwechsel"] * 3, work_type="ZP7")) == []
    seen = ("fine", "dusty", "oily", "wet", "tidy", "good")
    assert named(orders([f"Inspection, {word}" for word in seen], months)) == []


def test_a_model_groups_orders_that_share_no_word(monkeypatch):
    class Model:
        about = embeddings.Installed(name="of three meanings", digest="")

        def embed(self, text):
            return np.eye(3)[0 if "th" in text else 1 if text in dead else 2]

    dead = ["Dead battery", "No power", "Jump start"]
    some = orders(["Lost tooth", "Tooth worn", "Tooth bent", "Teeth gone", "Horn"]) + orders(dead)
    assert [(one.name, len(one.orders)) for one in faults.recurring(some)] == [("tooth", 3)]
    monkeypatch.setattr(embeddings, "loaded", Model)
    found = [(one.name, len(one.orders)) for one in faults.recurring(some)]
    assert found == [("tooth", 4), ("dead battery", 3)]
