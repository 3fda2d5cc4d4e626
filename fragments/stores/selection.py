"""Chooses what a task is given from the three stores, and pages through a search."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, zip_longest
from typing import Annotated

from django.db.models import QuerySet
from pydantic import Field

from audit.db import prepared
from audit.refusals import Conflict, InvalidInput, NotFound
from fragments.stores import index, passages
from fragments.stores.models import ProcedureLink, Store
from fragments.stores.passages import Passage, Reader
from fragments.stores.ranking import Ranking
from fragments.stores.scope import Scope

# Chooses what a task is given from the three stores.
#
# Making a `Selection` does the searching, and needs no lock. Once the gate has answered, `link_to`
# reads the procedures that the served fragments link to, and `within` fills the room that is left.

# Of the room, while every store has more to offer. What one leaves, the others take.
_SHARES = {Store.PROCEDURAL: 0.6, Store.SEMANTIC: 0.15, Store.EPISODIC: 0.25}
_LINKED_SHARE = 0.5


class UnboundedSelection:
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
        self._most, self.max_chars = passages.most_passages(max_chars), max_chars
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


# One page of a search of the stores, or of a single item.

ItemId = Annotated[int, Field(ge=1, le=2**32)]
Start = Annotated[int, Field(ge=0, le=10**6)]

_FRAME = 400  # characters, for all of a reply but its passages


def _first_part_first(newest_first: list[int]) -> Iterator[int]:
    """The newest key of an item is its last part, and the list may end before its first."""
    last: dict[int, int] = {}
    for key in newest_first:
        item_id, number = index.place_of(key)
        yield key - 2 * number + last.setdefault(item_id, number)


class Page:
    def __init__(self, scope: Scope, start: int, max_chars: int) -> None:
        self.reader, self._start, self._max_chars = Reader(scope), start, max_chars
        self.passages: list[Passage] = []
        self.next_start: int | None = None

    def of_item(self, item_id: int) -> "Page":
        parts = self.reader.parts_of([item_id])
        if self.reader.altered:
            raise Conflict(
                f"Item {item_id} differs from the record, so it is not given; tell a reviewer."
            )
        if not parts:
            raise NotFound(f"There is no item {item_id} here; search with query.")
        return self._filled(parts[self._start :], has_more=False)

    def of_search(self, query: str, only: Store | None) -> "Page":
        """The stores take turns, since their scores do not compare."""
        stores = [only] if only else list(Store)
        end = self._start + passages.most_passages(self._max_chars)
        ranked = [Ranking(self.reader.scope, store, query).matches(end + 1) for store in stores]
        if not index.query_words(query):
            ranked = [list(_first_part_first(keys)) for keys in ranked]
        keys = [key for key in chain(*zip_longest(*ranked)) if key is not None]
        return self._filled(self.reader.at(keys[self._start : end]), has_more=len(keys) > end)

    def _filled(self, passages: Iterable[Passage | None], *, has_more: bool) -> "Page":
        room, place = self._max_chars - _FRAME, self._start
        for passage in passages:
            if passage and (room := room - passage.size) < 0:
                if not self.passages:
                    needed = (
                        f"is too small for the next part; give {passage.size + _FRAME} or more."
                    )
                    raise InvalidInput(needed, field="max_chars")
                has_more = True
                break
            self.passages += [passage] if passage else []
            place += 1
        self.next_start = place if has_more else None
        return self
