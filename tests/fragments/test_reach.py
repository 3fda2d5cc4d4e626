"""A preview tries only the fragments that a change can reach, and misses none by that."""

import random

import pytest

from fragments.conditions import widening
from fragments.conditions.meanings import Served
from fragments.conditions.vocabulary import Definition, Vocabulary
from fragments.conditions.widening import Change, Naming
from fragments.models import Fragment
from fragments.quorum import loosening
from tests.fragments.test_one_reviewer import AREA, FAMILY, VALUES, conditions, some
from tests.retrieval.stock import copy_fragment

HEAT = ["hot", "70 C", "20 C"]


def definition(rng):
    name = rng.choice([*VALUES, "casing"])
    if name == "casing":
        return Definition(rng.choice([name, ""]), rng.choice(HEAT), (rng.choice(HEAT),))
    related = tuple(some(rng, name, 1)), tuple(some(rng, name, 1))
    return Definition(rng.choice([name, name, ""]), rng.choice(VALUES[name]), *related)


def asset(rng, machine):
    family, area = (rng.choice(["", *VALUES[name]]) for name in (FAMILY, AREA))
    return machine, family, "", area, ""


def a_change(rng):
    terms = [definition(rng) for _ in range(rng.randint(0, 3))]
    closed = set(rng.sample(list(VALUES), rng.randint(0, 1)))
    register = {f"m_{n}": asset(rng, f"M-{n}") for n in rng.sample([1, 2, 3, 4], 2)}
    before = Naming(Vocabulary(terms, closed), register)
    n = rng.randint(1, 4)
    after = rng.choice([
        Naming(Vocabulary([*terms, definition(rng)], closed), register),
        Naming(Vocabulary(terms[1:], closed), register),
        Naming(Vocabulary(terms, closed ^ {rng.choice(list(VALUES))}), register),
        Naming(before.vocabulary, register | {f"m_{n}": asset(rng, f"M-{n}")}),
        Naming(before.vocabulary, dict([*register.items()][1:])),
    ])  # fmt: skip
    return (
        a_change(rng)
        if before.vocabulary.faults() or after.vocabulary.faults()
        else (before, after)
    )


def without_exclusions(rng):
    reading = rng.choice([None, None, "hot", {"min": 60, "unit": "degC"}])
    plain = {name: value for name, value in conditions(rng).items() if name in VALUES}
    return plain | ({"environmental_conditions": {"casing": reading}} if reading else {})


@pytest.mark.both_databases
def test_a_preview_finds_what_trying_every_fragment_finds(plant):
    rng = random.Random(0)
    stock = [rng.choice([conditions, *[without_exclusions] * 4])(rng) for _ in range(40)]
    copy_fragment(plant.fragment(plant.in_use()), stock)
    everything = [
        rule
        for one in Fragment.objects.all()
        for rule in Served.of(one.ref, one.revision.conditions, is_controlled=False)
    ]
    loosened = spared = 0
    for _ in range(150):
        before, after = a_change(rng)
        in_full = {one.rule.ref for one in widening.findings(everything, Change(before, after))}
        found = {one.subject for one in loosening.effects(plant.workspace.pk, before, after)}
        assert found == in_full, (vars(before.vocabulary), vars(after.vocabulary))
        loosened += len(found)
        spared += 41 - len(loosening._within_reach(plant.workspace.pk, Change(before, after)))
    assert (loosened > 150, spared > 2_000) == (True, True)
