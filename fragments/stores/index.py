"""Keeps the search index in step with every save and deletion of a procedure, fact or case."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete, post_save

from audit.chain.bulk import saved_together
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
    """It reads only columns, so a migration can pass its own model's instance."""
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
    for store in Store:
        for step in count():
            with writers_queue(IndexedSection._meta.label):
                if not fulltext.engine().purge(store, restart=step == 0):
                    break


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
    """Other writers still wait at that point, so a very large store is left for the sweep."""
    store = Store(instance.store)

    def purge() -> None:
        for step in range(_STEPS_AT_ONCE):
            if not fulltext.engine().purge(store, restart=step == 0):
                break
        scrub_write_ahead_log()

    transaction.on_commit(purge, robust=True)
