"""Finds a few short rules. A pruned tree proposes them, and each is then fitted by itself.

A tree's leaves are not yet what a person would say. Two habits share the tree's first split, so
one of them comes out in pieces, each with tests that belong to the other. So every leaf is fitted
again on the rows that the other rules leave, where a test stays only if it earns its place.
"""

from itertools import combinations
from math import log

import numpy as np

from fragments.discovery.mining.grid import FEWEST_ROWS, Grid
from fragments.discovery.mining.log import Mask
from fragments.discovery.mining.proposals import corners, leaves
from fragments.discovery.mining.rounding import rounded
from fragments.discovery.mining.rules import (
    MOST_VALUES,
    OneOf,
    Rule,
    Test,
    gain,
    joined,
)

MOST_TESTS = 4
ROUNDS = 3
FEW_LABELS = 8  # a tree can split a category with more in so many ways that chance misleads it


class Search:
    def __init__(self, grid: Grid) -> None:
        self.grid, self.rows = grid, grid.rows
        self.categories, self.price = grid.categories, grid.price

    def rules(self) -> list[Rule]:
        found: list[Rule] = []
        for _ in range(ROUNDS):
            among, count = self.rows.clear_of(found), len(found)
            found = self._fit_together([*found, *leaves(self.grid, among, FEW_LABELS)])
            if len(found) <= count and max(self.categories) > FEW_LABELS:
                found = self._fit_together(
                    [*found, *leaves(self.grid, among, max(self.categories))]
                )
            if len(found) <= count:
                # No first split shows a gain in a narrow band, which the empty rule grows to find,
                # or between two habits that mirror each other.
                found = self._fit_together([*found, *corners(self.grid, among), {}])
            if len(found) <= count:
                break
        return found

    def _fit_together(self, rules: list[Rule]) -> list[Rule]:
        for _ in range(3):
            rules = self._without_faint(rules)
            done: list[Rule] = []
            for place, rule in enumerate(rules):
                among = self.rows.clear_of([*done, *rules[place + 1 :]])
                if fitted := self._fit(rule, among):
                    # Where two rules overlap, each would otherwise leave the rows to the other.
                    among |= self.rows.inside(fitted)
                    done.append(rounded(self._fit(fitted, among) or fitted, self.rows, among))
            if (done := self._with_halves_joined(done)) == rules:
                break
            rules = done
        return self._without_faint(rules)

    def _without_faint(self, rules: list[Rule]) -> list[Rule]:
        """Beside a strong rule, a faint one is nearly always chance, or its blurred edge."""
        taken, everywhere = self.rows.taken, np.ones_like(self.rows.taken)
        insides = [self.rows.inside(rule) for rule in rules]
        strongest = max(insides, key=lambda inside: self._won(inside, everywhere), default=taken)
        least = taken[strongest].mean() / 3 if strongest.any() else 0
        return [
            rule
            for rule, inside in zip(rules, insides, strict=True)
            for own in [taken[inside if inside is strongest else inside & ~strongest]]
            if not rule or own.sum() > least * len(own)
        ]

    def _with_halves_joined(self, rules: list[Rule]) -> list[Rule]:
        """Neither half of a habit gains by growing into the other, so they are tried as one."""
        for one, other in combinations(rules, 2):
            rest = [rule for rule in rules if rule is not one and rule is not other]
            among, both = self.rows.clear_of(rest), joined(one, other)
            first = self.rows.inside(one)
            apart = self._won(first, among) + self._won(self.rows.inside(other), among & ~first)
            if both and self._won(self.rows.inside(both), among) > apart - self.price:
                return self._with_halves_joined([both, *rest])
        return rules

    def _won(self, inside: Mask, among: Mask) -> float:
        taken = self.rows.taken & among
        counted = (taken & inside, among & inside, taken, among)
        return float(gain(*(int(np.count_nonzero(rows)) for rows in counted)))

    def _fit(self, rule: Rule, among: Mask) -> Rule:
        """Change, add or drop one test at a time while that helps. Empty if nothing is left."""
        taken = self.rows.taken
        totals = int((taken & among).sum()), int(among.sum())

        def won(rule: Rule) -> float:
            return self._won(self.rows.inside(rule), among)

        if rule and won(rule) < self.price:
            return {}
        # In a long log even a trifle is significant, so a test must also matter.
        price = max(self.price, won(rule) / 100)
        rule = dict(rule)
        for _ in range(3 * MOST_TESTS):
            before = dict(rule)
            for column in reversed(before):
                rows = np.flatnonzero(self.rows.inside(rule, without=column) & among)
                if test := self._best(column, rows, totals, price)[1]:
                    rule[column] = test
                else:
                    del rule[column]
            if rule == before:
                rows = np.flatnonzero(self.rows.inside(rule) & among)
                others = (c for c in range(len(self.categories)) if c not in rule)
                offers = [(*self._best(column, rows, totals, price), column) for column in others]
                _, test, column = max(offers, key=lambda offer: offer[0], default=(0, None, 0))
                if test is None or len(rule) >= MOST_TESTS:
                    break
                rule[column] = test
        while len(rule) > MOST_TESTS:
            del rule[max(rule, key=lambda gone: won({c: t for c, t in rule.items() if c != gone}))]
        return rule if won(rule) > self.price * len(rule) else {}

    def _best(
        self, column: int, rows: np.ndarray, totals: tuple[int, int], price: float
    ) -> tuple[float, Test | None]:
        """The best test of a column on these rows, and by how much it beats having none."""
        size, bins = len(self.grid.edges[column]) + 2, self.grid.bins[column][rows]
        hits = np.bincount(bins, self.rows.taken[rows], size)
        counts = np.bincount(bins, minlength=size)
        # Rows with the cell missing say nothing for or against the test.
        totals = totals[0] - hits[0], totals[1] - counts[0]
        hits, counts = hits[1:], counts[1:]
        if labels := self.categories[column]:
            overall = hits.sum() / max(counts.sum(), 1)
            order = np.argsort(-(hits + overall) / (counts + 1), kind="stable")
            order = order[counts[order] > 0][:MOST_VALUES]
            inside, listed = (hits[order].cumsum(), counts[order].cumsum()), np.arange(len(order))
            cost = price + np.minimum(listed, labels - listed - 2).clip(0) * log(labels)
        else:
            first, stop = np.triu_indices(size, 1)
            sums = [np.concatenate([[0], each.cumsum()]) for each in (hits, counts)]
            inside = (sums[0][stop] - sums[0][first], sums[1][stop] - sums[1][first])
            cost = price * ((first > 0).astype(int) + (stop < size - 1))
        worth = gain(*inside, *totals) - cost - gain(hits.sum(), counts.sum(), *totals)
        worth[inside[1] < FEWEST_ROWS] = 0
        if worth.max(initial=0) <= 1e-6:
            return 0, None
        best = int(worth.argmax())
        if labels:
            return worth[best], OneOf(frozenset(order[: best + 1].tolist()))
        return worth[best], self.grid.between(column, first[best], stop[best])
