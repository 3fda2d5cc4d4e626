"""A long queue, built in one batch: copies of one waiting fragment, on a register of machines."""

from itertools import cycle, product

from django.db.models import F

from audit.chain.digests import new_salt
from audit.chain.recording import METIS
from fragments import assets
from fragments.models import Observation, Revision, StateCount
from review import events
from tests.plant import PASSWORD, Plant
from tests.retrieval.stock import _Copier, batch

FAMILIES = {"P": "centrifugal_pump", "MX": "mixer", "CV": "conveyor", "FL": "filler"}
AREAS = ["Utilities", "Blending", "Packing"]
CUES = [
    "the casing hums",
    "steam smells sweet",
    "its belt wanders left",
    "foam climbs the sight glass",
    "the gauge needle flutters",
    "dust cakes under the guard",
    "frost rings the inlet",
]
DEEDS = [
    "bleed air",
    "fetch a fitter",
    "slow the feed",
    "flush with warm water",
    "tighten the gland",
    "swap strainers",
    "pause ten minutes",
    "grease both bearings",
]


def machine(number):
    prefix, family = list(FAMILIES.items())[number % len(FAMILIES)]
    return {
        "equipment_id": f"{prefix}-{100 + number}",
        "equipment_family": family,
        "area": AREAS[number % len(AREAS)],
    }


def add_waiting(plant, count):
    """Each names only its machine, so that its family and area come from the register."""
    machines = [machine(number) for number in range(count)]
    assets.save_assets(plant.quality, assets=machines)
    first = plant.fragment(plant.capture("Listen at the start of a shift.", worker="human:seed"))
    rows = [first, first.current, first.consent, first.evidence, first.observation]
    accounts = cycle(f"When {cue}, {deed}." for cue, deed in product(CUES, DEEDS))
    with batch(plant.workspace.pk) as filled:
        copier = _Copier([*rows, first.reviews.get()])
        for one, account in zip(machines, accounts, strict=False):
            fragment, *_, review = copies = copier.copies()
            for row in copies:
                if isinstance(row, Revision):
                    row.account, row.conditions = account, {"equipment_id": one["equipment_id"]}
                elif isinstance(row, Observation):
                    row.id_digest = new_salt()
                filled.add(row)
            facts = {"subject": fragment.ref, "review": review.ref, "cause": review.cause}
            filled.event(events.REVIEW_OPENED, METIS, review.opened_at, copies, **facts)
        counts = StateCount.objects.filter(workspace=plant.workspace, state=first.state)
        counts.update(count=F("count") + count)


def plant_with_200_waiting():
    """The newest of them, TF-00200, has a report of harm."""
    plant = Plant()
    add_waiting(plant, 198)
    harmful = plant.in_use(context={"equipment_id": "P-100"})
    plant.report(harmful, "harmed", note="The loop overheated.", equipment_id="P-100")
    plant.quality.participant.set_password(PASSWORD)
    plant.quality.participant.save()
    return plant
