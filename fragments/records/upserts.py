"""Adding and updating the plant's records, as another system sends them.

A field that is left out keeps its value, and one that is null or empty is cleared.
"""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from django.db.models import Count, QuerySet
from pydantic import Field, field_validator

from audit.chain.recording import recording
from audit.doors.arguments import EMPTY_CLEARS, Day, Document, Name
from audit.doors.verbs import Input, Result, verb
from audit.people.actors import Actor
from audit.refusals import InvalidInput
from fragments import memory
from fragments import terms as vocabulary
from fragments.assets import AssetEdits, AssetInput
from fragments.conditions.matching import Conditions
from fragments.conditions.validation import ConditionsInput
from fragments.conditions.vocabulary import normalise
from fragments.memory import MemoryInput
from fragments.models import MemoryItem
from fragments.quorum.kinds import Columns, Edit, Kind
from fragments.quorum.procedures import ProcedureEdits
from fragments.quorum.submission import ChangeReport, submit
from fragments.records.register import in_batches
from fragments.stores.models import Store

# Decides which stored fact or case a record revises, for files and for REST alike.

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
    work_type: str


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


# The verbs.

AT_ONCE = 200  # few enough that a retrieval never waits long for the workspace's lock
_ITEMS_UNDER_ONE_LOCK = 50

Status = Literal["created", "updated", "unchanged", "waiting"]


class ItemInput(Input):
    source: Name
    content: Document
    context: ConditionsInput | None = None
    revision: Annotated[Name | None, EMPTY_CLEARS] = None
    date: Annotated[Day | None, EMPTY_CLEARS] = None

    @field_validator("context")
    @classmethod
    def _only_identity(cls, context: dict[str, Any] | None) -> dict[str, Any] | None:
        if fault := memory.fault_in_scope(context):
            raise ValueError(fault)
        return context

    @property
    def to_save(self) -> memory.MemoryInput:
        return memory.MemoryInput.model_construct(self.model_fields_set.copy(), **dict(self))


class CaseInput(ItemInput):
    work_type: Annotated[Name | None, EMPTY_CLEARS] = None

    @field_validator("context", mode="before")
    @classmethod
    def _no_gaps(cls, context: Any) -> Any:
        """A script that copies an empty column would make a case about every machine."""
        if isinstance(context, dict) and context.get("equipment_id", "") is None:
            raise ValueError("has null for equipment_id; give one, or leave the field out.")
        return context


class RecordOutcome(Result):
    status: Status
    was: dict[str, Any] = Field(default={}, description="The values that it replaces.")
    change_id: str | None = Field(default=None, description="The change in which it waits.")


class Upserted(Result):
    """It says nothing of what a change would widen, since its caller may read no fragment."""

    created: int
    updated: int
    unchanged: int
    waiting: int
    records: list[RecordOutcome] = Field(description="One for each record, in the order sent.")
    notes: list[str] = Field(description="What each waiting change still needs.")

    @classmethod
    def of(cls, records: list[RecordOutcome], waiting: Iterable[ChangeReport] = ()) -> "Upserted":
        counts = Counter(record.status for record in records)
        return cls(
            created=counts["created"],
            updated=counts["updated"],
            unchanged=counts["unchanged"],
            waiting=counts["waiting"],
            records=records,
            notes=[report.note for report in waiting],
        )


Items = Annotated[list[ItemInput], Field(max_length=AT_ONCE)]


@verb
def upsert_assets(
    actor: Actor, /, *, assets: Annotated[list[AssetInput], Field(max_length=AT_ONCE)]
) -> Upserted:
    """Add or update assets, by id. What would widen guidance waits for a quorum of reviewers."""
    sent = [(one.key, _given(one, one.columns)) for one in assets]
    return _submit(actor, AssetEdits(actor.workspace.pk), "assets", sent)


@verb
def upsert_terms(
    actor: Actor, /, *, terms: Annotated[list[vocabulary.TermInput], Field(max_length=AT_ONCE)]
) -> Upserted:
    """Add or update terms. What would widen guidance waits for a quorum of reviewers."""
    kind = vocabulary.TermEdits(actor.workspace.pk)
    kind.admit(actor)
    stored = kind.stored([vocabulary.key_of(one.definition) for one in terms])
    sent = [
        (key, _given(one, columns) if key in stored else columns)
        for one in terms
        for key, columns in vocabulary.wanted([one]).items()
        if columns
    ]
    return _submit(actor, kind, "terms", sent)


@verb
def upsert_procedures(actor: Actor, /, *, procedures: Items) -> Upserted:
    """Add or revise procedures, by source. Other words under one revision wait for the quorum."""
    sent = [(one.source, one.to_save.columns) for one in procedures]
    return _submit(actor, ProcedureEdits(actor.workspace.pk), "procedures", sent)


@verb
def upsert_facts(actor: Actor, /, *, facts: Items) -> Upserted:
    """Add facts. One revises another where each is the only one with its source and context."""
    return _upsert_items(actor, Store.SEMANTIC, [one.to_save for one in facts])


@verb
def upsert_cases(
    actor: Actor, /, *, cases: Annotated[list[CaseInput], Field(max_length=AT_ONCE)]
) -> Upserted:
    """Add cases. One whose source is a number, such as a work order's, revises the case with it."""
    return _upsert_items(actor, Store.EPISODIC, [one.to_save for one in cases])


def _given(record: Input, columns: Columns) -> Columns:
    return {name: value for name, value in columns.items() if name in record.model_fields_set}


def _submit(actor: Actor, kind: Kind, argument: str, sent: list[tuple[str, Columns]]) -> Upserted:
    kind.admit(actor)
    repeats = _repeats(argument, sent)
    edits = {edit.key: edit for edit in kind.edits(dict(sent))}
    waiting = submit(actor, kind, dict(sent)).waiting if edits else []
    held = {key: report.change_id for report in waiting for key in report.keys}
    outcomes = [
        _outcome(None if position in repeats else edits.get(key), held.get(key))
        for position, (key, _columns) in enumerate(sent)
    ]
    return Upserted.of(outcomes, waiting)


def _repeats(argument: str, sent: list[tuple[str, Columns]]) -> set[int]:
    """The same record twice is harmless. Two different records for one thing are not."""
    first: dict[str, int] = {}
    for position, (key, columns) in enumerate(sent):
        if sent[earlier := first.setdefault(key, position)] != (key, columns):
            raise InvalidInput(
                f"is the same thing as {argument}.{earlier}, but says something else; send one.",
                field=f"{argument}.{position}",
            )
    return set(range(len(sent))).difference(first.values())


def _outcome(edit: Edit | None, change_id: str | None = None) -> RecordOutcome:
    if edit is None or edit.before == edit.after:
        return RecordOutcome(status="unchanged")
    before, after = edit.before or {}, edit.after or {}
    was = {name: value for name, value in before.items() if value != after[name]}
    status: Status = "waiting" if change_id else "updated" if before else "created"
    return RecordOutcome(status=status, was=was, change_id=change_id)


def _upsert_items(actor: Actor, store: Store, items: list[memory.MemoryInput]) -> Upserted:
    memory.require_editor(actor)
    matcher, outcomes = Matcher(actor.workspace.pk, store, items), [_outcome(None)] * len(items)
    for start in range(0, len(matcher.distinct), _ITEMS_UNDER_ONE_LOCK):
        some, to_save = matcher.distinct[start : start + _ITEMS_UNDER_ONE_LOCK], []
        # Matched under the lock, or a request that is retried while it runs would add them twice.
        with recording(actor):
            for position, row in sorted(matcher.matches(some)):
                given = items[position]
                if row:
                    is_left_out = "context" not in given.model_fields_set
                    if is_left_out or is_same_scope(given.context, row.context):
                        given.context = row.context
                    given.replacing = row.pk
                edit = Edit(given.source, row and _columns_of(row, given), given.columns)
                outcomes[position] = _outcome(edit)
                if edit.before != edit.after:
                    to_save.append(given)
            if to_save:
                memory.save_memories(actor, store=store, items=to_save)
    return Upserted.of(outcomes)


def _columns_of(row: Stored, given: memory.MemoryInput) -> Columns:
    return {name: getattr(row, name) for name in given.columns}
