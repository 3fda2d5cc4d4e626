"""Patterns in a table with a row for each job, where each row holds a decision and its reasons."""

from dataclasses import replace
from itertools import pairwise
from math import floor, inf, isfinite, log10
from typing import Any

import numpy as np

from fragments.discovery.logs import Bar, Finding, Profile, Why
from fragments.discovery.mining.columns import Column, Mask, Numbers
from fragments.discovery.mining.holdout import FEWEST_ACTIONS, Holdout, confirmed
from fragments.discovery.mining.log import Log
from fragments.discovery.mining.rules import (
    Between,
    Found,
    OneOf,
    Rows,
    Rule,
    as_conditions,
    as_range,
)


class Jobs:
    before = 0

    def __init__(self, log: Log) -> None:
        self.taken, self.columns = log.action.taken, []
        order: Any = slice(None)
        if not log.time_column and np.count_nonzero(np.diff(self.taken)) <= 2:
            order = np.random.default_rng(0).permutation(len(self.taken))  # it is sorted by action
        while log.tracks:  # one at a time, so that the log is never held twice
            track = log.tracks.pop(0)
            column = replace(track.column, values=track.at(log.action.times))
            if self.taken.sum() >= FEWEST_ACTIONS and leaks_the_action(column, self.taken):
                log.left_out[column.heading] = Why.GIVEAWAY
            self.columns.append(replace(column, values=column.values[order]))
        self.taken = self.taken[order]
        self.holdout = Holdout.of(self.taken, by_time=bool(log.time_column))
        self.actions = int(self.taken.sum())

    def patterns(self, columns: list[Column]) -> tuple[list[Found], int]:
        """Those that hold, and how many more have ended."""
        whole = Rows([column.values for column in columns], self.taken)
        categories = [len(column.labels) for column in columns]
        rules, ended = confirmed(whole, categories, [0] * len(columns), self.holdout)
        return [self._described(rule, columns, whole) for rule in rules], ended

    def _described(self, rule: Rule, columns: list[Column], whole: Rows) -> Found:
        inside, tests = whole.inside(rule), [(columns[p], rule[p]) for p in sorted(rule)]
        return tests, Finding(
            conditions=as_conditions(tests),
            rows=int(inside.sum()),
            taken=int(whole.taken[inside].sum()),
            log_rows=len(inside),
            log_taken=self.actions,
            held_out_rows=int((inside & self.holdout.held).sum()),
            held_out_taken=int(whole.taken[inside & self.holdout.held].sum()),
            chart=[profile(rule, place, columns[place], whole) for place in sorted(rule)],
        )


# Spots a column that records the action over again, such as its reason code or its result.

# People are never this regular. A habit kept 9 times in 10 correlates at about 0.9.
LEAST_CORRELATION = 0.93
FEWEST_ROWS_TO_CORRELATE = 15


def leaks_the_action(column: Column, taken: Mask) -> bool:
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
        count >= FEWEST_ROWS_TO_CORRELATE and acted >= 0.99 * count
        for acted, count in signs[: 1 + is_a_flag]
    ):
        return True
    order = np.argsort(hits / rows) if column.labels else np.arange(len(distinct))
    cuts = (hits[order].cumsum(), rows[order].cumsum())
    totals = float(hits.sum()), float(rows.sum())
    return (
        max(_correlation(*sign, float(taken.sum()), len(taken)) for sign in signs)
        >= LEAST_CORRELATION
    ) or (
        totals[0] >= FEWEST_ROWS_TO_CORRELATE and _correlation(*cuts, *totals) >= LEAST_CORRELATION
    )


def _correlation(hits: Any, rows: Any, all_hits: float, all_rows: float) -> float:
    """The strongest, of either sign, between the action and being in any of these sets of rows."""
    spread = all_hits * (all_rows - all_hits) * rows * (all_rows - rows)
    return float(np.max(np.abs(hits * all_rows - all_hits * rows) / np.sqrt(np.maximum(spread, 1))))


# The figures of a pattern's chart: how the rate changes along each of its columns.

BARS = 6
FEWEST_ROWS_IN_A_BAR = 5  # a rate of fewer means nothing, and could point to one job


def profile(rule: Rule, place: int, column: Column, rows: Rows) -> Profile:
    """Among the rows that pass the rule's other tests."""
    chosen = rows.inside(rule, without=place) & ~np.isnan(rows.values[place])
    values, taken, test = rows.values[place][chosen], rows.taken[chosen], rule[place]
    groups = _steps(test, values) if isinstance(test, Between) else _kinds(test, values, column)
    bars = [
        Bar(
            label=label,
            rows=int(group.sum()),
            rate=round(float(taken[group].mean()), 4),
            inside=bool(test.passes(values[group]).all()),
        )
        for label, group in groups
        if group.sum() >= FEWEST_ROWS_IN_A_BAR
    ]
    return Profile(field=column.heading.key, unit=column.unit, bars=bars)


def _kinds(test: OneOf, values: Numbers, column: Column) -> list[tuple[str, Mask]]:
    common = np.argsort(-np.bincount(values.astype(int)), kind="stable").tolist()
    others = [place for place in common if place not in test.places | column.hidden]
    shown = [place for place in common if place in test.places][:BARS] + others[: BARS // 2]
    return [(column.labels[place], values == place) for place in shown]


def _steps(test: Between, values: Numbers) -> list[tuple[str, Mask]]:
    """Cut at the rule's own bounds, and at round steps from them."""
    bounds = [cut for cut in (test.low, test.high) if isfinite(cut)]
    named = dict(zip(bounds, as_range(test).values(), strict=True))
    low, high = np.quantile(values, (0.02, 0.98))
    if high > low:
        size = 10.0 ** floor(log10((high - low) / BARS))
        step = next(size * n for n in (1, 2, 5, 10) if size * n >= (high - low) / BARS)
        first, last = min(named.values()), max(named.values())
        for n in (1, 2):
            for cut in (float(f"{first - n * step:.12g}"), float(f"{last + n * step:.12g}")):
                if values.min() < cut < values.max():
                    named[cut] = cut
    words = {cut: f"{number:.12g}" for cut, number in named.items()} | {-inf: "…", inf: "…"}
    return [
        (f"{words[start]} \u2013 {words[end]}", Between(start, end).passes(values))
        for start, end in pairwise(sorted(words))
    ]
