"""Rough first rules, for the search to fit: the leaves of a pruned tree, or a pair of halves."""

from collections.abc import Iterator
from math import log

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from fragments.discovery.mining.grid import FEWEST_ROWS, Grid
from fragments.discovery.mining.log import Mask
from fragments.discovery.mining.rules import Between, OneOf, Rows, Rule, Test, gain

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
