"""Reads what an agent is given. The index only points: every word comes from the governed item,
once that has been checked against the chain.
"""

import datetime
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import groupby, islice
from typing import Any

from django.db.models import QuerySet
from pydantic import Field

from audit.chain import integrity
from audit.chain.models import Chain, Change, Entry, key_of
from audit.db import prepared
from audit.doors.verbs import Result
from fragments.stores import index
from fragments.stores.models import MemoryItem, Store
from fragments.stores.outline import Outline
from fragments.stores.scope import Scope

_READ_TOGETHER = 32
_CHECKED_TOGETHER = 512


class Excerpt(Result):
    source: str
    content: str
    context: dict[str, Any]
    item_id: int | None = Field(None, description="For read_memory.")
    revision: str | None = None
    date: datetime.date | None = None
    section: str | None = Field(None, description="The headings that this part is under.")
    part: int | None = Field(None, description="Given where this is one part of a longer item.")
    parts: int | None = None
    page: str | None = Field(None, description="Of the original PDF, as 3 or 3-4.")
    read_first: list[str] | None = Field(None, description="Warnings from earlier parts.")
    note: str | None = None


def size_of(value: Any) -> int:
    """In characters of JSON, with the spaces that some clients add."""
    return len(json.dumps(value, ensure_ascii=False))


@dataclass(frozen=True)
class Passage:
    store: Store
    item_id: int
    version: int  # the entry that last recorded the item
    excerpt: Excerpt
    key: int = 0  # in the index

    @cached_property
    def size(self) -> int:
        return size_of(self.excerpt.as_json()) + len(", ")


class Reader:
    """Remembers what it has read, so that it can say whether any of that has changed since."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.altered: set[int] = set()  # items that differ from the chain, and were not given
        self._items: dict[int, tuple[MemoryItem, int] | None] = {}
        self._outlines: dict[int, Outline] = {}
        ((self._began,),) = _chain_length(scope.workspace_id)

    @property
    def warning(self) -> str | None:
        if not self.altered:
            return None
        return (
            f"Procedures, facts or cases that differ from the record are left out "
            f"({len(self.altered)}, such as item {min(self.altered)}); tell a reviewer."
        )

    def holds_for(self, scope: Scope) -> bool:
        """Whether all that was read is still so. To be asked under the workspace's lock."""
        if scope != self.scope:
            return False
        changed, label = (
            _changed(self.scope.workspace_id, self._began),
            MemoryItem._meta.label_lower,
        )
        return not any(model == label and int(row) in self._items for model, row in changed)

    def whole(self, store: Store) -> list[Passage]:
        """Every item in scope, uncut and in the order in which they were added."""
        items = _fitting(self.scope.workspace_id, store.value, self.scope.keys)
        for start in range(0, len(items), _CHECKED_TOGETHER):
            self._check(items[start : start + _CHECKED_TOGETHER])
        return [
            Passage(store, pk, found[1], _excerpt(found[0]))
            for pk in sorted(item.pk for item in items)
            if (found := self._items[pk])
        ]

    def at(self, keys: Sequence[int]) -> Iterator[Passage | None]:
        """One for each key, or None where the key leads to nothing that may be given."""
        for start in range(0, len(keys), _READ_TOGETHER):
            some = keys[start : start + _READ_TOGETHER]
            self._fetch(index.place_of(key)[0] for key in some)
            for key in some:
                passage = self._passage(*index.place_of(key))
                yield passage if passage and passage.key == key else None

    def parts_of(self, item_ids: Sequence[int]) -> list[Passage]:
        self._fetch(item_ids)
        places = ((pk, number) for pk in item_ids for number in range(len(self._outline(pk).parts)))
        return [passage for place in places if (passage := self._passage(*place))]

    def _fetch(self, item_ids: Iterable[int]) -> None:
        if unread := sorted(set(item_ids).difference(self._items)):
            self._items |= dict.fromkeys(unread)
            found = _items(unread)
            self._check([item for item in found if item.workspace_id == self.scope.workspace_id])

    def _check(self, items: list[MemoryItem]) -> None:
        changes = integrity.last_changes(map(key_of, items))
        for item in items:
            self._items[item.pk], change = None, changes.get(key_of(item))
            # A save from outside a verb is on the chain too, so its version can be named.
            if not change or integrity.fault(item, change._replace(out_of_band=False)):
                self.altered.add(item.pk)
            elif item.content and self.scope.admits(item):
                if change.version == 1:  # which did not record these two
                    item.revision, item.date = "", None
                self._items[item.pk] = item, change.seq

    def _outline(self, item_id: int) -> Outline:
        if item_id not in self._outlines:
            found = self._items[item_id]
            self._outlines[item_id] = Outline(found[0].content if found else "")
        return self._outlines[item_id]

    def _passage(self, item_id: int, number: int) -> Passage | None:
        found, outline = self._items[item_id], self._outline(item_id)
        if found is None or number >= len(outline.parts):
            return None
        (item, version), text = found, outline.parts[number].text
        excerpt = _excerpt(item, content=text, item_id=item_id, **outline.place_of(number))
        return Passage(Store(item.store), item_id, version, excerpt, index.key_of(item, number))


def _excerpt(item: MemoryItem, **more: Any) -> Excerpt:
    whole = {name: getattr(item, name) for name in ("source", "content", "context", "date")}
    return Excerpt(revision=item.revision or None, **whole | more)


@prepared.select
def _chain_length(workspace_id: str) -> QuerySet:
    return Chain.objects.filter(workspace_id=workspace_id).values_list("length")


@prepared.select
def _changed(workspace_id: str, since: int) -> QuerySet:
    recent = Change.objects.filter(workspace_id=workspace_id, seq__gte=since)
    return recent.values_list("model", "row")


@prepared.select
def _items(item_ids: list[int]) -> QuerySet[MemoryItem]:
    return MemoryItem.objects.filter(pk__in=item_ids)


@prepared.select
def _fitting(workspace_id: str, store: str, keys: dict[str, list[int]]) -> QuerySet[MemoryItem]:
    return MemoryItem.objects.filter(MemoryItem.fitting(keys), workspace=workspace_id, store=store)


# What a chain entry says of the items that an agent was given: a few hundred bytes, at any size.
#
# Each store has a list such as "3:1-4,9 7 20-24": parts 1 to 4 and 9 of item 3, and all of items 7
# and 20 to 24. Each item's version is the last that the chain recorded up to entry `as_of`.

LONGEST_RECEIPT = (
    900  # characters in all lists; the entry is stored twice, and a retrieval may take 4 KB
)
_EXPLAINED = 120  # items of each store


def most_passages(max_chars: int) -> int:
    """A reply of the default size holds no more than its entry can list."""
    return max(120, max_chars // 200)


def receipt_of(given: Sequence[Passage]) -> dict[str, Any] | None:
    """If the lists are too long together, the longest give way to their counts and digests."""
    if not given:
        return None
    stores = {store.value: [one for one in given if one.store == store] for store in Store}
    lists = {name: _listed(some) for name, some in stores.items() if some}
    receipt: dict[str, Any] = {"as_of": max(one.version for one in given)}
    room = LONGEST_RECEIPT
    for name, listed in sorted(lists.items(), key=lambda pair: len(pair[1])):
        room -= len(listed)
        summed = {"count": len(stores[name]), "sha256": sha256(listed.encode()).hexdigest()}
        receipt[name] = listed if room >= 0 else summed
    return receipt


def receipt_in_words(entry: Entry) -> Iterator[str]:
    """Each item that an entry lists, with the entry that recorded the version given."""
    receipt = entry.facts.get("given", {})
    for store in (store for store in Store if isinstance(receipt.get(store.value), str)):
        spans = (token.partition(":")[0].split("-") for token in receipt[store.value].split())
        every = (pk for span in spans for pk in range(int(span[0]), int(span[-1]) + 1))
        ids = list(islice(every, _EXPLAINED))
        changes = Change.objects.filter(
            model=MemoryItem._meta.label_lower, row__in=map(str, ids), seq__lte=receipt["as_of"]
        )
        versions = dict(changes.order_by("seq").values_list("row", "seq"))
        names = dict(MemoryItem.objects.filter(pk__in=ids).values_list("pk", "source"))
        for pk in ids:
            name, version = names.get(pk, "since removed"), versions.get(str(pk))
            yield f"The {store.label} {pk} ({name}) was given as entry {version} recorded it."


def _listed(passages: list[Passage]) -> str:
    parts = defaultdict(list)
    for one in passages:
        parts[one.item_id].append(one.excerpt.part or 1)
    whole = {one.item_id for one in passages if len(parts[one.item_id]) == (one.excerpt.parts or 1)}
    partial = (f"{pk}:{','.join(_runs(parts[pk]))}" for pk in sorted(parts.keys() - whole))
    return " ".join([*partial, *_runs(whole)])


def _runs(numbers: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)
