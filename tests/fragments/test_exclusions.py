"""Only a value that is clearly another value rules an exclusion out."""

import json

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.refusals import InvalidInput
from fragments import assets, memory
from fragments.conditions.matching import Conditions, Match, Situation, nested
from fragments.conditions.overlap import Scope, shared_situation
from fragments.conditions.validation import clean_conditions, clean_situation
from fragments.conditions.vocabulary import NO_TERMS, Definition, Vocabulary
from retrieval import broker

MODE, LOW = "operating_mode", {"risk_class": "low"}
PLACEHOLDERS = [
    "unknown", "N/A", "n.a.", "null", "None", "NaN", "?", "...", "TBD", "not provided", "undefined",
    "mode unknown", "don't know", "I/O Timeout", "Bad Input", "unavailable", "No Data", "Comm Fail",
    "Scan Off", "Pt Created", "BadCommunicationError", "Bad_NoData", "0x80310000", "#N/A", "#REF!",
    "{{value}}", "<mode>", "[object Object]", "[]", "steady?", "probably steady", "not steady",
    "Sensor fault", "stale", "-9999", "offline",
]  # fmt: skip


def situation(name, value, vocabulary=NO_TERMS):
    return Situation.of(clean_situation(nested({**LOW, name: value})), vocabulary)


def suspect(name, excluded, value, vocabulary=NO_TERMS):
    conditions = Conditions.of(clean_conditions({"exclusion_conditions": [{name: excluded}]}))
    asked, (exclusion,) = situation(name, value, vocabulary), conditions.exclusions
    match = asked.match_exclusion(exclusion)
    assert asked.is_surely_in(exclusion) == (match is Match.YES)  # which risk floors rely on
    return match


def matches(name, wanted, value):
    tests = Conditions.of(clean_conditions(nested({name: wanted}))).tests
    return situation(name, value).match_all(tests)


names = st.sampled_from([MODE, "equipment_id", "valve"])
parts = st.lists(
    st.text("abcdefghijklmnopqrstuvwxyz", min_size=2, max_size=7) | st.integers(1, 999).map(str),
    min_size=1,
    max_size=3,
)
cases = st.sampled_from([str.lower, str.upper, str.title, str.strip])


@settings(max_examples=200)
@given(names, parts, st.sampled_from(PLACEHOLDERS), cases, st.booleans())
def test_no_placeholder_rules_an_exclusion_out(name, words, placeholder, case, in_a_list):
    value = ["clearly another", case(placeholder)] if in_a_list else case(placeholder)
    assert suspect(name, "-".join(words), value) is not Match.NO
    assert suspect("heat", {"above": 90}, value) is Match.UNKNOWN


@settings(max_examples=300)
@given(names, parts, st.data())
def test_no_respelling_rules_an_exclusion_out(name, words, data):
    gap = data.draw(st.sampled_from(["", " ", "_", ".", "/", " - ", "\u2013", "\u200b"]))
    zeros = data.draw(st.sampled_from(["", "0"])) if gap.strip("\u200b") else ""
    text = data.draw(cases)(gap.join(zeros * word.isdigit() + word for word in words))
    forms = [text, f'"{text}"', f"{text}.", f"idle, {text}", json.dumps(["idle", text]), [text]]
    assert suspect(name, "-".join(words), data.draw(st.sampled_from(forms))) is not Match.NO


@pytest.mark.parametrize(
    ("name", "excluded", "same", "doubtful", "different"),
    [
        (MODE, "startup", ["start-up", "Start Up", "stârtup", '["idle","startup"]'],
         ["statrup", "starting up", "cold startup", "start", "idle/startup", "3", "启动",
          "st\u0430rtup"],
         ["steady", "shutdown", "standby", "off", ["idle", "steady"]]),
        (MODE, "clean in place", ["CleanInPlace"], ["CIP", "cleaning"], ["high load"]),
        (MODE, "high load", [], ["load high", "high"], ["low load"]),
        ("equipment_id", "P-101", ["P101", "p.0101"], ["P-101A", "101", "P-1O1", "Pump 101"],
         ["P-102", "P-1011", "P-10", "K-101"]),
        ("site", "plant_a", ["PlantA"], ["A"], ["plant_b", "Plant C"]),
        ("area", "north/hall/1", [], ["hall 1"], ["north/hall/2"]),
        ("line", "3", ["03", 3.0], ["Line 3", "three", "1-5"], [4, "Line 4", "4A", 33]),
        ("valve", "open", [], ["opened", 1, 0, True, "on", "37 %", "Shutdown"], ["closed", "shut"]),
        ("guard_open", True, [1, "yes", "ON", "Y", "1.0"], ["maybe", "open", 2, -1],
         [False, "no", 0, "OFF", "n"]),
        ("guard_open", 0, [False, "off"], ["closed"], [1, True, 2]),
        ("pressure", "5 bar", ["5bar", "5.0 bar", 5, "500 kPa", "0.5 MPa", "5 BAR"],
         ["72.5 psi", "5 barg", "5,0 bar", "4-6 bar", "high", "about 5 bar"],
         ["3 bar", 3, "300 kPa"]),
        ("power", ["5 mW", "5 MW"], ["5000 kW", "0.005 W"], [], ["5 kW"]),
        ("heat", "60-80", [], [70, "70 °C"], ["10-20"]),
        ("ambient", "freezing", [], [-5, "-5 °C"], ["warm"]),
    ],
)  # fmt: skip
def test_a_value_is_the_same_doubtful_or_clearly_different(
    name, excluded, same, doubtful, different
):
    for expected, values in {Match.YES: same, Match.UNKNOWN: doubtful, Match.NO: different}.items():
        assert [one for one in values if suspect(name, excluded, one) is not expected] == []


@pytest.mark.parametrize(
    ("name", "wanted", "value"),
    [
        (MODE, "startup", "start-up"),
        (MODE, "startup", '["startup"]'),
        ("equipment_id", "P-101", "P101"),
        ("guard_open", True, "yes"),
        ("pressure", "5 bar", "500 kPa"),
        ("delay", "3 ms", "3 mS"),
        ("power", "5 mW", "5 MW"),
        ("heat", {"below": 10}, -9999),
    ],
)
def test_no_condition_is_matched_by_a_guess(name, wanted, value):
    assert matches(name, wanted, value) is not Match.YES


def test_a_condition_may_still_name_a_status_or_be_written_in_other_capitals():
    assert matches("sensor", "Bad Input", "bad input") is Match.YES
    assert matches("speed", "900 rpm", "900 RPM") is Match.YES
    assert matches("bay", "12A", "12a") is Match.YES


def test_terms_settle_what_only_looks_alike_and_their_respellings_hold():
    terms = Vocabulary(
        Definition(MODE, *one)
        for one in [
            ("alarm", ("trip wire",), ("upset",)), ("pre alarm",), ("none",), ("unknown",),
            ("gas leak", (), ("alarm",)),
        ]
    )  # fmt: skip
    expected = {"pre alarm": "NO", "none": "NO", "unknown": "UNKNOWN", "up-set": "UNKNOWN"}
    expected |= {"tripwire": "YES", "GasLeak": "YES"}
    assert {value: suspect(MODE, "alarm", value, terms).name for value in expected} == expected
    assert {suspect(MODE, "alarm", value) for value in ("pre alarm", "none")} == {Match.UNKNOWN}


@pytest.mark.parametrize(
    ("name", "excluded"), [("guard_open", True), ("pressure", "5 bar"), ("line", 3), (MODE, "idle")]
)
def test_overlap_finds_a_value_that_clearly_differs(name, excluded):
    terms = Vocabulary([Definition(MODE, "idle"), Definition(MODE, "steady")], closed=[MODE])
    scope = Scope(clean_conditions({"site": "a", "exclusion_conditions": [{name: excluded}]}))
    assert shared_situation(scope, scope, terms, {}, timezone.now())


def test_a_placeholder_is_a_missing_value_to_the_whole_answer(plant):
    never = [{"valve": "open"}]
    plant.in_use(context={"line": "3", MODE: "steady", "exclusion_conditions": never})
    result = plant.ask(
        LOW, line="3", operating_mode="N/A", environmental_conditions={"valve": "I/O Timeout"}
    )
    assert (result.guidance, result.missing_context) == ([], [MODE, "valve"])

    memory.save_memory(
        plant.operator, store="semantic", source="A", content="So.", context={"line": "3"}
    )
    for line, found in (("unknown", 1), ("4", 0)):
        told = broker.agent_memory_context(plant.agent, task="Run", context=LOW | {"line": line})
        assert len(told.semantic) == found


def test_no_way_of_naming_machines_hides_one_in_an_excluded_area(plant):
    for machine, area in (("M-1", "general"), ("M-2", "solvents"), ("M-3", None)):
        assets.save_assets(plant.quality, assets=[{"equipment_id": machine, "area": area}])
    plant.in_use(context={"site": "a", "exclusion_conditions": [{"area": "solvents"}]})

    def ask(machines, area="general"):
        return plant.ask(LOW, site="a", equipment_id=machines, area=area)

    for machines in (["M-1", "M-2"], ["M-3", "M-2"]):
        with pytest.raises(InvalidInput, match="area 'general', but the asset register has solv"):
            ask(machines)
    for machines in (["M-2", "M-99"], "M2", '["M-1", "M-2"]', "M-1, M-2"):
        assert ask(machines).withheld[0].detail == "It is excluded when area is solvents."
    assert ask(["M-3", "M-2"], None).withheld[0].detail == "It is excluded when area is solvents."
    assert ask(["M-1", "M-2"], ["general", "solvents"]).guidance == []
    assert all(ask(machines).guidance for machines in (["M-1", "M-3"], ["M-1", "M-99"]))
    assert ask("M-1", "unknown").filled_in == {"area": "general"}
