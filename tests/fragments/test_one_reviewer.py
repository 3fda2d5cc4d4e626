"""No sequence of one reviewer's changes serves anything new on a machine already known.

The judge is the gate itself, asked about every situation in a small world.
"""

import random
from contextlib import suppress
from itertools import product

import pytest
from django.utils import timezone

from audit.refusals import Conflict, InvalidInput, NotFound
from fragments import assets, changes, closed_fields, terms
from fragments.conditions.matching import Conditions
from fragments.lookup import situations
from fragments.states import State
from retrieval import gate

ID, FAMILY, AREA, MODE = "equipment_id", "equipment_family", "area", "operating_mode"
VALUES = {
    ID: ["M-1", "M-2", "M-3", "M-4"],
    FAMILY: ["pump", "gear", "boiler"],
    AREA: ["wet", "dry"],
    MODE: ["cold", "warm", "steady"],
}
SEEDS = 8


def some(rng, name, most):
    return rng.sample(VALUES[name], rng.randint(0, most))


def conditions(rng):
    def tests():
        return {n: rng.choice(VALUES[n]) for n in rng.sample(list(VALUES), rng.randint(1, 2))}

    return tests() | {"exclusion_conditions": [tests() for _ in range(rng.randint(0, 2))]}


def change_something(rng, reviewer):
    name = rng.choice(list(VALUES))
    field, value = rng.choice([name, name, None]), rng.choice(VALUES[name])

    def term():
        relation = rng.choice(["aliases", "parents"])
        return {"field": field, "term": rng.choice(VALUES[name]), relation: some(rng, name, 1)}

    def asset():
        places = {place: rng.choice([None, *VALUES[place]]) for place in (FAMILY, AREA)}
        return {ID: rng.choice(VALUES[ID]), **places}

    def approve_own():
        for waiting in changes.list_changes(reviewer)[-1:]:
            changes.approve_change(reviewer, change_id=waiting.change_id)

    moves = [
        *[lambda: terms.save_terms(reviewer, terms=[term() for _ in range(rng.randint(1, 2))])] * 3,
        *[lambda: assets.save_assets(reviewer, assets=[asset(), asset()])] * 2,
        lambda: terms.remove_term(reviewer, term=value, field=field),
        lambda: assets.remove_asset(reviewer, equipment_id=rng.choice(VALUES[ID])),
        lambda: closed_fields.close_field(reviewer, field=name),
        lambda: closed_fields.reopen_field(reviewer, field=name),
        approve_own,
    ]
    with suppress(InvalidInput, NotFound, Conflict):
        rng.choice(moves)()


def answers(plant, candidates, machines):
    """By situation: the fragments served, or None where the register contradicts it."""
    found = {}
    modes = [None, *VALUES[MODE], "other", ("cold", "steady")]
    for values in product(machines, [None, *VALUES[FAMILY]], [None, *VALUES[AREA]], modes):
        given = {
            n: list(v) if type(v) is tuple else v for n, v in zip(VALUES, values, strict=True) if v
        }
        try:
            situation = situations.resolve(
                plant.workspace.pk, given | {"risk_class": "low"}
            ).situation
        except InvalidInput:
            found[values] = None
            continue
        question = gate.Question(situation, None, timezone.now())
        found[values] = {ref for ref, c in candidates.items() if gate.judge(c, question).serves}
    return found


def as_first_answered(first, machine, family, area, mode):
    """What was refused then is compared with the same question, less what was contradicted."""
    family = None if first[machine, family, None, None] is None else family
    area = None if first[machine, None, area, None] is None else area
    return first[machine, family, area, mode]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_sequence_of_one_reviewers_changes_serves_a_known_machine_anything_new(plant, seed):
    rng, machines = random.Random(seed), VALUES[ID][:2]
    for _ in range(10):  # nothing is in use yet, so these all apply
        change_something(rng, plant.quality)
    places = [{n: rng.choice([None, *VALUES[n]]) for n in (FAMILY, AREA)} for _ in machines]
    registered = [{ID: one, **place} for one, place in zip(machines, places, strict=True)]
    assert not assets.save_assets(plant.quality, assets=registered).waiting
    candidates = {}
    while len(candidates) < 2:
        layer = rng.choice(["advisory", "advisory", "controlled"])
        try:
            ref = plant.in_use(context=conditions(rng), outcome=f"promoted_to_{layer}")
        except InvalidInput as refusal:
            if "can never hold" in str(refusal):
                continue
            raise
        fragment = plant.fragment(ref)
        candidates[fragment.ref] = gate.Candidate(
            State(fragment.state),
            fragment.layer,
            Conditions.of(fragment.current.conditions),
            fragment.review_due_at,
            consented=True,
        )

    first = answers(plant, candidates, machines)
    for step in range(3):
        for _ in range(8):
            change_something(rng, plant.quality)
        for values, served in answers(plant, candidates, machines).items():
            assert (served or set()) <= as_first_answered(first, *values), (step, values)
