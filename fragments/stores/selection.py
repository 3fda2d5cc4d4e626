"""Chooses what a task is given from the three stores.

Making a `Selection` does the searching, and needs no lock. Once the gate has answered, `link_to`
reads the procedures that the served fragments link to, and `within` fills the room that is left.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from django.db.models import QuerySet

from audit.db import prepared
from fragments.models.memory import ProcedureLink, Store
from fragments.stores import receipt
from fragments.stores.passages import Passage, Reader
from fragments.stores.ranking import Ranking
from fragments.stores.scope import Scope

# Of the room, while every store has more to offer. What one leaves, the others take.
_SHARES = {Store.PROCEDURAL: 0.6, Store.SEMANTIC: 0.15, Store.EPISODIC: 0.25}
_LINKED_SHARE = 0.5


class Everything:
    """With no bound: every item in scope, whole."""

    max_chars = None

    def __init__(self, scope: Scope) -> None:
        self.reader = Reader(scope)
        self._in_order = [passage for store in Store for passage in self.reader.whole(store)]
        self.passages = self._in_order
        self.totals = Counter(passage.store for passage in self.passages)

    def link_to(self, fragment_ids: list[int]) -> None:
        linked = set(_linked_to(fragment_ids))
        self.passages = sorted(self._in_order, key=lambda passage: passage.item_id not in linked)


class Selection:
    def __init__(self, scope: Scope, task: str, max_chars: int) -> None:
        self.reader = Reader(scope)
        self.totals: Counter[Store] = Counter()  # of sections in scope
        self._most, self.max_chars = receipt.most_passages(max_chars), max_chars
        self._linked: list[Passage] = []
        self._scores: dict[int, float] = {}
        self._offers = {store: list(self._best(Ranking(scope, store, task))) for store in Store}

    def link_to(self, fragment_ids: list[int]) -> None:
        self._linked = self.reader.parts_of(_linked_to(fragment_ids))

    def within(self, room: int) -> list[Passage]:
        """An item's parts stand together and in order, at the place of its best part."""
        chosen: dict[int, Passage] = {}
        for passage in self._by_claim(room):
            if passage.size <= room and passage.key not in chosen and len(chosen) < self._most:
                chosen[passage.key] = passage
                room -= passage.size
        places = dict.fromkeys(one.item_id for one in (*self._linked, *chosen.values()))
        order = {item_id: place for place, item_id in enumerate(places)}
        return sorted(chosen.values(), key=lambda one: (order[one.item_id], one.key))

    def _best(self, ranking: Ranking) -> Iterator[Passage]:
        """Enough to fill the whole reply, in case the other stores have nothing."""
        keys, room, wanted = ranking.best_first(self._most), self.max_chars, self._most
        self._scores |= ranking.scores
        self.totals[ranking.store] = ranking.total
        for passage in self.reader.at(keys):
            if passage is None or passage.store != ranking.store:
                self.totals[ranking.store] -= 1
            elif passage.size <= self.max_chars:
                yield passage
                room, wanted = room - passage.size, wanted - 1
                if room <= 0 or not wanted:
                    return

    def _by_claim(self, room: int) -> list[Passage]:
        """Linked procedures, then whatever bears on the task or situation, then the rest."""
        turns: Counter[int] = Counter()
        claims: list[tuple[int, float, Passage]] = []
        by_turns = []  # so that each linked procedure's best part comes before any second best
        for passage in sorted(self._linked, key=lambda one: -self._scores.get(one.key, 0)):
            turns[passage.item_id] += 1
            by_turns.append((turns[passage.item_id], passage))
        ordered = [passage for _, passage in sorted(by_turns, key=lambda pair: pair[0])]
        for before, passage in _with_sizes_before(ordered):
            claims.append((0 if before <= room * _LINKED_SHARE else 2, before, passage))
        for store, offers in self._offers.items():
            for before, passage in _with_sizes_before(offers):
                tier = 1 if self._scores.get(passage.key) else 3
                claims.append((tier, before / _SHARES[store], passage))
        return [passage for *_, passage in sorted(claims, key=lambda claim: claim[:2])]


def _with_sizes_before(passages: Sequence[Passage]) -> Iterator[tuple[int, Passage]]:
    return zip(accumulate((one.size for one in passages), initial=0), passages, strict=False)


def _linked_to(fragment_ids: list[int]) -> list[int]:
    """In the order of the fragments, which is that of their precedence."""
    links = sorted(_links(fragment_ids), key=lambda link: (fragment_ids.index(link[0]), link[1]))
    return list(dict.fromkeys(procedure_id for _, procedure_id in links))


@prepared.select
def _links(fragment_ids: list[int]) -> QuerySet:
    links = ProcedureLink.objects.filter(fragment__pk__in=fragment_ids)
    return links.values_list("fragment", "procedure")
