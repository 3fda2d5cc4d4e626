"""The plant that is measured: which fragments it has, and what agents ask about.

A larger plant has more machines, and not more to say about each. So one situation is about five
fragments at any size, and three of them are served.
"""

import random
from itertools import count, islice

WORKSPACE = "wsp_bench"
BASE = f"/v1/workspaces/{WORKSPACE}"
SITE = "north_works"
CROWDED = ("centrifugal_pump", "conveyor", "mixer")  # three machines in five are one of these
MACHINES_A_SMALL_FAMILY = 4
ABOUT, SERVED = 5, 3

ACCOUNT = (
    "When the note drops and the casing feels warm, ease the load off early and check the seal "
    "before the alarm comes. Waiting for the alarm costs a bearing. (Synthetic, number {})"
)
CONSTRAINT = "Confirm against the gauge before changing the load."


def machine(number):
    row, place = divmod(number, 5)
    small = (row * 2 + place - len(CROWDED)) // MACHINES_A_SMALL_FAMILY
    family = CROWDED[place] if place < len(CROWDED) else f"family_{small}"
    return {"site": SITE, "equipment_family": family, "equipment_id": f"M-{number}"}


def conditions(fragments):
    """Of each fragment. A small plant's are the first of a large plant's."""
    return list(islice(_all_conditions(), fragments))


def _all_conditions():
    yield {"shift_pattern": "night"}  # with no identity condition, these are about everything
    yield {"trigger_context": "handover"}
    families = set()
    for one in map(machine, count()):
        if (family := one["equipment_family"]) not in families:
            families.add(family)
            yield {"site": SITE, "equipment_family": family, "operating_mode": "high_load"}
        yield {**one, "operating_mode": "high_load"}
        yield {**one, "trigger_context": "pre_alarm"}


def machines(fragments):
    """Those that have both their fragments."""
    return list(map(machine, range(sum("equipment_id" in c for c in conditions(fragments)) // 2)))


def situations(fragments, seed=0):
    """Without end, each at a machine drawn from the whole plant. Threads may share it."""
    draw, known = random.Random(seed), machines(fragments)
    now = {"operating_mode": "high_load", "trigger_context": "pre_alarm", "shift_pattern": "day"}
    return iter(lambda: {**draw.choice(known), **now, "risk_class": "moderate"}, None)
