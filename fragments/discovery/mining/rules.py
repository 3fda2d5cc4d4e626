"""A rule is a few tests on a log's columns. As at the gate, a missing cell passes none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from math import ceil, floor, inf, isfinite, log, log10, nextafter
from typing import Any

import numpy as np
from scipy.special import xlogy

from fragments.conditions.matching import nested
from fragments.conditions.validation import clean_conditions
from fragments.discovery.logs import Finding
from fragments.discovery.mining.columns import Column, Mask, Numbers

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
Found = tuple[list[tuple[Column, Test]], Finding]  # a pattern, after the tests that it was made of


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


def as_conditions(tests: list[tuple[Column, Test]]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for column, test in tests:
        key = column.heading.key
        if isinstance(test, Between):
            flat[key] = {**flat.get(key, {}), **as_range(test), "unit": column.unit or None}
        else:
            labels = sorted(column.labels[place] for place in test.places)
            flat[key] = labels if len(labels) > 1 else labels[0]
    return clean_conditions(nested(flat))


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


# Moves a rule's bounds to the roundest numbers that fit the log about as well as any.

# How much worse than the best a round bound may fit. The log cannot tell such bounds apart.
SLACK, SHARE = 2.0, 0.002
# The best bound on a window's extreme hugs the few actions that were seen, and misses later ones.
WINDOW_SLACK, WINDOW_SHARE = 6.0, 0.3


def rounded(rule: Rule, rows: Rows, among: Mask, sides: list[int]) -> Rule:
    rule = dict(rule)
    totals = int((rows.taken & among).sum()), int(among.sum())
    for _ in range(2):  # a bound can be placed better once the others are
        for column, test in rule.items():
            for end in ("low", "high"):
                if isinstance(test, Between) and isfinite(getattr(test, end)):
                    opened = replace(test, **{end: -inf if end == "low" else inf})
                    chosen = rows.inside(rule | {column: opened}) & among
                    values, taken = rows.values[column][chosen], rows.taken[chosen]
                    cut = _round_cut(values, taken, end, totals, bool(sides[column]))
                    if cut is not None:
                        rule[column] = test = replace(test, **{end: cut})
    return rule


def as_range(test: Between) -> dict[str, float]:
    """In the gate's words. A bound just under a round number puts that number on its upper side."""
    ends = {}
    for cut, on_it, under_it in ((test.low, "above", "min"), (test.high, "max", "below")):
        if isfinite(cut):
            above = nextafter(cut, inf)
            is_under = len(repr(above)) < len(repr(cut))
            ends[under_it if is_under else on_it] = above if is_under else cut
    return ends


def _round_cut(
    values: Numbers, taken: Mask, end: str, totals: tuple[int, int], is_an_extreme: bool
) -> float | None:
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return None
    # Place n stands for a cut between the n-th distinct value and the next.
    hits, rows = np.bincount(places, taken).cumsum(), np.bincount(places).cumsum()
    if end == "low":
        hits, rows = hits[-1] - hits, rows[-1] - rows
    fits = gain(hits, rows, *totals)[:-1]
    leeway = min(WINDOW_SLACK, WINDOW_SHARE * fits.max()) if is_an_extreme else 0
    least = fits.max() - max(SLACK, SHARE * fits.max(), leeway)
    good = np.flatnonzero(fits >= least)
    low, high = distinct[good[0]], distinct[good[-1] + 1]
    for numbers in _round_numbers(low, high):
        # Of those that fit equally well, the middle one leaves most room for rows not yet seen.
        numbers = numbers[np.argsort(np.abs(numbers - (low + high) / 2), kind="stable")]
        # "Above 50" and "below 50" come first, as people say those where it makes no odds.
        just_under = np.nextafter(numbers, -inf)
        cuts = np.concatenate([numbers, just_under] if end == "low" else [just_under, numbers])
        at = np.searchsorted(distinct, cuts, side="right") - 1
        scores = np.where((at >= 0) & (at < len(fits)), fits[at.clip(0, len(fits) - 1)], -inf)
        if scores.max(initial=-inf) >= least:
            return float(cuts[scores.argmax()])
    return float(distinct[fits.argmax()])


def _round_numbers(low: float, high: float) -> Iterator[Numbers]:
    """Those between two numbers: multiples of 100, then of 50, 10, 5 and so on."""
    top = ceil(log10(max(abs(low), abs(high))))
    for power in range(top, top - 12, -1):
        for step in (Decimal(1).scaleb(power), Decimal(5).scaleb(power - 1)):
            first, last = floor(low / float(step)), ceil(high / float(step))
            if last - first > 2_000:
                return
            yield np.array([float(step * n) for n in range(first, last + 1)])


# The rows to search, with each column cut into a few dozen bins so that counting is quick.

LONG_RUN = 4  # slow conditions alone make shorter runs
FEWEST_ROWS = 8  # that a rule may rest on
# Finer towards the ends, since a habit often belongs to the rare extremes.
_TAIL = np.array([0.0005, 0.001, 0.002, 0.004, 0.007, 0.01, 0.015])
_QUANTILES = np.concatenate([_TAIL, np.linspace(0.02, 0.98, 65), 1 - _TAIL[::-1]])


class Grid:
    def __init__(
        self, rows: Rows, categories: list[int], sides: list[int], run_length: float
    ) -> None:
        """`categories` has each column's number of labels, which is 0 for a column of numbers.

        A column's side is 1 if it may only be tested for being high, -1 for low, and else 0.
        """
        self.rows, self.categories, self.sides = rows, categories, sides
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
