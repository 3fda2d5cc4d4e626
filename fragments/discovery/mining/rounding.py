"""Moves a rule's bounds to the roundest numbers that fit the log about as well as any."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from math import ceil, floor, inf, isfinite, log10, nextafter

import numpy as np

from fragments.discovery.mining.log import Mask
from fragments.discovery.mining.numerals import Numbers
from fragments.discovery.mining.rules import Between, Rows, Rule, gain

# How much worse than the best a round bound may fit. The log cannot tell such bounds apart.
SLACK, SHARE = 2.0, 0.002


def rounded(rule: Rule, rows: Rows, among: Mask) -> Rule:
    rule = dict(rule)
    totals = int((rows.taken & among).sum()), int(among.sum())
    for _ in range(2):  # a bound can be placed better once the others are
        for column, test in rule.items():
            for end in ("low", "high"):
                if isinstance(test, Between) and isfinite(getattr(test, end)):
                    opened = replace(test, **{end: -inf if end == "low" else inf})
                    chosen = rows.inside(rule | {column: opened}) & among
                    cut = _round_cut(rows.values[column][chosen], rows.taken[chosen], end, totals)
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


def _round_cut(values: Numbers, taken: Mask, end: str, totals: tuple[int, int]) -> float | None:
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return None
    # Place n stands for a cut between the n-th distinct value and the next.
    hits, rows = np.bincount(places, taken).cumsum(), np.bincount(places).cumsum()
    if end == "low":
        hits, rows = hits[-1] - hits, rows[-1] - rows
    fits = gain(hits, rows, *totals)[:-1]
    least = fits.max() - max(SLACK, SHARE * fits.max())
    good = np.flatnonzero(fits >= least)
    for numbers in _round_numbers(distinct[good[0]], distinct[good[-1] + 1]):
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
