"""A rule is a few tests on a log's columns. As at the gate, a missing cell passes none."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from scipy.special import xlogy

from fragments.discovery.mining.log import Mask
from fragments.discovery.mining.numerals import Numbers

MOST_VALUES = 16  # that one test of a category lists


@dataclass(frozen=True)
class Between:
    """Above `low`, and at most `high`."""

    low: float = -inf
    high: float = inf

    def passes(self, values: Numbers) -> Mask:
        return (values > self.low) & (values <= self.high)


@dataclass(frozen=True)
class OneOf:
    places: frozenset[int]  # among the column's labels

    def passes(self, values: Numbers) -> Mask:
        return np.isin(values, list(self.places))


Test = Between | OneOf
Rule = dict[int, Test]  # by the column's place in `Rows.values`


@dataclass(frozen=True)
class Rows:
    """Some of a log's rows, as one array for each column."""

    values: list[Numbers]
    taken: Mask

    def inside(self, rule: Rule, without: int | None = None) -> Mask:
        found = np.ones(len(self.taken), dtype=bool)
        for column, test in rule.items():
            if column != without:
                found &= test.passes(self.values[column])
        return found

    def clear_of(self, rules: list[Rule]) -> Mask:
        """The rows that none of these rules could explain, whatever their missing cells held."""
        clear = np.ones(len(self.taken), dtype=bool)
        for rule in rules:
            fails, known = np.zeros_like(clear), np.zeros_like(clear)
            for column, test in rule.items():
                filled = ~np.isnan(self.values[column])
                fails |= filled & ~test.passes(self.values[column])
                known |= filled
            clear &= fails | ~known
        return clear


def joined(one: Rule, other: Rule) -> Rule:
    """The narrowest rule that takes every row of both."""
    both: Rule = {}
    for column in sorted(one.keys() & other.keys()):
        match one[column], other[column]:
            case OneOf(some), OneOf(more) if len(some | more) <= MOST_VALUES:
                both[column] = OneOf(some | more)
            case Between(low, high), Between(other_low, other_high):
                both[column] = Between(min(low, other_low), max(high, other_high))
    return {column: test for column, test in both.items() if test != Between()}


def gain(hits: Any, rows: Any, all_hits: float, all_rows: float) -> Any:
    """The log-likelihood won by giving these rows a rate of their own. 0 unless it is higher."""
    split = _fit(hits, rows) + _fit(all_hits - hits, all_rows - rows) - _fit(all_hits, all_rows)
    return np.where(hits * all_rows > all_hits * rows, split, 0.0)


def _fit(hits: Any, rows: Any) -> Any:
    return xlogy(hits, hits) + xlogy(rows - hits, rows - hits) - xlogy(rows, rows)
