"""Ranks one store's sections against some words and a situation, at much the same cost at any size.

Up to `POOL` sections in scope are all scored. Of more, a pool is scored: those with the rare words,
the newest with the most of the common words, and those whose scope is nearest the situation.
With a sentence model, those that are closest in meaning are scored too, whatever their words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

from django.db.models import Count, F, Max, QuerySet
from django.db.models.expressions import CombinedExpression

from fragments.stores import fulltext, index, vectors
from fragments.stores.models import IndexedSection, Store
from fragments.stores.scope import Scope

POOL = 1_000
_SHORTLIST = 200
_MOST_TOGETHER = 6  # common words that one search asks for at once

# What each adds to a score, where the best match for the task's words has 1.
_SITUATION = 0.2  # the best match for the situation's words
_SCOPE = 0.2  # a scope that names every identity field, as the situation does
_SIBLING = 0.1  # being in the same item as the best match, as its warnings may be

_CLOSEST = 50  # sections that may match by meaning alone
_RELATED = 0.1  # the least likeness at which one does
# How much words count beside meaning, where the best match has none of the task's words, and all.
_WORDS_AT_LEAST, _WORDS_AT_MOST = 0.1, 0.8


@dataclass(frozen=True)
class Ranking:
    scope: Scope
    store: Store
    task: str

    @property
    def total(self) -> int:
        """How many sections the index has in scope."""
        return self._survey["total"]

    def best_first(self, wanted: int) -> list[int]:
        """At least `wanted` keys if there are so many. Those that bear on nothing come last."""
        rest = self._nearest(wanted) if len(self._pool) < min(wanted, self.total) else {}
        return self._in_order(self._pool) + [key for key in rest if key not in self._pool]

    def matches(self, wanted: int) -> list[int]:
        """Only those that match in words or meaning. The order does not depend on `wanted`."""
        if not self._task_words:
            return list(self._nearest(wanted))
        ranked = self._in_order({key: self._pool[key] for key in self._by_task})
        if len(ranked) >= wanted or self.total <= POOL:
            return ranked
        rest = self._newest(self._task_words, wanted + len(ranked))
        return ranked + [key for key in rest if key not in self._by_task]

    @cached_property
    def scores(self) -> dict[int, float]:
        """For each section in the pool. 0 means that nothing ties it to the task or situation."""
        by_situation, best = self._scored(self._situation_words), dict[int, float]()
        for key, score in self._by_task.items():
            item_id = index.place_of(key)[0]
            best[item_id] = max(score, best.get(item_id, 0))
        return {
            key: self._by_task.get(key, 0)
            + _SIBLING * best.get(index.place_of(key)[0], 0)
            + _SITUATION * by_situation.get(key, 0)
            + _SCOPE * (scoped_by & self._stated) / index.EVERY_BIT
            for key, scoped_by in self._pool.items()
        }

    def _in_order(self, found: dict[int, int]) -> list[int]:
        def precedence(key: int) -> tuple[float, int, int, int]:
            number = index.place_of(key)[1]
            age = number - key if self.store == Store.EPISODIC else key - number
            # A scope that the situation is silent on may well be another machine's.
            return -round(self.scores[key], 9), found[key] & ~self._stated, age, number

        return sorted(found, key=precedence)

    @cached_property
    def _pool(self) -> dict[int, int]:
        if self.total <= POOL:
            return dict(self._in_scope.values_list("id", "scoped_by")) if self.total else {}
        rare, common, room = [], [], float(POOL)
        for word in (*self._rarest(self._task_words), *self._rarest(self._situation_words)):
            if (count := self._shares[word] * self.total) <= room:
                rare.append(word)
                room -= count
            elif word in self._task_words:
                common.append(word)
        found: dict[int, int] = {}
        for together in range(min(len(common), _MOST_TOGETHER), 0, -1):
            found |= self._newest(common[:together], _SHORTLIST, every=True)
            if len(found) >= _SHORTLIST:
                break
        return found | self._newest(rare, POOL) | self._nearest(_SHORTLIST) | self._closest

    @cached_property
    def _by_task(self) -> dict[int, float]:
        """Words and meaning together. A section that awaits its vector goes by words alone."""
        by_words = self._scored(self._task_words)
        if not self._likenesses:
            return by_words
        found = {
            key: by_words.get(key, 0) for key in self._pool.keys() & {*by_words, *self._closest}
        }
        likenesses = self._likenesses.of(found)
        best = max([_RELATED, *likenesses.values()])
        weight = _WORDS_AT_LEAST + (_WORDS_AT_MOST - _WORDS_AT_LEAST) * self._cover(by_words) ** 2
        for key, likeness in likenesses.items():
            found[key] = weight * found[key] + (1 - weight) * max(likeness, 0) / best
        return found

    def _cover(self, by_words: dict[int, float]) -> float:
        """The share of the task's words that the best match holds. A rare word counts for more."""
        if not by_words:
            return 0
        unheard_of = 0.5 / (self.total + 1)
        worth = {word: log(1 + 1 / self._shares.get(word, unheard_of)) for word in self._task_words}
        best = max(by_words, key=by_words.__getitem__)
        held = fulltext.engine().held(self.store, self._task_words, best)
        return sum(worth[word] for word in held) / sum(worth.values())

    @cached_property
    def _closest(self) -> dict[int, int]:
        return self._likenesses.closest(_CLOSEST, _RELATED) if self._likenesses else {}

    @cached_property
    def _likenesses(self) -> vectors.Likenesses | None:
        return vectors.likenesses(self.scope, self.store, self.task) if self._task_words else None

    def _scored(self, some: Sequence[str]) -> dict[int, float]:
        """As shares of the best score, since each database has a scale of its own."""
        if not (self._pool and (known := self._rarest(some))):
            return {}
        shares = {word: self._shares[word] for word in known}
        scores = fulltext.engine().scores(self.store, shares, list(self._pool))
        best = max(scores.values(), default=1)
        return {key: score / best for key, score in scores.items()}

    def _newest(self, some: Sequence[str], limit: int, *, every: bool = False) -> dict[int, int]:
        engine = fulltext.engine()
        return engine.newest(self.scope, self.store, some, limit, every=every) if some else {}

    def _nearest(self, limit: int) -> dict[int, int]:
        """The most specific scope first, and then the newest."""
        by_scope = [self._nearness.desc()] if self._survey["nearest"] else []
        ordered = self._in_scope.order_by(*by_scope, "-id")
        return dict(ordered.values_list("id", "scoped_by")[:limit])

    def _rarest(self, some: Sequence[str]) -> list[str]:
        """In a large store, a word that most sections hold costs the most and tells the least."""
        known = sorted(filter(self._shares.__contains__, some), key=self._shares.__getitem__)
        telling = [word for word in known if self.total <= POOL or self._shares[word] < 0.5]
        return telling or known[:1]

    @cached_property
    def _shares(self) -> dict[str, float]:
        asked = [*self._task_words, *self._situation_words]
        return fulltext.engine().shares(self.scope, self.store, asked) if asked else {}

    @cached_property
    def _task_words(self) -> list[str]:
        return index.query_words(self.task)

    @cached_property
    def _situation_words(self) -> list[str]:
        given = self.scope.situation.given
        values = (value for name in given if name != "risk_class" for value in given[name])
        return [
            word for word in index.query_words(" ".join(values)) if word not in self._task_words
        ]

    @cached_property
    def _survey(self) -> dict[str, int]:
        nearest = {"nearest": Max(self._nearness)} if self._stated else {}
        return {"nearest": 0} | self._in_scope.aggregate(total=Count("*"), **nearest)

    @property
    def _nearness(self) -> CombinedExpression:
        return F("scoped_by").bitand(self._stated)

    @cached_property
    def _stated(self) -> int:
        return index.bits_of(self.scope.stated)

    @cached_property
    def _in_scope(self) -> QuerySet[IndexedSection]:
        fitting = IndexedSection.fitting(self.scope.keys)
        return IndexedSection.objects.filter(
            fitting, workspace=self.scope.workspace_id, store=self.store.value
        )
