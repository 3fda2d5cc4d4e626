"""Holds some rows out of the search, and keeps the rules that those rows confirm."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from fragments.discovery.mining.columns import Mask, persistence
from fragments.discovery.mining.rules import Grid, Rows, Rule
from fragments.discovery.mining.search import Search

MOST_PATTERNS = 4
FEWEST_ACTIONS = 12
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
    run_length: float  # how many rows one decision tends to last for

    @classmethod
    def of(cls, taken: Mask, *, by_time: bool) -> "Holdout":
        # Where an action lasts for many rows, a stretch must be longer than it does.
        count, run = len(taken), 1 / (1 - persistence(taken))
        along = np.arange(count) / count
        stretch = (along * np.clip(count / run / 6, FEWEST_STRETCHES, MOST_STRETCHES)).astype(int)
        if not by_time:
            return cls(
                stretch % 3 == 1, np.zeros(count, dtype=bool), np.zeros(count, dtype=int), run
            )
        latest = along >= 1 - LATEST_SHARE
        return cls(latest | (stretch % 5 == 2), latest, (along * PERIODS).astype(int), run)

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
        return at_least(hits.sum() / repeats, inside.sum() / repeats, expected) < MOST_CHANCE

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
                at_least((~rows.taken[some]).sum(), some.sum(), 1 - rate)
                for some in (cut_off, cut_off & self.held)
            )
            if overall > BEYOND_DOUBT and held_out > 0.05:
                rule = {other: test for other, test in rule.items() if other != column}
        return rule

    def shows_it_ended(self, rule: Rule, rows: Rows, among: Mask) -> bool:
        inside = rows.inside(rule) & among
        return has_ended(rows.taken[inside & ~self.latest], rows.taken[inside & self.latest])


def has_ended(earlier: Mask, lately: Mask) -> bool:
    """Whether the action has clearly fallen to less than half of its earlier rate."""
    if not (len(earlier) and len(lately)):
        return False
    return at_least((~lately).sum(), len(lately), 1 - earlier.mean() / 2) < 0.05


def at_least(hits: float, rows: float, rate: float) -> float:
    """The binomial chance of this many hits or more. The counts need not be whole."""
    return float(betainc(hits, rows - hits + 1, rate)) if hits else 1


def _repeats(inside: Mask, taken: Mask) -> float:
    """How many rows count as one, where an action and its conditions both last for many rows."""
    surprise = taken - np.where(inside, taken[inside].mean(), taken[~inside].mean())
    both = persistence(inside) * persistence(surprise)
    return (1 + both) / (1 - both)


def confirmed(
    whole: Rows, categories: list[int], sides: list[int], holdout: Holdout
) -> tuple[list[Rule], int]:
    """The rules that hold, those that explain most first, and how many more have ended."""
    searched = Rows([values[~holdout.held] for values in whole.values], whole.taken[~holdout.held])
    rules = Search(Grid(searched, categories, sides, holdout.run_length)).rules()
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
