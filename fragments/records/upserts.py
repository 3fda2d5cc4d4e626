"""Adding and updating the plant's records, as another system sends them.

A field that is left out keeps its value, and one that is null or empty is cleared.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from audit.chain.recording import recording
from audit.inputs.texts import Document, Name
from audit.inputs.verbs import Input, Result, verb
from audit.people.actors import Actor
from audit.refusals import InvalidInput
from fragments import memory
from fragments import terms as vocabulary
from fragments.assets import AssetEdits, AssetInput
from fragments.conditions.validation import ConditionsInput
from fragments.models.memory import Store
from fragments.quorum.kinds import Columns, Edit, Kind
from fragments.quorum.procedures import ProcedureEdits
from fragments.quorum.results import ChangeReport
from fragments.quorum.submission import submit
from fragments.records.inputs import EMPTY_CLEARS, Day
from fragments.records.matching import Matcher, Stored, is_same_scope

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
