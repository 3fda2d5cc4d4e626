"""Finds the faults that recur on each machine, from the words of its own work orders.

No part or symptom is known beforehand. A fault is a word whose orders are also alike as a whole,
as those with "tooth" are.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median, mode
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from fragments.lookup.name_index import stem
from fragments.stores import embeddings

FEWEST_OCCASIONS = 3
ONE_REPAIR = 7  # days
MOST_ON_A_MACHINE = 5
LEAST_LIKENESS = 0.2
MOST_EMBEDDED = 1_000

_WORD = re.compile(r"(?<![\w'\u2019])[^\W\d_]{3,}(?![\w'\u2019])")
# Among many orders such words fail by themselves, but a few orders cannot show that.
_ANY_JOB = "replace repair change check fit fix found new left right"
_STOP_WORDS = {*map(stem, _ANY_JOB.split())} | ENGLISH_STOP_WORDS
_PLANNED_TYPE = re.compile(r"(?i)p?pm$|plann|prevent|schedul|routine|inspect")


@dataclass(frozen=True, eq=False)
class Order:
    machine: str
    source: str
    day: date | None
    text: str
    work_type: str = ""

    @cached_property
    def words(self) -> dict[str, str]:
        """By stem, as they are written."""
        found = (one for one in _WORD.findall(self.text) if one.lower() not in _STOP_WORDS)
        return {key: one for one in found if (key := stem(one.lower())) not in _STOP_WORDS}


@dataclass(frozen=True)
class Fault:
    key: str  # the stem of its main word
    name: str
    orders: list[Order]  # the most typical first
    days: int  # on which there was such an order


def recurring(orders: Sequence[Order], names: Iterable[str] = ()) -> Iterator[Fault]:
    """The orders come newest first. `names` are those of people, and are never faults."""
    orders = unplanned(orders)
    counts = Counter(key for order in orders for key in order.words)
    allowed = _without_names(orders, names)
    for order in orders:
        for key in order.words.keys() - allowed:
            del order.words[key]
    # A word that is used once says nothing of which orders are alike. The empty one is in none.
    keys = ["", *sorted(key for key in allowed if counts[key] > 1)]
    orders = [order for order in orders if order.words]
    rows = defaultdict(list)
    for row, order in enumerate(orders):
        rows[order.machine].append(row)
    if not (busy := [some for some in rows.values() if len(some) >= FEWEST_OCCASIONS]):
        return
    vectorizer = TfidfVectorizer(analyzer=lambda order: [*order.words], vocabulary=keys)
    weights = vectorizer.fit_transform(orders)
    model = embeddings.loaded()
    embedded = set(sorted(row for some in busy for row in some)[:MOST_EMBEDDED])
    for some in busy:
        own, newest = [orders[row] for row in some], [row for row in some if row in embedded]
        meanings = np.zeros((0, 0))
        if model and newest:
            vectors = np.array([_vector(model, orders[row].text) for row in newest])
            meanings = embeddings.likeness(vectors @ vectors.T, model.about)
        groups = _groups(weights[some], keys, meanings)
        found = (_fault(key, [own[n] for n in group]) for key, group in groups)
        yield from sorted(filter(None, found), key=lambda one: -one.days)[:MOST_ON_A_MACHINE]


def _groups(weights: Any, keys: list[str], meanings: Any) -> Iterator[tuple[str, Any]]:
    """One machine's orders in groups, each with the word that they share, if there is one.

    `meanings` has the likeness of each pair among the first orders, where a model is installed.
    """
    is_free, known = np.ones(weights.shape[0], dtype=bool), len(meanings)
    used = np.flatnonzero(weights.getnnz(axis=0) >= FEWEST_OCCASIONS)
    by_word = weights[:, used].T.tocsr()
    has = by_word.sign()
    for _ in range(3 * MOST_ON_A_MACHINE):
        if (counts := has @ is_free).max(initial=0) < FEWEST_OCCASIONS:
            break
        pairs, free = (counts * (counts - 1)).clip(1), has.multiply(is_free).tocsr()
        sums, own = free @ weights, free.multiply(by_word)
        # The mean cosine between two of a word's orders, and the part of it that is the word's.
        alike = (sums.power(2).sum(axis=1).A1 - counts) / pairs
        itself = (own.sum(axis=1).A1 ** 2 - own.power(2).sum(axis=1).A1) / pairs
        # "Fault" goes with any word, but "grease" keeps the same company, and so it comes first.
        scores = counts * (alike - itself / 2)
        scores *= (counts >= FEWEST_OCCASIONS) * (alike >= LEAST_LIKENESS)
        if not scores.any():
            break
        inside = has[best := scores.argmax()].toarray()[0] * is_free > 0
        if inside[:known].any():  # "teeth" joins "tooth"
            is_near = meanings[inside[:known]].mean(axis=0) >= embeddings.ALIKE
            inside[:known] |= is_near & is_free[:known]
        is_free &= ~inside
        group = np.flatnonzero(inside)
        typical = (weights[group] @ sums[best].T).toarray()[:, 0]
        yield keys[used[best]], group[np.argsort(-typical, kind="stable")]
    near, is_free = meanings >= embeddings.ALIKE, is_free[:known]
    while (counts := (near & is_free).sum(axis=1) * is_free).max(initial=0) >= FEWEST_OCCASIONS:
        group = np.flatnonzero(near[best := counts.argmax()] & is_free)
        is_free[group] = False
        yield "", group[np.argsort(-meanings[best, group], kind="stable")]


@lru_cache(maxsize=2 * MOST_EMBEDDED)
def _vector(model: embeddings.Model, text: str) -> Any:
    return model.embed(text)


def _fault(key: str, orders: list[Order]) -> Fault | None:
    """Orders within a few days of the first are one repair. One with no date stands alone."""
    days, undated = {one.day for one in orders if one.day}, sum(not one.day for one in orders)
    firsts: list[date] = []
    for day in sorted(days):
        if not firsts or (day - firsts[-1]).days > ONE_REPAIR:
            firsts.append(day)
    # Orders in different words could keep a rhythm by chance, so it takes more of them.
    if len(firsts) + undated < FEWEST_OCCASIONS or _is_regular(orders, fewest=6):
        return None
    words = orders[0].words  # which name the orders that share only their meaning
    name = _name(key, orders) if key else " ".join([*words.values()][:3]).lower()
    return Fault(key or min(words), name, orders, len(days) + undated)


def _name(key: str, orders: list[Order]) -> str:
    """The longest phrase with the key, of up to three words, that half of its orders have."""
    written = defaultdict(list)
    for order in orders:
        every = tuple(order.words)
        for keys in {every[at : at + size] for size in (1, 2, 3) for at in range(len(every))}:
            if (
                key in keys
                and (phrase := " ".join(map(order.words.__getitem__, keys))) in order.text
            ):
                written[keys].append(phrase.lower())
    usual = [keys for keys, some in written.items() if 2 * len(some) >= len(written[key,])]
    return mode(written[max(usual, key=lambda keys: (len(keys), len(written[keys]), keys))])


def _without_names(orders: Sequence[Order], names: Iterable[str]) -> set[str]:
    """A word that only ever has a capital, and never starts an order, is taken for a name."""
    words = {
        key
        for order in orders
        for key, word in order.words.items()
        if not word.istitle() or order.text.startswith(word)
    }
    return words - {stem(word.lower()) for name in names for word in _WORD.findall(name)}


def unplanned(orders: Sequence[Order]) -> list[Order]:
    """Planned work says so in its type, or has the same words at a regular interval.

    A code such as PM02 differs by plant, so it is planned if most of its orders are regular.
    """
    series = defaultdict(list)
    for order in orders:
        series[order.machine, frozenset(order.words)].append(order)
    regular = {order for some in series.values() if _is_regular(some, fewest=4) for order in some}
    every, timed = (Counter(one.work_type for one in some) for some in (orders, regular))
    planned = {one for one in every if _PLANNED_TYPE.match(one)}
    if len(every) > 1:  # a type that every order has tells nothing
        planned |= {one for one in every if one and timed[one] >= 2 / 3 * every[one]}
    return [one for one in orders if one not in regular and one.work_type not in planned]


def _is_regular(orders: Collection[Order], fewest: int) -> bool:
    days = sorted({order.day for order in orders if order.day})
    if len(days) < fewest:
        return False
    gaps = [(later - day).days for day, later in pairwise(days)]
    usual = median(gaps)
    return sum(abs(gap - usual) <= usual / 5 for gap in gaps) >= 0.75 * len(gaps)
