from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fragments.conditions import units
from fragments.conditions.ranges import Range, clean_range
from fragments.conditions.validation import clean_conditions, clean_situation
from tests.plant import PUMP

WARM = {"min": 60, "max": 80, "unit": "degC"}


def side(span, reading):
    return Range.of(clean_range(span, "t")).side(reading)


@pytest.mark.parametrize(
    ("span", "reading", "expected"),
    [
        (WARM, "72", "within"),
        (WARM, "161.6 °F", "within"),
        (WARM, "176°F", "within"),
        (WARM, "353.15 K", "within"),
        (WARM, "176.0000000001 degF", "over"),
        (WARM, "59.999999999999999999", "under"),
        (WARM, "72 bar", "unreadable"),
        (WARM, "72,5", "unreadable"),
        (WARM, "60-80", "unreadable"),
        (WARM, "nan", "unreadable"),
        (WARM, "72 degC*9**9**9", "unreadable"),
        ({"below": 8.6, "unit": "K"}, "8.599999999999966", "within"),
        ({"below": 8.6, "unit": "K"}, "8.6", "over"),
        ({"below": 10, "unit": "delta_degC"}, "18 delta_degF", "over"),
        ({"below": 10, "unit": "delta_degC"}, "9 K", "within"),
        ({"below": 10, "unit": "delta_degC"}, "9 °C", "unreadable"),
        ({"below": 1380, "unit": "RPM"}, "23 Hz", "unreadable"),
        ({"above": 40, "unit": "Nm"}, "41 N m", "within"),
        ({"above": 40, "unit": "Nm"}, "41 J", "unreadable"),
        ({"max": 1, "unit": "kW"}, "5 mW", "within"),
        ({"max": 1, "unit": "kW"}, "5 MW", "over"),
        ({"max": 1, "unit": "bar"}, "5 mPa", "unreadable"),
        ({"max": 1, "unit": "bar"}, "1 barg", "unreadable"),
        ({"max": 1}, "1 bar", "unreadable"),
        ({"max": 5, "unit": "ms"}, "3 mS", "unreadable"),
        ({"max": 5, "unit": "Pa"}, "3 pA", "unreadable"),
        ({"max": 5, "unit": "t"}, "3 T", "unreadable"),
        ({"max": 5, "unit": "mm"}, "3 mM", "unreadable"),
        ({"max": 5, "unit": "g"}, "3 G", "unreadable"),
        ({"max": 5, "unit": "kN"}, "3 kn", "unreadable"),
        ({"max": 5000, "unit": "L/h"}, "5 m3/hr", "within"),
        ({"below": 5000, "unit": "l/h"}, "5 M3/HR", "over"),
        ({"max": 5000, "unit": "L/h"}, "22 gpm", "within"),
        ({"max": 5000, "unit": "L/h"}, "22.1 GPM", "over"),
        ({"max": 5000, "unit": "L/h"}, "1 Nm3/h", "unreadable"),
        ({"max": 5000, "unit": "L/h"}, "1 t/h", "unreadable"),
        ({"below": 150, "unit": "KG/H"}, "0.15 t/h", "over"),
        ({"below": 80, "unit": "CEL"}, "176 FAH", "over"),
        ({"max": 5, "unit": "MQH"}, "5000 E32", "within"),
        ({"max": 1, "unit": "A"}, "20 4K", "within"),
        ({"max": 254, "unit": "mmH2O"}, "10 inH2O", "within"),
    ],
)
def test_a_reading_falls_on_its_side(span, reading, expected):
    assert side(span, reading) == expected


def test_every_unit_converts_exactly_to_each_of_its_kind_and_back():
    known, value = set(units.SPELLINGS.values()), Fraction("37.3")
    for source in known:
        for target in (unit for unit in known if unit.kind == source.kind):
            assert units.convert(units.convert(value, source, target), target, source) == value


@given(st.decimals(-200, 2_000, places=3))
def test_a_value_on_a_bound_stays_on_it_after_conversion(celsius):
    reading = f"{celsius * 9 / 5 + 32:f} °F"
    sides = [
        side({end: f"{celsius:f}", "unit": "°C"}, reading)
        for end in ("min", "max", "above", "below")
    ]
    assert sides == ["within", "within", "under", "over"]


@given(st.floats(-1e9, 1e9), st.floats(-1e9, 1e9))
def test_numbers_are_ordered_as_the_caller_ordered_them(bound, value):
    context = clean_situation({"risk_class": "low", "environmental_conditions": {"t": value}})
    assert (side({"below": bound}, context["environmental_conditions"]["t"]) == "within") == (
        value < bound
    )


@pytest.mark.parametrize(
    "span",
    [{}, {"unit": "K"}, {"min": 2, "max": 1}, {"above": 1, "max": 1}, {"min": 1, "above": 1},
     {"min": float("nan")}, {"max": float("inf")}, {"min": True}, {"min": "hot"}, {"minn": 1},
     {"min": 1, "unit": "furlongs"}],
)  # fmt: skip
def test_a_bad_range_is_refused(span):
    with pytest.raises(ValueError, match="for t"):
        clean_conditions({"environmental_conditions": {"t": span}})


def test_a_range_belongs_only_in_a_fragments_readings():
    with pytest.raises(ValueError, match="must be text"):
        clean_conditions({"line": WARM})
    with pytest.raises(ValueError, match="must be text"):
        clean_situation({"risk_class": "low", "environmental_conditions": {"t": WARM}})


@pytest.mark.parametrize(
    ("reading", "served"),
    [(59, True), (60, False), ("1 bar", False), (None, False), ([1, "?"], False)],
)
def test_only_a_readable_number_outside_the_range_rules_an_exclusion_out(plant, reading, served):
    plant.in_use(context={**PUMP, "exclusion_conditions": [{"t": WARM}]})
    assert bool(plant.served(environmental_conditions={"t": reading})) == served


def test_numbers_share_an_escalation_by_the_side_they_fall_on(plant, near_misses_hold):
    plant.in_use(context={**PUMP, "environmental_conditions": {"t": WARM}})
    asked = [
        plant.ask(environmental_conditions={"t": t}) for t in (81, "200 °F", 20, 59.5, "?", 72)
    ]
    assert [r.escalation_task_id and r.escalation_task_id[-1] for r in asked] == [*"11223", None]
    assert "at least 60 and at most 80 degC; the situation gives 81" in asked[0].withheld[0].detail
