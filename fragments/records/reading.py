"""Reading the plant's records in pages. Each comes in the shape in which it can be sent back."""

import datetime
from typing import Annotated, Any, TypeVar

from django.db.models import QuerySet
from pydantic import Field

from audit.doors.arguments import Day, Name, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from fragments.conditions.vocabulary import normalise
from fragments.models import Asset, MemoryItem, Term
from fragments.models.vocabulary import Criticality
from fragments.records import register
from fragments.stores.models import Store

Record = TypeVar("Record", bound=Result)
Source = Annotated[Name | None, Field(description="Only those with this source.")]


class StoredAsset(Result):
    equipment_id: str
    equipment_family: str | None
    line: str | None
    area: str | None
    site: str | None
    description: str | None
    criticality: str | None
    parent: str | None


class StoredTerm(Result):
    term: str
    field: str | None
    aliases: list[str]
    parents: list[str]


class StoredItem(Result):
    source: str
    content: str
    context: dict[str, Any]
    revision: str | None
    date: datetime.date | None


class StoredCase(StoredItem):
    work_type: str | None


@verb
def read_assets(
    actor: Actor,
    /,
    *,
    equipment_id: Name | None = None,
    parent: Annotated[Name | None, Field(description="Only the parts of this asset.")] = None,
    criticality: Criticality | None = None,
    offset: Offset = 0,
    limit: PageSize | None = None,
) -> list[StoredAsset]:
    """The asset register, by id."""
    _require_reader(actor)
    rows: QuerySet[Asset] = Asset.objects.filter(workspace=actor.workspace)
    if parent:
        rows = register.parts_of(actor.workspace.pk, parent)
    if equipment_id:
        rows = rows.filter(key=normalise(equipment_id))
    if criticality:
        rows = rows.filter(criticality=criticality)
    return _page(StoredAsset, rows.order_by("key"), offset, limit)


@verb
def read_terms(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize | None = None
) -> list[StoredTerm]:
    """The vocabulary, by field and term."""
    _require_reader(actor)
    rows = Term.objects.filter(workspace=actor.workspace).order_by("field", "key")
    return _page(StoredTerm, rows, offset, limit)


@verb
def read_procedures(
    actor: Actor, /, *, source: Source = None, offset: Offset = 0, limit: PageSize | None = None
) -> list[StoredItem]:
    """The procedures that are in force, in the order in which they were added."""
    return _page(StoredItem, _items(actor, Store.PROCEDURAL, source), offset, limit)


@verb
def read_facts(
    actor: Actor, /, *, source: Source = None, offset: Offset = 0, limit: PageSize | None = None
) -> list[StoredItem]:
    """The facts, in the order in which they were added."""
    return _page(StoredItem, _items(actor, Store.SEMANTIC, source), offset, limit)


@verb
def read_cases(
    actor: Actor,
    /,
    *,
    source: Source = None,
    since: Annotated[Day | None, Field(description="Only those dated this day or later.")] = None,
    offset: Offset = 0,
    limit: PageSize | None = None,
) -> list[StoredCase]:
    """The past cases, in the order in which they were added."""
    rows = _items(actor, Store.EPISODIC, source)
    return _page(StoredCase, rows.filter(date__gte=since) if since else rows, offset, limit)


def _require_reader(actor: Actor) -> None:
    actor.require(*READERS, Role.RECORDS)


def _items(actor: Actor, store: Store, source: str | None) -> QuerySet[MemoryItem]:
    _require_reader(actor)
    rows = MemoryItem.objects.filter(workspace=actor.workspace, store=store).order_by("pk")
    return rows.filter(source=source) if source else rows


def _page(shape: type[Record], rows: QuerySet, offset: int, limit: int | None) -> list[Record]:
    return [
        shape.model_validate({name: None if value == "" else value for name, value in row.items()})
        for row in rows.values(*shape.model_fields)[page(offset, limit)]
    ]
