"""Overlap is held to the gate itself, over every situation of a small world."""

from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fragments.conditions import overlap, soundness
from fragments.conditions.matching import Situation, nested
from fragments.conditions.overlap import Scope, shared_situation
from fragments.conditions.validation import clean_conditions, clean_situation
from fragments.conditions.vocabulary import NO_TERMS, Definition, Vocabulary
from fragments.states import Layer, State
from retrieval import gate

NOW = datetime(2030, 1, 1, tzinfo=UTC)
TERMS = Vocabulary(
    [
        Definition("equipment_family", "gear", ("cog",), ("pump",)),
        Definition("equipment_family", "dosing", (), ("pump", "meter")),
    ]
)
FAMILIES = ["pump", "gear", "cog", "dosing", "meter"]
EVERY_SITUATION = [
    Situation.of(
        nested(
            {
                **{
                    n: v
                    for n, v in zip(("equipment_family", "line", "heat"), values, strict=True)
                    if v
                },
                "risk_class": "low",
            }
        ),
        TERMS,
    )
    for values in product(
        [*FAMILIES, "kiln", None],
        ["1", "2", "3", None],
        [
            "hot",
            "cold",
            None,
            *(f"{n}{u}" for n in (5, 10, 30, 50, 60, 122, 130) for u in ("", " °C", " °F")),
        ],
    )
]

bounds = st.sampled_from([10, 50, 122])
units = st.sampled_from(["degC", "degF", None])
spans = st.builds(
    lambda end, bound, unit: {end: bound, "unit": unit},
    st.sampled_from(["min", "above", "max", "below"]), bounds, units,
) | st.builds(lambda unit: {"min": 10, "below": 50, "unit": unit}, units)  # fmt: skip
two_spans = st.lists(spans, min_size=2, max_size=2).filter(
    lambda two: not soundness.faults([{"heat": [{k: v for k, v in s.items() if v} for s in two]}])
)
VALUES = {
    "equipment_family": st.sampled_from([*FAMILIES, ["gear", "meter"]]),
    "line": st.sampled_from(["1", "2", ["1", "2"]]),
    "heat": spans | st.sampled_from(["hot", "30"]) | two_spans,
}
tests = st.fixed_dictionaries({}, optional=VALUES)
scopes = st.builds(
    lambda own, excluded, is_controlled: Scope(
        clean_conditions(nested(own))  # apart, as stored conditions may exclude themselves
        | clean_conditions({"exclusion_conditions": [e for e in excluded if e]}),
        is_controlled,
    ),
    tests, st.lists(tests, max_size=2), st.sampled_from([False, False, True]),
)  # fmt: skip


def serves(scope, situation):
    layer = Layer.CONTROLLED if scope.is_controlled else Layer.ADVISORY
    candidate = gate.Candidate(State(layer), layer, scope.conditions, NOW + timedelta(1), True)
    question = gate.Question(situation, None, NOW)
    return not any(check(candidate, question) for check in gate.CHECKS)


def test_overlap_misses_no_pair_that_a_situation_serves_together_and_invents_none():
    found = []

    @settings(max_examples=300)
    @given(scopes, scopes)
    def check(one, other):
        example = shared_situation(one, other, TERMS, {}, NOW)
        found.append(example is not None)
        if example is None:
            assert not any(serves(one, s) and serves(other, s) for s in EVERY_SITUATION)
        else:
            situation = Situation.of(clean_situation(example), TERMS)
            assert (serves(one, situation), serves(other, situation)) == (True, True)

    check()
    assert 60 < sum(found) < 240


def shared(one, other, register=None):
    one, other = (Scope(clean_conditions(nested(flat))) for flat in (one, other))
    return shared_situation(one, other, NO_TERMS, register or {}, NOW)


@pytest.mark.parametrize(
    ("one", "other", "reading"),
    [
        ({"max": 80, "unit": "degC"}, {"min": 176, "unit": "degF"}, "80 degC"),
        ({"below": 80, "unit": "degC"}, {"min": 176, "unit": "degF"}, None),
        ({"above": 1}, {"below": 1.0001}, "1.00005"),
        ({"min": 5, "max": 9, "unit": "bar"}, {"min": 5, "max": 9, "unit": "rpm"}, "7"),
    ],
)
def test_ranges_meet_exactly_where_the_gate_has_them_meet(one, other, reading):
    example = shared({"heat": one}, {"heat": other})
    assert (example and example["environmental_conditions"]["heat"]) == reading


def test_dates_and_the_register_can_keep_two_apart():
    assert not shared({"line": "1", "valid_until": "2031-01-01"}, {"valid_from": "2031-01-02"})
    assert shared({"line": "1", "valid_until": "2031-01-01"}, {"valid_from": "2031-01-01"})
    register = {"p_1": {"equipment_family": "pump"}}
    assert shared({"equipment_id": "P-1"}, {"equipment_family": "pump"}, register)
    assert not shared({"equipment_id": "P-1"}, {"equipment_family": "kiln"}, register)
    assert shared({"equipment_id": ["P-1", "K-1"]}, {"equipment_family": "kiln"}, register)
    not_kilns = {"exclusion_conditions": [{"equipment_family": "kiln"}]}
    assert shared({"equipment_id": "P-1"}, not_kilns, register)["equipment_family"] == "pump"


def test_exclusions_too_tangled_to_settle_are_never_called_apart(monkeypatch):
    monkeypatch.setattr(overlap, "MOST_STEPS", 0)
    with pytest.raises(overlap.TooComplex):
        shared({"line": "1"}, {"exclusion_conditions": [{"site": "a"}, {"area": "b"}]})
