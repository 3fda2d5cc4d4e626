"""What a change to a term or an asset would loosen, each worked out in a process of its own."""

import resource
import time

from tests.benchmarks import workload
from tests.benchmarks.timing import Row

TERMS = {
    "An alias for a family of four machines": ("equipment_family", "family_7"),
    "An alias for a mode that half the fragments name": ("operating_mode", "high_load"),
}
MOVE = "Moving a machine to another family"


def rows(site):
    for change in (*TERMS, MOVE):
        seconds, megabytes, loosened = site.inside("previews.preview", change)
        yield Row(change, f"it loosens {loosened:,} fragments", seconds, " s", most=2)
        yield Row(f"{change}, memory", "the process's peak", megabytes, " MB", most=250)


def preview(change):
    from fragments import terms
    from fragments.conditions.vocabulary import Definition
    from fragments.conditions.widening import Naming
    from fragments.quorum import loosening

    here, began = workload.WORKSPACE, time.perf_counter()
    if change == MOVE:
        vocabulary, row = terms.vocabulary_of(here), ("M-3", "family_0", "", "", workload.SITE)
        moved = (row[0], "family_7", *row[2:])
        sides = (Naming(vocabulary, {"m_3": one}) for one in (row, moved))
        effects = loosening.effects(here, *sides)
    else:
        alias = Definition(*TERMS[change], aliases=("another name",))
        effects = terms.effects_of(here, terms.vocabulary_with(here, [alias]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1_000
    return time.perf_counter() - began, peak, len(effects)
