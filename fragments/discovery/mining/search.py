"""Finds a few short rules. A pruned tree proposes them, and each is then fitted by itself.

A tree's leaves are not yet what a person would say. Two habits share the tree's first split, so
one of them comes out in pieces, each with tests that belong to the other. So every leaf is fitted
again on the rows that the other rules leave, where a test stays only if it earns its place.
"""

from collections.abc import Iterator
from itertools import combinations
from math import log

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from fragments.discovery.mining.columns import Mask
from fragments.discovery.mining.rules import (
    FEWEST_ROWS,
    MOST_VALUES,
    Between,
    Grid,
    OneOf,
    Rows,
    Rule,
    Test,
    gain,
    joined,
    rounded,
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
                    fitted = self._fit(fitted, among) or fitted
                    done.append(rounded(fitted, self.rows, among, self.grid.sides))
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
            if side := self.grid.sides[column]:
                is_open_ended = stop == size - 1 if side > 0 else first == 0
                first, stop = first[is_open_ended], stop[is_open_ended]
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


# Rough first rules, for the search to fit: the leaves of a pruned tree, or a pair of halves.

TREE_SAMPLE = 15_000  # rows with the action, and as many without


def leaves(grid: Grid, among: Mask, most_labels: int) -> Iterator[Rule]:
    """The leaves in which the action is commoner than elsewhere, those with most of it first."""
    random, taken = np.random.default_rng(0), grid.rows.taken
    sides = [np.flatnonzero(among & side) for side in (taken, ~taken)]
    if min(map(len, sides)) < FEWEST_ROWS:
        return
    chosen = np.concatenate([random.permutation(side)[:TREE_SAMPLE] for side in sides])
    acted = taken[chosen]
    ranks = [_ranks(grid, column, chosen) for column in range(len(grid.categories))]
    table = np.column_stack(
        [rank[bins[chosen]] for rank, bins in zip(ranks, grid.bins, strict=True)]
    )
    table[:, np.array(grid.categories) > most_labels] = 0
    tree = (
        DecisionTreeClassifier(
            criterion="entropy",
            max_leaf_nodes=24,
            min_samples_leaf=FEWEST_ROWS,
            ccp_alpha=grid.price / log(2) / len(chosen),
            random_state=0,
        )
        .fit(table, acted)
        .tree_
    )

    def below(node: int, spans: dict[int, Between]) -> Iterator[tuple[float, Rule]]:
        if tree.children_left[node] < 0:
            if (rate := tree.value[node, 0, 1]) > acted.mean() and spans:
                rule = {c: _test(grid, c, ranks[c], span) for c, span in spans.items()}
                yield (rate - acted.mean()) * tree.n_node_samples[node], rule
            return
        column, cut = int(tree.feature[node]), tree.threshold[node]
        span = spans.get(column, Between())
        yield from below(tree.children_left[node], spans | {column: Between(span.low, cut)})
        yield from below(tree.children_right[node], spans | {column: Between(cut, span.high)})

    yield from (rule for _, rule in sorted(below(0, {}), key=lambda leaf: -leaf[0])[:8])


def corners(grid: Grid, among: Mask) -> list[Rule]:
    """The best rule that takes one half of each of two columns, if it is any good."""
    rows = np.flatnonzero(among)[:: 1 + int(among.sum()) // TREE_SAMPLE]
    halves: list[Rule] = [
        {column: test}
        for column, edges in enumerate(grid.edges)
        if len(edges) and not grid.categories[column]
        for test in (Between(high=np.median(edges)), Between(low=np.median(edges)))
    ]
    if not (len(rows) and halves):
        return []
    taken = grid.rows.taken[rows]
    sample = Rows([values[rows] for values in grid.rows.values], taken)
    inside = np.array([sample.inside(half) for half in halves], dtype=np.float32)
    hits, counts = ((inside * weight) @ inside.T for weight in (taken, 1))
    gains = gain(hits.astype(float), counts.astype(float), taken.sum(), len(rows))
    one, other = np.unravel_index(gains.argmax(), gains.shape)
    return [halves[one] | halves[other]] if gains.max() > grid.price else []


def _ranks(grid: Grid, column: int, chosen: np.ndarray) -> np.ndarray:
    """What the tree sees for each bin. Categories go in the order of their rates."""
    size = len(grid.edges[column]) + 2
    ranks = np.arange(size, dtype=np.float32)
    if grid.categories[column]:
        bins, acted = grid.bins[column][chosen], grid.rows.taken[chosen]
        hits, rows = np.bincount(bins, acted, size), np.bincount(bins, minlength=size)
        ranks[np.argsort((hits + 10 * acted.mean()) / (rows + 10))] = np.arange(size)
    ranks[0] = np.nan
    return ranks


def _test(grid: Grid, column: int, ranks: np.ndarray, span: Between) -> Test:
    places = np.flatnonzero(span.passes(ranks[1:]))
    if grid.categories[column] or not len(places):
        return OneOf(frozenset(places.tolist()))
    return grid.between(column, places[0], places[-1] + 1)
