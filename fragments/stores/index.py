"""Keeps the search index in step with every save and deletion of a procedure, fact or case."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from django.db import connection
from django.db.models.signals import post_delete, post_save

from audit.chain.bulk import saved_together
from audit.chain.due import give_way
from audit.chain.governed import once_on_commit
from audit.db.upkeep import scrub_write_ahead_log, writers_queue
from fragments.conditions import fields
from fragments.models.memory import Case, Fact, IndexedSection, MemoryItem, Procedure, Store
from fragments.stores import fulltext, sections, words

EVERY_BIT = 2 ** len(fields.IDENTITY) - 1
_ITEMS = 2**32
_STEPS_AT_ONCE = 16  # enough for about 50,000 cases


def connect() -> None:
    saved_together.connect(_index, sender=MemoryItem)
    for model in (MemoryItem, Procedure, Fact, Case):
        post_save.connect(_saved, sender=model)
        post_delete.connect(_purge_on_commit, sender=model)


def key_of(item: MemoryItem, number: int) -> int:
    """A case's date, then the item's id, then the section's number from 0.

    FTS5 can stop early only in the order of its keys, so that order has to be "newest".
    """
    day = item.date.toordinal() if item.date and item.store == Store.EPISODIC else 0
    return (day * _ITEMS + item.pk) * sections.MOST + number


def place_of(key: int) -> tuple[int, int]:
    """The item's id and the section's number."""
    return key // sections.MOST % _ITEMS, key % sections.MOST


def bits_of(names: Iterable[str]) -> int:
    """The more selective an identity field, the higher its bit."""
    return sum(1 << bit for bit, name in enumerate(reversed(fields.IDENTITY)) if name in names)


def rows_for(item: MemoryItem) -> list[dict[str, Any]]:
    alike = {name: getattr(item, name) for name in ("workspace_id", "store", *fields.IDENTITY)}
    return [
        {
            **alike,
            "id": key_of(item, number),
            "item_id": item.pk,
            "scoped_by": bits_of(item.context),
            "heading": words.indexed(f"{item.source} {section.heading}"),
            "body": words.indexed(section.text),
        }
        for number, section in enumerate(sections.split(item.content))
    ]


def finish_purging() -> None:
    """Drops every removed, erased or revised word from the files, and lets writers by meanwhile."""
    fts = fulltext.Fts5()
    for store in filter(fts.awaits_purge, _stores_in_fts5()):
        steps, is_done = fts.purge(store), False
        while not is_done:
            with writers_queue(IndexedSection._meta.label):
                is_done = not list(islice(steps, 1))
            give_way()


def rebuild() -> None:
    """Mends a damaged index. Writers wait while each store is indexed."""
    for store in _stores_in_fts5():
        with writers_queue(IndexedSection._meta.label):
            fulltext.Fts5().rebuild(store)


def _stores_in_fts5() -> list[Store]:
    """PostgreSQL looks after its own index: its vacuum drops words, as it does any erased row."""
    return list(Store) if connection.vendor == "sqlite" else []


def _saved(instance: MemoryItem, created: bool, raw: bool, **_: Any) -> None:
    if raw:  # loaddata brings the index's rows too
        return
    if not created:
        instance = MemoryItem.objects.get(pk=instance.pk)  # the save may have been of some fields
        if not (instance.content and instance.source):  # only `erase` leaves either blank
            _purge_on_commit(instance)
    _index([instance], [] if created else [instance])


def _index(rows: list[MemoryItem], revised: list[MemoryItem], **_: Any) -> None:
    IndexedSection.objects.filter(item__in=revised).delete()
    IndexedSection.objects.bulk_create(
        IndexedSection(**section) for item in rows for section in rows_for(item)
    )


def _purge_on_commit(instance: MemoryItem, **_: Any) -> None:
    once_on_commit(instance.workspace_id, _start_purging)


def _start_purging() -> None:
    """Other writers still wait at this point, so a very large store is left for the sweep."""
    for store in _stores_in_fts5():
        list(islice(fulltext.Fts5().purge(store), _STEPS_AT_ONCE))
    scrub_write_ahead_log()
