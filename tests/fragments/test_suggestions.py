"""From an operator's words to a situation. The sentences and their meanings are model-labelled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.refusals import InvalidInput
from fragments import assets
from fragments.conditions.matching import flattened
from fragments.conditions.validation import clean_situation
from fragments.lookup.suggestions import suggest_context
from metis_site.mcp.tools import TOOLS
from review import contests
from tests.fragments import works
from tests.plant import Plant, tables_holding

# After the bar: values that must be sure, ?offered ones, ~ones that may be sure, and !absent ones.
# Being sure of anything else is a failure.
SENTENCES = """
pump 101 sounds rough | P-101 bearing_noise !PR-101
fan 12 is stalling its blades | FAN-12 ?blade_stall !FAN-120 !FAN-1
fan12 leaking | FAN-12 leak
FAN 012 IS LEAKING | FAN-12 leak
Fan one twenty is smoking. | FAN-120 smoke
fan twelve is idling | FAN-12 idle
pump one oh one is running flat out | P-101 high_load
pump a hundred and two has a seal leak | P-102 seal_leak
p one zero two, high load | P-102 high_load
pump no. 101 is overheating | P-101 overheating
Pump #102's leaking, what do I do? | P-102 leak
press 101 won't start | PR-101 no_start
big bertha has a crack | PR-101 crack
conveyor 44 is smoking | 10-CV-044 smoke
digger D is overheating while digging | EX-D overheating digging
k7 is leaking on nights | K-7 leak night
boiler feed pump 2 is leaking | P-207 leak
the cooling water pump is leaking | P-101 leak
glue pump B is leaking | P-310B leak
pump 310 b is leaking | P-310B leak
PUMP-A is at low load | PUMP-A low_load
smoke coming out of fan 12 | FAN-12 ~smoke
pump 101 sounds rough, should I stop it? | P-101 bearing_noise
the seal is leaking on P-101 | P-101 leak
fan 12 is rattling at high load | FAN-12 high_load
I'm the fitter on night shift, line 3 | fitter night line_3
a centrifugal pump during start-up | centrifugal_pump startup
P-101 is not leaking but it sounds rough | P-101 bearing_noise !leak
the colour is dark | dark
# Doubtful machines
pump 310 is leaking | ?P-310A ?P-310B ~leak
pump 2 is leaking | ?P-2 ?P-207 ~leak
the boiler feed pump is leaking | ?P-206 ?P-207 ~leak ~pump
the exhaust fan is noisy | ?FAN-12 ?bearing_noise
FAN-12A is leaking | ~leak
fan 12 b is leaking | ~leak
FAN-12-3 is leaking | ~leak
2-FAN-12 is leaking | ~leak
fan 13 is leaking | ~leak !FAN-12
cooling pump 102 is leaking | ?P-102 ~leak
gear pump 101 is leaking | ?P-101 ~leak
pump 101 on line 2 | ?P-101 ?line_2
P-101 and P-102 are leaking | ?P-101 ?P-102
P-101 is leaking and FAN-12 is smoking | ?P-101 ?FAN-12 ?leak
pumps 101 and 102 are leaking | ~leak
P-101/102 leaking | ~leak
P-101 tripped and P-999 is leaking | ~leak
P-101 tripped and the fan is smoking | ~smoke
the one next to P-101 is leaking | ~leak
it's leaking like P-101 did | ~leak
P-101 is fine, it's the other one | ?P-101
not P-101, the one behind it | !P-101
it's not pump 101 it's pump 102 | ~P-102
P-101, sorry, I mean the big one | ?P-101
I think it's P-101 | ?P-101
the motor on P-101's twin | ?P-101
I restarted the fan 12 hours ago |
number 2 boiler feed pump is leaking | ?P-207 ~pump ~leak
I've reset the fan 12 times | ~axial_fan
I hit the fan twelve one more time |
the fan one of the lads fixed |
give the pump a look | ~pump
it tripped at 10 |
fan 12.5 |
fan 1 2 is leaking | ~leak
pump A | ?PUMP-A ?P-310A
we swapped P-101 out and the new unit is leaking | ~leak
dryer exhaust fan 2 is smoking | ~smoke
# Denied, past, feared or asked
P-101 has no leak | P-101 !leak
no sign of a leak on P-101 | ~P-101 !leak
no leaks, smoke or cracks on P-101 | ~P-101
P-101 isn’t leaking | P-101 !leak
P-101 doesnt seem to be leaking | ~P-101
P-101 is leak free | ~P-101
leak: no |
the leak on P-101 has stopped | ~P-101
it has stopped leaking |
we fixed the leak | ?leak
P-101 was leaking yesterday | ~P-101 ?leak
is P-101 leaking? | ~P-101 ?leak
P-101 might be overheating | ~P-101 ?overheating
what if it starts smoking | ?smoke
checking P-101 for leaks | ~P-101
we're about to go to high load | ?high_load
it went from idle to high load | ?idle ?high_load
either idle or low load | ?idle ?low_load
anything but high load |
it's out of startup now |
kein leak |
P-101 has zero leaks | P-101
P-101 leaked | P-101 ?leak
P-101 startup at 6 | P-101 ?startup
P-101 has a startup coming | P-101
I'm on P-101, the truck is smoking | P-101
P-101 doesn't leak any more | P-101
P-101 no longer sounds rough | P-101 !bearing_noise
P-101 quit smoking | P-101
P-102 is below high load | P-102
P-102 is nearing high load | P-102
night shift reported it |
the leak's been dealt with |
don't run it at high load |
put P-101 on high load | P-101
it's leaking. Or it was, it has stopped |
ambient 3 °C forecast for the morning |
crack the bleed valve |
going for a smoke break |
it tripped last night |
call the fitter |
it's getting dark |
P-101 is leaking, low risk, nothing critical | P-101 ~leak !low
# Readings
oil temp is 85 °C | 85_°C
oil temperature on P-101 is 185F | P-101 185_F
vibration is seven point one millimetres per second | 7.1_mm/s
fan 12 vibration 7.2mm/s, suction pressure 1.5 bar | FAN-12 7.2_mm/s 1.5_bar
ambient is minus five degrees celsius | -5_°C
ambient -5 degC and oil temp eighty five celsius | -5_°C 85_celsius
suction pressure at 20 psi | 20_psi
oil temp is 85 degrees | ?85_degC
oil temp 85 | ?85
it's at 85 °C | ?85_°C
suction pressure 1,5 bar | ?1.5_bar
oil temp is up 5 °C |
oil temp rose by 5 °C |
oil temp is over 80 °C |
oil temp is 5 °C higher |
oil temp should be 60 °C |
oil temp limit is 90 °C |
oil temp was 90 °C |
oil temp is not 90 °C |
oil temp 70-80 °C |
oil temp is 70 °C to 80 °C |
oil temp 70 °C, now 80 °C |
gearbox oil temp is 70 °C |
coolant temp is 70 °C |
discharge pressure is 6 bar |
suction pressure is two three bar |
suction pressure is two and a half bar |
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
    said = suggest_context(plant.agent, text="Zzname says K-7 is leaking, risk class low")
    assert said.context["equipment_id"] == "K-7"
    assert not any(word in said.model_dump_json() for word in ("Zz", '"risk_class"'))
    assert (len(plant.entries()), tables_holding("Zzname")) == (before, set())


def test_doubtful_machines_come_with_their_descriptions_and_the_named_line_first(plant):
    works.register(plant, [("P-400", "gear_pump", "line_3", "Glue pump, mezzanine")])
    said = suggest_context(plant.agent, text="the glue pump on line 3")
    assert said.candidates["equipment_id"][0] == "P-400"
    assert said.descriptions["P-310A"] == "Glue pump A"


def test_it_follows_the_register_and_the_fragments_in_use(plant):
    def sure():
        return suggest_context(plant.agent, text="M-9 is surging").context

    assert sure() == {}
    assets.save_assets(plant.quality, assets=[{"equipment_id": "M-9"}])
    ref = plant.capture(context={"trigger_context": "surge"})
    assert sure() == {"equipment_id": "M-9"}
    plant.promote(ref)
    assert sure() == {"equipment_id": "M-9", "trigger_context": "surge"}
    contests.withdraw(plant.worker, fragment_id=ref)
    assets.remove_asset(plant.quality, equipment_id="M-9")
    assert sure() == {}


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
