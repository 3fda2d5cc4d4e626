"""Keeping and reading the three plain stores: procedures, facts and past cases."""

import datetime
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

from django.db.models import QuerySet
from pydantic import Field

from audit.chain.bulk import Batch
from audit.chain.recording import recording
from audit.doors.arguments import EMPTY_CLEARS, OR_EMPTY, Day, Document, Name
from audit.doors.verbs import Input, Result, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments import events
from fragments.conditions import fields
from fragments.conditions.validation import ConditionsInput
from fragments.models import MemoryItem
from fragments.quorum.kinds import Columns
from fragments.quorum.procedures import ProcedureEdits
from fragments.quorum.submission import Changed, ChangeReport, SavedItems, preview, submit
from fragments.stores.models import Store

AT_ONCE = 500


class MemoryInput(Input):
    """A revision, date, type or procedure's scope is kept if left out, and cleared if empty."""

    source: Name
    content: Document
    context: ConditionsInput | None = None
    revision: Annotated[Name | None, EMPTY_CLEARS] = None
    date: Annotated[Day | None, EMPTY_CLEARS] = None
    work_type: Annotated[Name | None, EMPTY_CLEARS] = None
    replacing: int | None = None

    @property
    def columns(self) -> Columns:
        """Those that were given."""
        given = {"context": self.context or {}, "revision": self.revision or "", "date": self.date}
        given["work_type"] = self.work_type or ""
        said = {name: value for name, value in given.items() if name in self.model_fields_set}
        return {"source": self.source, "content": self.content, **said}


class Memory(Result):
    source: str
    content: str
    context: dict[str, Any]
    revision: str = ""
    date: datetime.date | None = None

    @classmethod
    def of(cls, item: MemoryItem) -> Self:
        return cls(**{name: getattr(item, name) for name in Memory.model_fields})


class RemovedMemory(Memory):
    """It is still there if `waiting` is not empty."""

    waiting: list[ChangeReport] = []


@verb
def save_memory(
    actor: Actor,
    /,
    *,
    store: Store,
    source: Name,
    content: Document,
    context: ConditionsInput | None = None,
    revision: Annotated[Name | None, OR_EMPTY] = None,
    date: Annotated[Day | None, OR_EMPTY] = None,
    replacing: int | None = None,
) -> MemoryItem:
    """Add an item to a store, or revise the one whose primary key is `replacing`.

    The item is returned as it is stored now. Its `waiting` lists a change that awaits the quorum.
    """
    given = {"context": context, "revision": revision, "date": date, "replacing": replacing}
    said = {name: value for name, value in given.items() if value is not None}
    item = MemoryInput.model_validate({"source": source, "content": content, **said})
    saved = save_memories(actor, store=store, items=[item])
    vars(saved[0]).update(waiting=saved.waiting)
    return saved[0]


@verb
def save_memories(
    actor: Actor, /, *, store: Store, items: Annotated[list[MemoryInput], Field(max_length=AT_ONCE)]
) -> SavedItems:
    """The same for several items, under one entry."""
    require_editor(actor)
    for given in items:
        check_context(store, given.context)
        if "work_type" in given.model_fields_set and store != Store.EPISODIC:
            raise InvalidInput("is only for a past case.", field="work_type")
    if store == Store.PROCEDURAL:
        return _save_procedures(actor, items)
    with recording(actor) as record:
        require_editor(actor)
        saved = SavedItems(_revised(actor, store, items))
        distinct = {id(row): row for row in saved}.values()
        Batch(MemoryItem, distinct).save(record, events.MEMORY_SAVED, store=store.value)
    return saved.after(Changed(changed=len(saved), waiting=[]))


def needing_quorum(actor: Actor, procedures: list[MemoryInput]) -> list[ChangeReport]:
    """The changes that saving these would have wait. A report's key is a stored or new source."""
    return preview(actor, *_procedure_edits(actor, procedures))


def check_context(store: Store, context: dict[str, Any] | None) -> None:
    if fault := fault_in_scope(context, str(store.label)):
        raise InvalidInput(fault, field="context")


def fault_in_scope(context: dict[str, Any] | None, noun: str = "record") -> str | None:
    other = set(context or ()) - set(fields.IDENTITY)
    return f"has {min(other)}; a {noun} takes only identity fields." if other else None


def _revised(actor: Actor, store: Store, items: list[MemoryInput]) -> Iterator[MemoryItem]:
    """The rows as they are to be saved."""
    stored = _items(actor, store).in_bulk([given.replacing for given in items if given.replacing])
    for given in items:
        item = stored.get(given.replacing) or _replaced(actor, store, given)
        item = item or MemoryItem(workspace=actor.workspace, store=store)
        vars(item).update(given.columns, context=given.context or {})
        yield item


def _save_procedures(actor: Actor, items: list[MemoryInput]) -> SavedItems:
    kind, wanted = _procedure_edits(actor, items)
    outcome = submit(actor, kind, wanted)
    held = {key for report in outcome.waiting for key in report.keys}
    sources = [key if key in held else columns["source"] for key, columns in wanted.items()]
    rows = {row.source: row for row in _items(actor, Store.PROCEDURAL).filter(source__in=sources)}
    unsaved = {"workspace": actor.workspace, "store": Store.PROCEDURAL}
    return SavedItems(
        rows.get(source) or MemoryItem(**unsaved, **given.columns)
        for source, given in zip(sources, items, strict=True)
    ).after(outcome)


def _procedure_edits(
    actor: Actor, items: Iterable[MemoryInput]
) -> tuple[ProcedureEdits, dict[str, Columns]]:
    wanted, new = dict[str, Columns](), set[str]()
    for given in items:
        replaced = _replaced(actor, Store.PROCEDURAL, given)
        if (key := replaced.source if replaced else given.source) in wanted:
            raise Conflict(f"{quoted(key)} is given twice; give it once.", field="source")
        wanted[key] = given.columns
        if not replaced:
            new.add(key)
    return ProcedureEdits(actor.workspace.pk, must_be_new=new), wanted


def _replaced(actor: Actor, store: Store, given: MemoryInput) -> MemoryItem | None:
    item = _find(actor, given.replacing) if given.replacing else None
    if item and item.store != store:
        raise InvalidInput(f"must stay {item.store}; add a new item instead.", field="store")
    return item


@verb
def remove_memory(actor: Actor, /, *, item_id: int) -> RemovedMemory:
    """Take a procedure, fact or case out of its store, or have that wait for the quorum."""
    with recording(actor) as record:
        if not actor.is_operator:
            actor.require(Role.REVIEWER)
        removed = RemovedMemory.of(item := _find(actor, item_id))
        if item.store == Store.PROCEDURAL:
            kind = ProcedureEdits(actor.workspace.pk)
            removed.waiting = submit(actor, kind, {item.source: None}).waiting
        else:
            item.delete()
            record.event(events.MEMORY_REMOVED, store=item.store)
    return removed


@verb
def list_store(actor: Actor, /, *, store: Store) -> list[Memory]:
    """The procedures, the facts or the past cases."""
    actor.require(*READERS)
    return [Memory.of(item) for item in _items(actor, store).order_by("pk")]


def require_editor(actor: Actor) -> None:
    if not actor.is_operator:
        actor.require(Role.REVIEWER, Role.RECORDS)


def _items(actor: Actor, store: Store) -> QuerySet[MemoryItem]:
    return MemoryItem.objects.filter(workspace=actor.workspace, store=store)


def _find(actor: Actor, item_id: int) -> MemoryItem:
    for item in MemoryItem.objects.filter(workspace=actor.workspace, pk=item_id):
        return item
    raise NotFound(f"There is no item {item_id} in {actor.workspace.pk}.")
