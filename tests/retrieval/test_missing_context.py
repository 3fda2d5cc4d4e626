"""`ask` tells an agent what to put to the operator, for each field in `missing_context`."""

import json

import pytest

from retrieval import broker
from tests.plant import AT_THE_PUMP, PUMP
from tests.retrieval.stock import copy_fragment

CONDITIONS = {
    **PUMP,
    "trigger_context": ["Dull-Noise", "leak"],
    "environmental_conditions": {"oil": {"min": 60, "unit": "degC"}},
    "exclusion_conditions": [{"product_family": "glue"}],
}
HERE = {**PUMP, "risk_class": "low"}
DOORS = [
    lambda plant, **given: broker.retrieve_guidance(plant.agent, **given),
    lambda plant, **given: broker.agent_memory_context(plant.agent, task="Inspect.", **given),
]


def size(reply):
    return len(json.dumps(reply.as_json(), ensure_ascii=False))


@pytest.mark.parametrize("door", DOORS)
def test_it_gives_the_values_and_units_that_would_get_guidance_served(plant, door):
    plant.in_use("Zzguidance.", CONDITIONS)
    plant.in_use("Zzother.", {**PUMP, "operating_mode": "idle", "trigger_context": "smoke"})
    plant.capture("Zzunapproved.", {**PUMP, "trigger_context": "zzsecret"})
    reply = door(plant, context=HERE).as_json()
    assert reply["ask"] == [
        {"field": "oil", "is_reading": True, "values": [], "unit": "degC"},
        {"field": "product_family", "values": ["glue"]},
        {"field": "trigger_context", "values": ["Dull-Noise", "leak"]},
    ]
    assert reply["missing_context"] == [one["field"] for one in reply["ask"]]
    assert "zz" not in json.dumps(reply).lower()

    said = {"trigger_context": "leak", "product_family": "paint"}
    settled = door(plant, context=HERE | said | {"environmental_conditions": {"oil": "70 degC"}})
    assert (settled.ask, "Zzguidance" in settled.model_dump_json()) == ([], True)


def test_a_stop_that_may_be_for_another_machine_asks_which_machine_it_is(plant):
    plant.stop({"equipment_id": "P-9"})
    reply = plant.ask(HERE)
    assert (reply.verdict, reply.as_json()["ask"]) == (
        "stop",
        [{"field": "equipment_id", "values": ["P-9"]}],
    )


@pytest.mark.parametrize("door", DOORS)
def test_it_stays_within_a_wait_and_within_max_chars(plant, door):
    many = (
        {**PUMP, "environmental_conditions": {f"state_of_part_{n % 40}": f"{'worn ' * 4}{n}"}}
        for n in range(120)
    )
    copy_fragment(plant.fragment(plant.in_use()), many)
    whole = door(plant, context=AT_THE_PUMP)
    assert (len(whole.missing_context), len(whole.ask)) == (40, 32)
    assert all(one.values and len(one.values) + one.values_omitted == 3 for one in whole.ask)

    short = door(plant, context=AT_THE_PUMP, max_chars=4_000)
    assert (size(short) <= 4_000, short.over_max_chars) == (True, False)
    assert short.ask == whole.ask[: len(short.ask)] != whole.ask

    held = door(plant, context=AT_THE_PUMP | {"risk_class": "high"})
    assert (held.verdict, size(held) <= 8_000, bool(held.ask)) == ("wait", True, True)
