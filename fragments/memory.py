"""Keeping and reading the three plain stores: procedures, facts and past cases."""

import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import Field

from audit.chain.recording import recording
from audit.inputs.texts import Document, Name
from audit.inputs.verbs import Input, Result, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments import events
from fragments.conditions import fields
from fragments.conditions.validation import ConditionsInput
from fragments.lifecycle import signals
from fragments.models import Fragment, MemoryItem
from fragments.models.memory import Store


class MemoryInput(Input):
    source: Name
    content: Document
    context: ConditionsInput | None = None
    revision: Name | None = None
    date: datetime.date | None = None
    replacing: int | None = None


class Memory(Result):
    source: str
    content: str
    context: dict[str, Any]


@verb
def save_memory(
    actor: Actor,
    /,
    *,
    store: Store,
    source: Name,
    content: Document,
    context: ConditionsInput | None = None,
    replacing: int | None = None,
) -> MemoryItem:
    """Add an item to a store, or revise the one whose primary key is `replacing`."""
    given = MemoryInput(source=source, content=content, context=context, replacing=replacing)
    return save_memories(actor, store=store, items=[given])[0]


@verb
def save_memories(
    actor: Actor, /, *, store: Store, items: Annotated[list[MemoryInput], Field(max_length=500)]
) -> list[MemoryItem]:
    """The same for several items, under one entry."""
    with recording(actor) as record:
        require_keeper(actor)
        saved = [_save(actor, store, given) for given in items]
        record.event(events.MEMORY_SAVED, store=store.value)
        for item, before in saved:
            if store == Store.PROCEDURAL and before and before.split() != item.content.split():
                signals.linked_changed.send(
                    MemoryItem,
                    record=record,
                    fragments=Fragment.objects.filter(procedure_links__procedure=item),
                    what=item.source,
                    before=before,
                    after=item.content,
                )
    return [item for item, _before in saved]


def check_context(store: Store, context: dict[str, Any] | None) -> None:
    if other := set(context or ()) - set(fields.IDENTITY):
        raise InvalidInput(
            f"has {min(other)}; a {store.label} takes only identity fields.",
            field="context",
        )


def _save(actor: Actor, store: Store, given: MemoryInput) -> tuple[MemoryItem, str]:
    """Returns the item, and what its content was."""
    check_context(store, given.context)
    item = (
        _find(actor, given.replacing) if given.replacing else MemoryItem(workspace=actor.workspace)
    )
    if item.pk and item.store != store:
        raise InvalidInput(f"must stay {item.store}; add a new item instead.", field="store")
    if store == Store.PROCEDURAL and _items(actor, store).filter(source=given.source).exclude(
        pk=item.pk
    ):
        raise Conflict(
            f"{quoted(given.source)} is a procedure already; revise that one.", field="source"
        )
    before = item.content
    item.store, item.source, item.content = store, given.source, given.content
    item.context, item.revision, item.date = given.context or {}, given.revision or "", given.date
    item.save()
    return item, before


@verb
def remove_memory(actor: Actor, /, *, item_id: int) -> Memory:
    """Take a procedure, fact or case out of its store."""
    with recording(actor) as record:
        require_keeper(actor)
        item = _find(actor, item_id)
        if link := item.links.first():
            raise Conflict(f"{link.fragment.ref} links to this procedure; unlink it first.")
        item.delete()
        record.event(events.MEMORY_REMOVED, store=item.store)
    return _memory(item)


@verb
def list_store(actor: Actor, /, *, store: Store) -> list[Memory]:
    """The procedures, the facts or the past cases."""
    actor.require(*READERS)
    return [_memory(item) for item in _items(actor, store).order_by("pk")]


def require_keeper(actor: Actor) -> None:
    if not actor.is_operator:
        actor.require(Role.REVIEWER)


def _items(actor: Actor, store: Store) -> QuerySet[MemoryItem]:
    return MemoryItem.objects.filter(workspace=actor.workspace, store=store)


def _find(actor: Actor, item_id: int) -> MemoryItem:
    for item in MemoryItem.objects.filter(workspace=actor.workspace, pk=item_id):
        return item
    raise NotFound(f"There is no item {item_id} in {actor.workspace.pk}.")


def _memory(item: MemoryItem) -> Memory:
    return Memory(source=item.source, content=item.content, context=item.context)
