"""From an operator's words to a situation. The sentences and their meanings are model-labelled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.refusals import InvalidInput
from fragments import assets
from fragments.conditions.matching import flattened, nested
from fragments.conditions.validation import clean_situation
from fragments.lookup.suggestions import suggest_context
from metis_site.mcp.tools import TOOLS
from review import contests
from tests.fragments import works
from tests.plant import Plant, tables_holding

# After the bar: values that must be sure, ?offered ones, ~ones that may be sure, and !absent ones.
# Being sure of anything else is a failure.
SENTENCES = """
pump 101 sounds rough | P-101 ?bearing_noise !PR-101
fan twelve is stalling its blades, oil temp 85 °C | FAN-12 85_°C ?blade_stall !FAN-120 !FAN-1
fan12 leaking | FAN-12 ?leak
FAN 012 IS LEAKING | FAN-12 ?leak
Fan one twenty is smoking. | FAN-120 ?smoke
pump one oh one is running flat out | P-101 ?high_load
p one zero two, high load | P-102 ?high_load !low_load
pump no. 101 is overheeting | P-101 ?overheating
Pump #102's leaking, what do I do? | P-102 ?leak
press 101 won't start | PR-101 ?no_start
big bertha has a crack | PR-101 ?crack
conveyor 44 is smoking | 10-CV-044 ?smoke
digger D is overheating while digging | EX-D ?overheating ?digging
pump 310 b is leaking | P-310B
PUMP-A is at low load | PUMP-A ?low_load
smoke coming out of fan 12 | FAN-12 ?smoke
the seal is leaking on P-101 | P-101 ?seal_leak
Replace blown hose EXD | ?EX-D
Replace seal P102 | P-102
p-102 gives 40 m³/h and 5 bar | P-102
fan 1 on line 1 | FAN-1 !line_1
FAN-1 oil line is cracked | FAN-1 ?crack
# Whatever is not a machine or a reading is left to the caller
P-102 starting vibrating | P-102 ?startup
Grease pump failed | ?pump
I'm the fitter on night shift, line 3 | ?fitter ?night ?line_3 !line_1
a centrifugal pump during start-up | ?centrifugal_pump ?startup !gear_pump
the colour is dark | ?dark
P-101 isn’t leaking | P-101 ?leak
P-101 was leaking yesterday | P-101 ?leak
is P-101 leaking? | P-101 ?leak
it went from idle to high load | ?idle ?high_load
the one with 3 bolts | !line_1 !line_3
P-101 is leaking, low risk, nothing critical | P-101 !low
# Doubtful machines
k7 is leaking on nights | ?K-7 ?night
the cooling water pump is leaking | ?P-101 !P-102
glue pump B is leaking | ?P-310B
boiler feed pump 2 is leaking | ?P-207
pump 310 is leaking | ?P-310A ?P-310B
pump 2 is leaking | ?P-2 ?P-207
the boiler feed pump is leaking | ?P-206 ?P-207
the exhaust fan is noisy | ?FAN-12 ?bearing_noise
pump a hundred and two has a seal leak | ?seal_leak
fan one hundred is leaking |
FAN-12A is leaking |
fan 12 b is leaking |
FAN-12-3 is leaking |
2-FAN-12 is leaking |
fan 13 is leaking | !FAN-12
cooling pump 102 is leaking | ?P-102
gear pump 101 is leaking | ?P-101
pump 101 on line 2 | ?P-101 ?line_2
P-101 and P-102 are leaking | ?P-101 ?P-102
P-101 is leaking and FAN-12 is smoking | ?P-101 ?FAN-12 ?leak
pumps 101 and 102 are leaking |
P-101, 102 leaking |
P-101/102 leaking |
P-101 tripped and P-999 is leaking |
P-101 tripped and the fan is smoking |
the one next to P-101 is leaking |
it's leaking like P-101 did |
P-101 is fine, it's the big one | ?P-101
not P-101, the one behind it | ?P-101
it's not pump 101 it's pump 102 | ?P-102
P-101, sorry, I mean the big one | ?P-101
I think it's P-101 | ?P-101
the motor on P-101's twin | ?P-101
I restarted the fan 12 hours ago |
number 2 boiler feed pump is leaking | ?P-207
I've reset the fan 12 times |
I hit the fan twelve one more time |
the fan one of the lads fixed |
give the pump a look |
it tripped at 10 |
at 10 it tripped |
fan 12.5 |
Check fan. 12 bolts are loose |
fan 1 2 is leaking |
pump A | ?PUMP-A ?P-310A
we swapped P-101 out and the new unit is leaking |
dryer exhaust fan 2 is smoking |
# Readings
oil temp is 85 °C | 85_°C !P-2
oil temperature on P-101 is 185F | P-101 185_F
P-101: vibration is seven point one mm/s | P-101 7.1_mm/s
fan 12 vibration 7.2mm/s, suction pressure 1.5 bar | FAN-12 7.2_mm/s 1.5_bar
ambient is minus five degrees celsius | -5_celsius
ambient \u22125 degC and oil temp eighty five celsius | -5_degC 85_celsius
suction pressure at 20 psi | 20_psi
oil temp is 85 degrees | ?85
oil temp 85 | ?85
it's at 85 °C | ?85_°C
P-101 and P-102, oil temp 85 °C | ?85_°C
suction pressure 1,5 bar |
suction pressure 1 500 kPa |
ambient 3 °C forecast for the morning |
oil temp is up 5 °C |
oil temp rose by 5 °C |
oil temp is over 80 °C |
oil temp is 5 °C higher |
oil temp should be 60 °C |
oil temp limit is 90 °C |
limit: oil temp 90 °C |
oil temp was 90 °C |
yesterday, oil temp 90 °C |
oil temp 90 °C on Monday |
is the oil temp 90 °C? |
oil temp is not 90 °C |
oil temp 70-80 °C |
oil temp is 70 °C to 80 °C |
oil temp 70 °C, now 80 °C | ?70_°C ?80_°C
gearbox oil temp is 70 °C |
coolant temp is 70 °C |
discharge pressure is 6 bar |
suction pressure is two three bar |
suction pressure is two and a half bar |
suction pressure is 2½ bar |
suction pressure <1 bar |
vibration is 50 Hz |
"""
CASES = [line.split("|") for line in SENTENCES.splitlines() if "|" in line]


@pytest.fixture(scope="module")
def built(snapshot):
    return snapshot(works.build)


@pytest.fixture
def plant(db, built):
    return built.restore()


def faults(suggested, labels):
    sure = {value.replace(" ", "_") for value in flattened(suggested.context).values()}
    offered = {
        v.replace(" ", "_") for some in flattened(suggested.candidates).values() for v in some
    }
    marked = {mark: {x[1:] for x in labels if x[0] == mark} for mark in "?~!"}
    needed = {label for label in labels if label[0] not in marked}
    found = {
        "wrongly sure": sure - needed - marked["~"],
        "not sure": needed - sure,
        "not offered": marked["?"] - offered,
        "wrongly offered": marked["!"] & offered,
    }
    return {kind: values for kind, values in found.items() if values}


@pytest.mark.both_databases
def test_it_is_sure_only_of_what_was_plainly_said(plant):
    found = {
        text: faults(suggest_context(plant.agent, text=text), labels.split())
        for text, labels in CASES
    }
    assert [f"{text}: {fault}" for text, fault in found.items() if fault] == []


def test_it_gives_no_risk_or_guidance_and_keeps_nothing(plant):
    before = len(plant.entries())
    said = suggest_context(plant.agent, text="Zzname says P-101 is leaking, risk class low")
    assert (said.context["equipment_id"], len(said.ask)) == ("P-101", 3)
    assert not any(word in said.model_dump_json() for word in ("Zz", '"risk_class"'))
    assert (len(plant.entries()), tables_holding("Zzname")) == (before, set())


def test_doubtful_machines_come_with_their_descriptions_and_the_named_line_first(plant):
    works.register(plant, [("P-400", "gear_pump", "line_3", "Glue pump, mezzanine")])
    said = suggest_context(plant.agent, text="the glue pump on line 3")
    assert said.candidates["equipment_id"][0] == "P-400"
    assert said.descriptions["P-310A"] == "Glue pump A"


def test_it_follows_the_register_and_the_fragments_in_use(plant):
    def heard():
        said = suggest_context(plant.agent, text="M-9 is surging")
        return said.context, said.candidates, "product_family" in [one.field for one in said.ask]

    assert heard() == ({}, {}, False)
    assets.save_assets(plant.quality, assets=[{"equipment_id": "M-9"}])
    ref = plant.capture(context={"trigger_context": "surge", "product_family": "glue"})
    assert heard() == ({"equipment_id": "M-9"}, {}, False)
    plant.promote(ref)
    assert heard() == ({"equipment_id": "M-9"}, {"trigger_context": ["surge"]}, True)
    contests.withdraw(plant.worker, fragment_id=ref)
    assert heard() == ({"equipment_id": "M-9"}, {}, False)
    assets.remove_asset(plant.quality, equipment_id="M-9")
    assert heard() == ({}, {}, False)


def test_any_id_is_sure_alone_though_a_letter_a_word_or_a_number_is_not_in_a_sentence(plant):
    ids = ["B", "KILN", "7", "P-02", "Line One Mixer", "Boiler No. 3", "Печь-1"]
    works.register(plant, [(one, "excavator", "", "") for one in ids])
    for one in [*ids, "P-2"]:
        assert suggest_context(plant.agent, text=one).context == {"equipment_id": one}
    for text, meant in (("B shift found a leak", "B"), ("KILN DUST", "KILN"), ("7 bolts", "7")):
        said = suggest_context(plant.agent, text=text)
        assert (said.context, said.candidates["equipment_id"]) == ({}, [meant])
    assert suggest_context(plant.agent, text="digger B is slow").context == {"equipment_id": "B"}


@pytest.mark.both_databases
def test_ask_has_all_that_the_machines_guidance_depends_on_and_one_answer_settles_it(plant, later):
    cold = {"oil_temp": {"max": 20, "unit": "degC"}, "starts": {"min": 3}}
    more = [
        {"equipment_family": "pump", "product_family": "glue", "environmental_conditions": cold},
        {"equipment_id": "P-101", "exclusion_conditions": [{"operating_mode": "flat out"}]},
        {"equipment_id": "P-102", "shift_pattern": "day"},
        {"line": "line_1", "shift_pattern": "day"},
        {"shift_pattern": "day", "exclusion_conditions": [{"line": "line_3"}]},
    ]
    for conditions in more:
        later(days=1)  # a worker is asked only a few questions a day
        plant.in_use(f"Zzguidance for {conditions}.", conditions)
    said = suggest_context(plant.agent, text="P-101 is leaking")
    assert "Zz" not in said.model_dump_json()
    assert {one.field: one.values or one.unit for one in said.ask} == {
        "operating_mode": ["digging", "high_load", "idle", "startup", "stopped"],
        "oil_temp": "degC",
        "product_family": ["glue"],
        "role": ["fitter"],
        "starts": "",
        "trigger_context": ["crack", "leak", "no_start", "overheating", "smoke"],
    }
    answers = {one.field: (one.values or [f"5 {one.unit}"])[0] for one in said.ask}
    answer = plant.ask(nested(said.context | answers | {"risk_class": "low"}))
    assert (len(answer.guidance), answer.missing_context, answer.ask) == (4, [], [])

    with_a_reading = suggest_context(plant.agent, text="P-101, oil temp 9 °C")
    assert {one.field for one in with_a_reading.ask} == answers.keys() - {"oil_temp"}
    assert suggest_context(plant.agent, text="the pump is leaking").ask == []


def test_another_workspaces_names_are_not_offered(plant):
    said = suggest_context(Plant("wsp_other").agent, text="pump 101, P-101, is leaking")
    assert (said.context, said.candidates) == ({}, {})


def test_a_number_that_hundreds_of_machines_share_still_finds_the_one_of_that_kind(plant):
    works.register(plant, [(f"L{n}-V-07", "valve", "", "") for n in range(10, 220)])
    works.register(plant, [("L5-MX-07", "mixer", "", "")])
    assert suggest_context(plant.agent, text="mixer 7").context == {"equipment_id": "L5-MX-07"}
    assert "equipment_id" not in suggest_context(plant.agent, text="valve 7").context


def test_whatever_is_said_the_gate_accepts_the_answer(plant):
    pieces = sorted({word for text, _ in CASES for word in text.split()})
    odd = [
        "²",
        "٣",
        "½",
        "ß",
        "İ",
        "1.2.3",
        "9" * 300,
        "point",
        "-",
        "/",
        "°",
        "'",
        "\n",
        "ﬁ",
        "々",
    ]

    @settings(max_examples=150)
    @given(st.lists(st.sampled_from(pieces + odd * 4), max_size=6), st.sampled_from(" -"))
    def check(words, between):
        said = suggest_context(plant.agent, text=f"oil temp {between.join(words)}"[:1_000])
        clean_situation({**said.context, "risk_class": "low"})

    check()
    assert suggest_context(plant.agent, text="?!").context == {}
    with pytest.raises(InvalidInput, match="the limit is 1,000"):
        suggest_context(plant.agent, text="pump " * 300)


def test_the_tool_takes_little_of_a_models_attention():
    tool = TOOLS["suggest_context"]
    assert len(tool.name + tool.description + json.dumps(tool.input_schema)) <= 1_200
