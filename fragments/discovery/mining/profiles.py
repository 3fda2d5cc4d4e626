"""The figures of a pattern's chart: how the rate changes along each of its columns."""

from itertools import pairwise
from math import floor, inf, isfinite, log10

import numpy as np

from fragments.discovery.mining.columns import Column
from fragments.discovery.mining.log import Mask
from fragments.discovery.mining.numerals import Numbers
from fragments.discovery.mining.rounding import as_range
from fragments.discovery.mining.rules import Between, OneOf, Rows, Rule
from fragments.discovery.results import Bar, Profile

BARS = 6
FEWEST_ROWS = 5  # a rate of fewer means nothing, and could point to one job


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
        if group.sum() >= FEWEST_ROWS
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
