"""The whole job: read a log, search most of its rows, and keep what the rest confirm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import floor, inf, isfinite, log10
from typing import Any

import numpy as np
from scipy.special import betainc

from fragments.conditions.matching import nested
from fragments.conditions.validation import clean_conditions
from fragments.discovery.logs import Bar, Finding, Findings, LeftOut, Profile, Why
from fragments.discovery.mining import rules
from fragments.discovery.mining.columns import Column, Numbers
from fragments.discovery.mining.log import Log, Mask, read_log
from fragments.discovery.mining.rules import Between, Grid, OneOf, Rows, Rule, Test, as_range
from fragments.discovery.mining.search import Search

# Holds some rows out of the search, and tests each rule on them.

FEWEST_STRETCHES, MOST_STRETCHES = 10, 200
LATEST_SHARE = 0.15
PERIODS = 4
MOST_CHANCE = 0.002
BEYOND_DOUBT = 1e-6  # even for the best of every cut that the search tried
LEAST_ODDS_RATIO = 2.5
FEWEST_HITS = 3


@dataclass(frozen=True)
class Holdout:
    """Of rows that are in order. Neighbours resemble each other, so whole stretches are held out.

    By time, those are the latest rows and every fifth stretch before them. The latest alone would
    lose a habit whose conditions, such as a hot day, did not come round again.
    """

    held: Mask
    latest: Mask
    period: np.ndarray

    @classmethod
    def of(cls, taken: Mask, *, by_time: bool) -> "Holdout":
        # Where an action lasts for many rows, a stretch must be longer than it does.
        count, stretches = len(taken), len(taken) / run_length(taken) / 6
        along = np.arange(count) / count
        stretch = (along * np.clip(stretches, FEWEST_STRETCHES, MOST_STRETCHES)).astype(int)
        if not by_time:
            return cls(stretch % 3 == 1, np.zeros(count, dtype=bool), np.zeros(count, dtype=int))
        latest = along >= 1 - LATEST_SHARE
        return cls(latest | (stretch % 5 == 2), latest, (along * PERIODS).astype(int))

    def confirms(self, rule: Rule, rows: Rows, among: Mask) -> bool:
        """Rows are compared within their own period, or any two things that drift would match."""
        chosen = self.held & among
        inside, taken, period = rows.inside(rule)[chosen], rows.taken[chosen], self.period[chosen]
        hits, misses, hits_outside, misses_outside = (
            np.bincount(period, side & acted, PERIODS)
            for side in (inside, ~inside)
            for acted in (taken, ~taken)
        )
        if hits.sum() < FEWEST_HITS or inside.all():
            return False
        sizes = np.maximum(np.bincount(period, minlength=PERIODS), 1)
        # Mantel and Haenszel's odds ratio, which pools the periods.
        odds = (hits * misses_outside / sizes).sum(), (misses * hits_outside / sizes).sum()
        expected = ((hits + misses) * (hits + hits_outside) / sizes).sum() / inside.sum()
        if odds[0] <= LEAST_ODDS_RATIO * odds[1]:
            return False
        repeats = _repeats(inside, taken)
        return _at_least(hits.sum() / repeats, inside.sum() / repeats, expected) < MOST_CHANCE

    def trimmed(self, rule: Rule, rows: Rows, among: Mask) -> Rule:
        """Without any test that only cuts off a few rows which the search met by chance."""
        for column in list(rule):
            inside = rows.inside(rule) & among
            if len(rule) == 1 or not inside.any():
                break
            cut_off = rows.inside(rule, without=column) & among & ~inside
            cut_off &= ~np.isnan(rows.values[column])
            rate = rows.taken[inside].mean()
            overall, held_out = (
                _at_least((~rows.taken[some]).sum(), some.sum(), 1 - rate)
                for some in (cut_off, cut_off & self.held)
            )
            if overall > BEYOND_DOUBT and held_out > 0.05:
                rule = {other: test for other, test in rule.items() if other != column}
        return rule

    def shows_it_ended(self, rule: Rule, rows: Rows, among: Mask) -> bool:
        """Whether the latest rows clearly have less than half of the earlier rate."""
        inside = rows.inside(rule) & among
        earlier, lately = rows.taken[inside & ~self.latest], rows.taken[inside & self.latest]
        if not (len(earlier) and len(lately)):
            return False
        return _at_least((~lately).sum(), len(lately), 1 - earlier.mean() / 2) < 0.05


def run_length(taken: Mask) -> float:
    """For how many rows the action tends to stay as it is. 1 if each row is a fresh decision."""
    return 1 / (1 - _persistence(taken - taken.mean()))


def _at_least(hits: float, rows: float, rate: float) -> float:
    """The binomial chance of this many hits or more. The counts need not be whole."""
    return float(betainc(hits, rows - hits + 1, rate)) if hits else 1


def _repeats(inside: Mask, taken: Mask) -> float:
    """How many rows count as one, where an action and its conditions both last for many rows."""
    surprise = taken - np.where(inside, taken[inside].mean(), taken[~inside].mean())
    both = _persistence(inside - inside.mean()) * _persistence(surprise)
    return (1 + both) / (1 - both)


def _persistence(series: np.ndarray) -> float:
    spread = float(series @ series)
    return min(max(float(series[1:] @ series[:-1]) / spread, 0), 0.9999) if spread else 0


# The whole job: read a log, search most of its rows, and keep what the rest confirm.

MOST_PATTERNS = 4
FEWEST_ACTIONS = 12
FEWEST_IN_A_RANGE = 10  # a range that takes in fewer badge numbers as good as names their holders


def find(
    header: Sequence[str], rows: Iterable[Sequence[str]], action: str, **choices: Any
) -> Findings:
    """`action` is COLUMN=VALUE. `choices` are those of `read_log`. The result is repeatable."""
    log = read_log(header, rows, action, **choices)
    is_enough = log.taken.sum() >= FEWEST_ACTIONS
    for column in log.columns:
        if is_enough and leaks_the_action(column, log.taken):
            log.left_out[column.heading] = Why.GIVEAWAY
    _put_in_order(log)
    holdout = Holdout.of(log.taken, by_time=log.time is not None)
    # Every column is searched, so that the user can be told of one that matters but is not shown.
    while True:
        log.columns = [column for column in log.columns if column.heading not in log.left_out]
        whole = Rows([column.values for column in log.columns], log.taken)
        rules, ended = _confirmed(log, whole, holdout) if is_enough and log.columns else ([], 0)
        tests = [(log.columns[place], test) for rule in rules for place, test in rule.items()]
        withheld = [column.heading for column, test in tests if _could_say_who(column, test)]
        if not withheld:
            break
        log.left_out |= dict.fromkeys(withheld, Why.NOT_INCLUDED)
    return Findings(
        action=log.action,
        rows=len(log.taken),
        taken=int(log.taken.sum()),
        place=log.place,
        time_column=log.time_column,
        patterns=[_described(rule, log.columns, whole, holdout) for rule in rules],
        ended=ended,
        is_too_rare=not is_enough,
        left_out=[
            LeftOut(column=heading.text or f"column {heading.place + 1}", reason=why)
            for heading, why in sorted(log.left_out.items(), key=lambda pair: pair[0].place)
        ],
    )


def _could_say_who(column: Column, test: Test) -> bool:
    if not isinstance(test, Between):
        return bool(test.places & column.hidden)
    return (
        column.may_be_badges
        and len(np.unique(column.values[test.passes(column.values)])) < FEWEST_IN_A_RANGE
    )


def _put_in_order(log: Log) -> None:
    if log.time is not None and len(np.unique(log.time[~np.isnan(log.time)])) < 2:
        log.time, log.time_column = None, ""
    if log.time is not None:
        order = np.argsort(np.nan_to_num(log.time, nan=-np.inf), kind="stable")
    elif np.count_nonzero(np.diff(log.taken)) <= 2:  # someone sorted it by the action
        order = np.random.default_rng(0).permutation(len(log.taken))
    else:
        return
    log.taken = log.taken[order]
    for place, column in enumerate(log.columns):  # one at a time, so the log is never held twice
        log.columns[place] = replace(column, values=column.values[order])


def _confirmed(log: Log, whole: Rows, holdout: Holdout) -> tuple[list[Rule], int]:
    """The rules that hold, those that explain most first, and how many more have ended."""
    searched = Rows([values[~holdout.held] for values in whole.values], whole.taken[~holdout.held])
    categories = [len(column.labels) for column in log.columns]
    rules = Search(Grid(searched, categories, run_length(whole.taken))).rules()
    rules = [holdout.trimmed(r, whole, whole.clear_of(_besides(rules, r))) for r in rules]
    rules.sort(key=lambda rule: -int((searched.inside(rule) & searched.taken).sum()))
    for rule in rules[::-1]:  # the weakest first, as it may only be hiding a part of another
        if not holdout.confirms(rule, whole, whole.clear_of(_besides(rules, rule))):
            rules = _besides(rules, rule)

    kept = [
        rule
        for rule in rules
        if not holdout.shows_it_ended(rule, whole, whole.clear_of(_besides(rules, rule)))
    ]
    return kept[:MOST_PATTERNS], len(rules) - len(kept)


def _besides(rules: list[Rule], rule: Rule) -> list[Rule]:
    return [other for other in rules if other is not rule]


def _described(rule: Rule, columns: list[Column], whole: Rows, holdout: Holdout) -> Finding:
    inside = whole.inside(rule)
    flat = {columns[p].heading.key: _condition(rule[p], columns[p]) for p in sorted(rule)}
    return Finding(
        conditions=clean_conditions(nested(flat)),
        rows=int(inside.sum()),
        taken=int(whole.taken[inside].sum()),
        held_out_rows=int((inside & holdout.held).sum()),
        held_out_taken=int(whole.taken[inside & holdout.held].sum()),
        chart=[profile(rule, place, columns[place], whole) for place in sorted(rule)],
    )


def _condition(test: Test, column: Column) -> Any:
    if isinstance(test, Between):
        return {**rules.as_range(test), "unit": column.unit or None}
    labels = sorted(column.labels[place] for place in test.places)
    return labels if len(labels) > 1 else labels[0]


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
