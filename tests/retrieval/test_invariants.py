"""Seeded property tests of what the gate must never do."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from fragments.conditions.matching import Conditions, Situation
from fragments.conditions.validation import clean_conditions, clean_situation
from fragments.models import Fragment
from fragments.states import Layer, State
from retrieval import gate
from retrieval.answer import candidates
from tests.retrieval.stock import copy_fragment

NOW = datetime(2030, 1, 1, tzinfo=UTC)
FIELDS = ["site", "line", "equipment_family", "equipment_id", "role", "operating_mode"]

value = st.sampled_from(["a", "A ", "b"])
values = value | st.sampled_from([["a"], ["a", "b"], ["b", "c"]])
test = st.tuples(st.sampled_from(FIELDS), values)
tests = st.tuples(test | st.none(), test | st.none()).map(lambda two: dict(filter(None, two)))
# Cleaned apart, since earlier releases stored conditions that exclude themselves.
conditions = st.builds(
    lambda own, excluded: (
        clean_conditions(own) | clean_conditions({"exclusion_conditions": excluded})
    ),
    tests,
    tests.map(lambda exclusion: [exclusion] if exclusion else []),
)
contexts = st.builds(
    lambda given, risk: clean_situation({**given, "risk_class": risk}),
    st.fixed_dictionaries(dict.fromkeys(FIELDS, values | st.none())),
    st.sampled_from(["low", "low", "moderate", "high"]),
)
roles = st.none() | value


def candidate(terms, layer=Layer.ADVISORY, **changes):
    sound = {"state": State(layer), "review_due_at": NOW + timedelta(1), "consented": True}
    return gate.Candidate(layer=layer, conditions=Conditions.of(terms), **sound | changes)


def serves(fragment, context, role=None):
    return gate.judge(fragment, gate.Question(Situation.of(context), role, NOW)).serves


flaws = st.one_of(
    st.sampled_from([{"state": s} for s in State if s not in ("advisory", "controlled")]),
    st.sampled_from([{"consented": False}, {"intact": False}, {"review_due_at": None}]),
    st.integers(0, 10**6).map(lambda ago: {"review_due_at": NOW - timedelta(seconds=ago)}),
)


@settings(max_examples=300)
@given(contexts, flaws)
def test_nothing_unpromoted_unconsented_or_expired_is_served(context, flaw):
    terms = {name: given for name, given in context.items() if name != "risk_class"}
    assert serves(candidate(terms), context) == (context["risk_class"] != "high")
    assert not serves(candidate(terms, **flaw), context)


@settings(max_examples=500)
@given(conditions, contexts, roles, st.sampled_from([Layer.ADVISORY, Layer.CONTROLLED]))
def test_leaving_a_field_out_never_releases_more(terms, context, role, layer):
    fragment = candidate(terms, layer)
    for left_out in FIELDS:
        less = {name: given for name, given in context.items() if name != left_out}
        assert serves(fragment, less, role) <= serves(fragment, context, role)


@pytest.mark.slow
def test_the_indexed_path_equals_checking_every_fragment(plant):
    original = plant.fragment(plant.in_use())
    wide = {name: ["a", *map(str, range(9))] for name in ("site", "line", "equipment_id")}
    served = []

    @settings(max_examples=40)
    @given(
        st.lists(conditions, min_size=5, max_size=12), st.lists(contexts, min_size=3, max_size=5)
    )
    def check(all_conditions, situations):
        with transaction.atomic():
            copy_fragment(original, [*all_conditions, wide])
            for context in situations:
                question = gate.Question(Situation.of(context), None, timezone.now())
                every = candidates.judge_all(Fragment.objects.order_by("number"), question)
                indexed = candidates.shortlist(plant.workspace.pk, question).about
                assert indexed == [one for one in every if one.assessment.is_about]
                expected = {one.fragment.ref for one in every if one.assessment.serves}
                assert set(plant.served(context)) == expected
                served.extend(expected)
            transaction.set_rollback(True)

    check()
    assert len(served) > 50
