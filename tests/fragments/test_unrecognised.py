"""What a retrieval says of values that the plant does not know, and the reviewers' queue."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.chain.verification import verify_chain
from fragments import changes
from fragments.lookup import unrecognised_queue
from fragments.models import AssetWord, ConditionValue, Term, UnrecognisedValue
from tests.fragments import works
from tests.plant import Plant

QUEUE = "/admin/fragments/unrecognisedvalue/"


@pytest.fixture(scope="module")
def built(snapshot):
    return snapshot(works.build)


@pytest.fixture
def plant(db, built):
    return built.restore()


def ask(plant, **context):
    return plant.ask({"risk_class": "low", **context})


def unknown(plant, **context):
    return {one.value: one.nearest for one in ask(plant, **context).unrecognised}


def queue(plant):
    unrecognised_queue.catch_up(plant.workspace)
    rows = UnrecognisedValue.objects.filter(closed_at=None)
    return dict(rows.values_list("value", "times"))


def choose(client, value, choice, **typed):
    client.get(QUEUE)
    page = f"{QUEUE}{UnrecognisedValue.objects.get(value=value).pk}/change/"
    return client.post(page, {"choice": choice, **typed}, follow=True).text


@pytest.mark.both_databases
def test_an_unknown_value_comes_with_the_nearest_known_ones(plant):
    for field, value, nearest in (
        ("equipment_id", "fan12", ["FAN-12"]),
        ("equipment_id", "FAN-0120", ["FAN-120"]),
        ("equipment_id", "pump 101", ["P-101"]),
        ("equipment_id", "P-310", ["P-310A", "P-310B"]),
        ("equipment_id", "cooling water pump", ["P-101"]),
        ("equipment_id", "FAN-13", []),
        ("equipment_id", "XX-1", []),
        ("equipment_family", "centrifugal", ["centrifugal_pump"]),
        ("trigger_context", "noisy bearing", ["bearing_noise"]),
        ("trigger_context", "stalling blades", ["blade_stall"]),
        ("operating_mode", "hihg_load", ["high_load"]),
        ("operating_mode", "purging", []),
        ("line", "3", ["line_3"]),
        ("shift_pattern", "nights", ["night"]),
    ):
        assert unknown(plant, **{field: value}) == {value: nearest}
    briefed = plant.brief({"equipment_id": ["P-101", "fan12"], "risk_class": "low"})
    assert briefed.as_json()["unrecognised"] == [
        {"field": "equipment_id", "value": "fan12", "nearest": ["FAN-12"]}
    ]


def test_known_values_readings_and_fields_with_no_list_are_not_reported(plant):
    known = {"equipment_id": "big bertha", "operating_mode": "Idle", "trigger_context": "leak"}
    unlisted = {"material_lot": "L-77", "shift_pattern": "day", "site": "north"}
    readings = {"oil_temp": "85 °C", "colour": "pale", "humidity": 40}
    assert unknown(plant, **known, **unlisted, environmental_conditions=readings) == {}
    assert unknown(plant, equipment_id="k 7") == unknown(plant, equipment_id="fan_12") == {}


def test_giving_an_unknown_value_again_costs_no_more_queries_than_a_known_one(plant):
    def queries(**context):
        ask(plant, **context)
        with CaptureQueriesContext(connection) as made:
            ask(plant, **context)
        return len(made)

    assert queries(equipment_id="fan12", line="three") <= queries(equipment_id="FAN-12")


@pytest.mark.both_databases
def test_the_queue_counts_names_once_and_keeps_no_sentence_or_placeholder(plant):
    for value in ("fan12", "FAN12", "unknown", "Zzname told me that it is the one by the door"):
        ask(plant, equipment_id=[value, "P-101"])
    assert queue(plant) == queue(plant) == {"fan12": 2}
    ask(plant, equipment_id="fan12")
    assert queue(plant) == {"fan12": 3}
    assert plant.entries("retrieval.answered")[-1].facts["unrecognised"] == ["equipment_id"]


def test_a_flood_of_values_pushes_out_no_frequent_one_and_old_ones_lapse(plant, monkeypatch, later):
    monkeypatch.setattr(unrecognised_queue, "MOST_KEPT", 4)
    ask(plant, operating_mode="purging"), ask(plant, operating_mode="purging")
    for batch in "ab":
        ask(plant, operating_mode=[f"{batch}{n}" for n in range(20)])
        assert (len(queue(plant)), queue(plant)["purging"]) == (4, 2)
    later(days=91)
    ask(plant)
    assert queue(plant) == {}


def test_an_alias_that_widens_waits_for_the_quorum_and_keeps_the_terms_other_names(plant, as_):
    ref = plant.in_use(context={"operating_mode": "high_load"})
    ask(plant, operating_mode="full tilt")
    console = as_(plant.quality)
    assert "did you mean high_load" in choose(console, "full tilt", "alias", of="hihg_load")
    assert "waits for the quorum" in choose(console, "full tilt", "alias", of="Flat Out")
    assert (ask(plant, operating_mode="full tilt").guidance, "full tilt" in queue(plant)) == (
        [],
        True,
    )
    changes.approve_change(plant.process, change_id="CHG-00001")
    assert [one.fragment_id for one in ask(plant, operating_mode="full tilt").guidance] == [ref]
    assert Term.objects.get(term="high_load").aliases == ["flat out", "full tilt"]
    assert queue(plant) == {}


def test_a_value_becomes_an_alias_an_asset_or_a_term_or_is_dismissed(plant, as_):
    ask(plant, equipment_id=["fan12", "M-9", "zz"], operating_mode="purging")
    console = as_(plant.quality)
    choose(console, "fan12", "alias", of="fan-12")
    choose(console, "M-9", "asset", line="line_1")
    choose(console, "purging", "term")
    choose(as_(plant.auditor), "zz", "dismiss")
    assert queue(plant) == {"zz": 1}
    choose(console, "zz", "dismiss")
    assert ask(plant, equipment_id="fan12").filled_in["line"] == "line_2"
    assert ask(plant, equipment_id="M-9", operating_mode="purging").filled_in == {"line": "line_1"}
    assert (unknown(plant, equipment_id="zz"), queue(plant)) == ({"zz": []}, {})
    (dismissal,) = plant.entries("vocabulary.value_dismissed")
    assert (dismissal.sender, "zz" in dismissal.facts.values()) == ("human:quality", False)
    assert verify_chain(plant.auditor).errors == []


def test_a_workspace_that_has_named_nothing_reports_nothing(plant):
    assert unknown(Plant("wsp_other"), equipment_id="fan12", operating_mode="idle") == {}


def test_the_migration_builds_the_same_index_as_saving_does(plant):
    def index():
        values = ConditionValue.objects.values_list("fragment", "field", "value", "is_range")
        return sorted(AssetWord.objects.values_list("asset", "key")), sorted(values)

    saved = index()
    AssetWord.objects.all().delete(), ConditionValue.objects.all().delete()
    migration = import_module("fragments.migrations.0011_index_the_names")
    migration.index(apps, SimpleNamespace(connection=connection))
    assert (index(), all(saved)) == (saved, True)
