"""Spots a column that records the action over again, such as its reason code or its result."""

from typing import Any

import numpy as np

from fragments.discovery.mining.columns import Column
from fragments.discovery.mining.log import Mask

# People are never this regular. A habit kept 9 times in 10 correlates at about 0.9.
LEAST_CORRELATION = 0.93
FEWEST_ROWS = 15


def gives_away(column: Column, taken: Mask) -> bool:
    filled = ~np.isnan(column.values)
    distinct, places = np.unique(column.values[filled], return_inverse=True)
    hits, rows = np.bincount(places, taken[filled]), np.bincount(places)
    if not len(distinct):
        return False
    usual = rows.argmax()
    # A cell that is only filled in, or only leaves its usual value, when the action is taken.
    signs = [(hits.sum(), rows.sum()), (hits.sum() - hits[usual], rows.sum() - rows[usual])]
    is_a_flag = len(distinct) <= 2 or rows[usual] > 0.9 * len(taken)
    if taken.mean() < 0.5 and any(
        count >= FEWEST_ROWS and acted >= 0.99 * count for acted, count in signs[: 1 + is_a_flag]
    ):
        return True
    order = np.argsort(hits / rows) if column.labels else np.arange(len(distinct))
    cuts = (hits[order].cumsum(), rows[order].cumsum())
    totals = float(hits.sum()), float(rows.sum())
    return (
        max(_correlation(*sign, float(taken.sum()), len(taken)) for sign in signs)
        >= LEAST_CORRELATION
    ) or (totals[0] >= FEWEST_ROWS and _correlation(*cuts, *totals) >= LEAST_CORRELATION)


def _correlation(hits: Any, rows: Any, all_hits: float, all_rows: float) -> float:
    """The strongest, of either sign, between the action and being in any of these sets of rows."""
    spread = all_hits * (all_rows - all_hits) * rows * (all_rows - rows)
    return float(np.max(np.abs(hits * all_rows - all_hits * rows) / np.sqrt(np.maximum(spread, 1))))
