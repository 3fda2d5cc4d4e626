"""Decides which stored fact or case a record revises, for files and for REST alike."""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet

from fragments.conditions.matching import Conditions
from fragments.conditions.values import normalise
from fragments.memory import MemoryInput
from fragments.models import MemoryItem
from fragments.models.memory import Store
from fragments.records.register import in_batches

_FEW = 20
# "4711", "WO-17" and "Work order 4711", but not "Shift log", "Line 3" or "Logbook 2026".
_NUMBER = re.compile(r"\S*\d\S*|.*(?<!\d)(?!(19|20)\d\d\b)\d{3}\S*")


class Stored(NamedTuple):
    pk: int
    source: str
    content: str
    context: dict[str, Any]
    revision: str
    date: datetime.date | None


class Matcher:
    """Takes all the records of a file or a request, since a source that they share is no id.

    A record revises the first of these that there is:

    1. For a case whose source is a number, such as a work order's: the only case with it.
    2. The only item with its source and scope, unless that has other words and another date.
    3. An item with its source, scope and words, and either the same date or none to compare.
    """

    def __init__(self, workspace_id: str, store: Store, records: Sequence[MemoryInput]) -> None:
        self._store, self._records = store, records
        self._rows = MemoryItem.objects.filter(workspace=workspace_id, store=store)
        self._keys = [_key_of(record) for record in records]
        self._first: dict[Hashable, int] = {}
        for position, (key, record) in enumerate(zip(self._keys, records, strict=True)):
            self._first.setdefault((key, record.content, record.date), position)
        self.distinct = list(self._first.values())  # the positions of all but the repeats
        self._sent_by_source = Counter(records[position].source for position in self.distinct)
        self._sent_by_key = Counter(self._keys[position] for position in self.distinct)
        self._taken: set[int] = set()  # so that no two records revise one row

    def matches(self, positions: Sequence[int]) -> Iterator[tuple[int, Stored | None]]:
        """For each of these records, the row that it revises or repeats, as stored now."""
        by_source = defaultdict(list)
        for position in positions:
            by_source[self._records[position].source].append(position)
        for sources in in_batches(by_source):
            rows = self._rows.filter(source__in=sources)
            counts = dict(rows.values_list("source").annotate(Count("pk")))
            # Some plants give every case its own source, and others give thousands the same one.
            whole = [name for name, count in counts.items() if count <= _FEW * len(by_source[name])]
            stored = defaultdict(list)
            for row in read_stored(self._rows.filter(source__in=whole)):
                stored[row.source].append(row)
            for source in sources:
                rows_read = stored[source] if source in stored or source not in counts else None
                yield from self._of_source(by_source[source], rows_read)

    def _of_source(
        self, positions: list[int], rows: list[Stored] | None
    ) -> Iterator[tuple[int, Stored | None]]:
        """`rows` are all that have their source, or None if those are too many to read."""
        record = self._records[positions[0]]
        is_only_case = self._store == Store.EPISODIC and self._sent_by_source[record.source] == 1
        if is_only_case and rows and len(rows) == 1 and _is_a_number(record):
            yield positions[0], rows[0]
            return
        sent, stored = defaultdict(list), defaultdict(list)
        for position in positions:
            sent[self._keys[position]].append(position)
        for row in rows or ():
            stored[_key_of(row)].append(row)
        for key, alike in sent.items():
            found, is_all = self._look_up(key, alike) if rows is None else (stored[key], True)
            if is_all and len(found) == self._sent_by_key[key] == 1:
                is_another = _is_another_case(self._records[alike[0]], found[0])
                yield alike[0], None if is_another else found[0]
                continue
            by_words = defaultdict(list)
            for row in found:
                by_words[row.content].append(row)
            for position in alike:
                yield position, self._by_date(position, by_words[self._records[position].content])

    def _look_up(self, key: Hashable, positions: list[int]) -> tuple[list[Stored], bool]:
        """The rows with this key, or else those with the same words, and whether they are all."""
        record = self._records[positions[0]]
        identity = Conditions.of(record.context or {}).identity
        keys = next(MemoryItem.combinations(identity, most=1))
        rows = self._rows.filter(source=record.source, **keys)
        if not (is_all := len(found := read_stored(rows[:_FEW])) < _FEW):
            words = {self._records[position].content for position in positions}
            found = [
                r for some in in_batches(words) for r in read_stored(rows.filter(content__in=some))
            ]
        return [row for row in found if _key_of(row) == key], is_all

    def _by_date(self, position: int, same_words: list[Stored]) -> Stored | None:
        key, date = self._keys[position], self._records[position].date
        for row in same_words:
            if row.date == date:
                return row
        for row in same_words:
            is_free = row.pk not in self._taken and (key, row.content, row.date) not in self._first
            if is_free and None in (row.date, date):
                self._taken.add(row.pk)
                return row
        return None


def is_same_scope(one: dict[str, Any] | None, other: dict[str, Any]) -> bool:
    """However their values are spelt."""
    return one == other or Conditions.of(one or {}).identity == Conditions.of(other).identity


def read_stored(rows: QuerySet[MemoryItem]) -> list[Stored]:
    return list(map(Stored._make, rows.values_list(*Stored._fields)))


def _key_of(item: MemoryInput | Stored) -> Hashable:
    """Text, since a long file's keys are all held at once."""
    identity = Conditions.of(item.context or {}).identity
    return repr([item.source, *sorted((n, sorted(map(str, v))) for n, v in identity.items())])


def _is_a_number(case: MemoryInput) -> bool:
    """A machine's tag has digits too, but as a source it names that machine's log."""
    machines = Conditions.of(case.context or {}).identity.get("equipment_id", ())
    source = f"_{normalise(case.source)}_"
    return bool(_NUMBER.fullmatch(case.source)) and not any(f"_{m}_" in source for m in machines)


def _is_another_case(record: MemoryInput, row: Stored) -> bool:
    """Other words on another day are the next entry from a source such as a shift log."""
    return (
        bool(record.date and row.date not in (None, record.date)) and row.content != record.content
    )
