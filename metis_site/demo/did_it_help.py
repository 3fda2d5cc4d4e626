"""Two pieces of advice, and made-up work orders in which only one of them changed anything."""

import random
from collections.abc import Iterator
from datetime import timedelta
from itertools import product

from django.utils import timezone

from audit.models import Workspace
from audit.people.actors import Actor
from fragments import memory
from fragments.stores.models import Store
from metis_site.demo import story
from metis_site.report.effect import measure_effect

SCENARIO, SHORT, NAME = "did-it-help", "effect", "Whether it helped"
PUMPS = [f"P-{number}" for number in range(1, 13)]
ADVISED = PUMPS[:4]
# An advised pump's faults a month: as a rule, in the six months before the advice, and after it.
FAULTS = {"seal leak": (1, 2, 0.3), "bearing noise": (0.6, 1.8, 0.6)}


def play(workspace: Workspace) -> Iterator[story.Step]:
    story.enrol(workspace)
    reviewer = Actor.named(workspace, story.REVIEWERS[0])
    story.register(workspace, "pump", *PUMPS)
    since = timezone.localdate() - timedelta(365)
    orders: list[memory.MemoryInput] = []
    chance = random.Random(1)  # noqa: S311 - the same orders each time
    for offset, pump, (fault, rates) in product(range(-540, 365), PUMPS, FAULTS.items()):
        if chance.random() < rates[(offset >= -180) + (offset >= 0) if pump in ADVISED else 0] / 30:
            order = memory.MemoryInput(
                source=f"Work order {len(orders) + 1}",
                content=f"{fault.capitalize()} reported by the shift.",
                context={"equipment_id": pump},
                date=since + timedelta(offset),
            )
            orders.append(order)
    for start in range(0, len(orders), memory.AT_ONCE):
        some = orders[start : start + memory.AT_ONCE]
        memory.save_memories(reviewer, store=Store.EPISODIC, items=some)
    yield (
        "The orders",
        f"{len(orders)} made-up work orders for {len(PUMPS)} pumps. A year ago, after a bad spell, "
        f"the crew of {', '.join(ADVISED)} took advice on seals and on bearings.",
    )
    for fault in FAULTS:
        effect = measure_effect(reviewer, about=fault, machines=ADVISED, since=since)
        if counts := effect.covered:
            yield (
                fault.capitalize(),
                f"{counts.left_out} in the six months before, and {counts.after} in the year "
                f"since. With that spell left out: {effect.finding.label.lower()}. {effect.note}",
            )
    yield (
        "The chart",
        f'metis effect --workspace {workspace.pk} --about "seal leak" '
        f"--machines {','.join(ADVISED)} --since {since}",
    )
