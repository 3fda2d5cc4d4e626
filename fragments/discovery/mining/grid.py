"""The rows to search, with each column cut into a few dozen bins so that counting is quick."""

from math import inf, log

import numpy as np

from fragments.discovery.mining.rules import Between, Rows

LONG_RUN = 4  # slow conditions alone make shorter runs
FEWEST_ROWS = 8  # that a rule may rest on
# Finer towards the ends, since a habit often belongs to the rare extremes.
_TAIL = np.array([0.0005, 0.001, 0.002, 0.004, 0.007, 0.01, 0.015])
_QUANTILES = np.concatenate([_TAIL, np.linspace(0.02, 0.98, 65), 1 - _TAIL[::-1]])


class Grid:
    def __init__(self, rows: Rows, categories: list[int], run_length: float) -> None:
        """`categories` has each column's number of labels, which is 0 for a column of numbers."""
        self.rows, self.categories = rows, categories
        # What one bound must win. The best of this many random cuts wins a little less.
        # A long run of rows is one decision, and so one piece of evidence.
        self.price = log(60 * len(categories)) * (run_length if run_length > LONG_RUN else 1)
        self.edges = [
            np.arange(labels - 1.0) if labels else _cuts(values)
            for values, labels in zip(rows.values, categories, strict=True)
        ]
        self.bins = [  # 0 is for missing cells
            np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1).astype(np.int16)
            for values, edges in zip(rows.values, self.edges, strict=True)
        ]

    def between(self, column: int, first: int, stop: int) -> Between:
        ends = [-inf, *self.edges[column], inf]
        return Between(float(ends[first]), float(ends[stop]))


def _cuts(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    return np.unique(np.quantile(known, _QUANTILES, method="lower")) if len(known) else known
