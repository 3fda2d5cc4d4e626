"""Each section's vector: made in the background, deleted with it, and searched in memory."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from threading import Lock
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from audit.chain.recording import hold_chain
from audit.db.locks import Held, locked
from audit.db.upkeep import writers_queue
from audit.doors.verbs import Result
from fragments.conditions import fields
from fragments.stores import embeddings, index
from fragments.stores.embeddings import Installed, Model, Vectors
from fragments.stores.models import IndexedSection, MemoryItem, SectionVector, Store
from fragments.stores.scope import Scope

_AT_ONCE = 100  # sections that are stored under one hold of the workspace's lock
_WORDS_A_PIECE = 120  # about what a small model was trained to read
_SCALE = 127  # each number is stored in one byte


class Status(Result):
    model: str | None
    works: bool
    sections: int
    waiting: int  # for their vectors


def status() -> Status:
    about, sections = embeddings.installed(), IndexedSection.objects.count()
    return Status(
        model=about.name if about else None,
        works=embeddings.loaded() is not None,
        sections=sections,
        waiting=_waiting(about).count() if about else sections,
    )


def has_work() -> bool:
    about = embeddings.installed()
    return about is not None and _waiting(about).exists()


def make_waiting(progress: Callable[[int, int], None] = lambda *_: None) -> None:
    """Procedures and facts go before cases. It leaves the work to any process that has begun it."""
    if not (has_work() and (model := embeddings.loaded())):
        return
    with suppress(Held), locked(settings.METIS_HOME / "embedding.lock", patience=0):
        in_order = _waiting(model.about).order_by("-store", "workspace", "-id")
        waiting = list(in_order.values_list("workspace", "id"))
        for start in range(0, len(waiting), _AT_ONCE):
            for workspace_id, some in groupby(waiting[start : start + _AT_ONCE], lambda w: w[0]):
                _make(model, workspace_id, [key for _, key in some])
            if embeddings.installed() != model.about:
                return
            progress(min(start + _AT_ONCE, len(waiting)), len(waiting))


def forget_other_models() -> None:
    """Only a command does this, or hosts with different models would undo each other's work."""
    about = embeddings.installed()
    with writers_queue(SectionVector._meta.label):
        SectionVector.objects.exclude(model=about.digest if about else "").delete()


def _waiting(about: Installed) -> QuerySet[IndexedSection]:
    made = SectionVector.objects.filter(section=OuterRef("pk"), model=about.digest)
    return IndexedSection.objects.filter(~Exists(made))


def _make(model: Model, workspace_id: str, keys: list[int]) -> None:
    """Works first, and then stores the vectors of the items that are still as they were read."""
    items = _items_of(keys)
    sections = {pk: index.split_sections(content) for pk, (_, _, content) in items.items()}
    made = {}
    for key in keys:
        pk, number = index.place_of(key)
        if pk in items:
            store, source, _ = items[pk]
            # A case's source is only a number, and would make equal cases rank unequally.
            title = "" if store == Store.EPISODIC else source
            made[key] = _vector(model, title, sections[pk][number : number + 1])
    with hold_chain(workspace_id, actor=None):
        if embeddings.installed() != model.about:
            return
        same = [pk for pk, now in _items_of(keys).items() if now == items.get(pk)]
        left = _waiting(model.about).filter(pk__in=made, item__in=same)
        alike = {"workspace_id": workspace_id, "model": model.about.digest}
        SectionVector.objects.bulk_create(
            SectionVector(section_id=key, store=store, vector=made[key], **alike)
            for key, store in left.values_list("id", "store")
        )


def _items_of(keys: Iterable[int]) -> dict[int, tuple[str, str, str]]:
    items = MemoryItem.objects.filter(pk__in={index.place_of(key)[0] for key in keys})
    return {row[0]: row[1:] for row in items.values_list("pk", "store", "source", "content")}


def _vector(model: Model, title: str, found: list[index.Section]) -> bytes:
    """The mean of its pieces, since a model reads only the start of a long text."""
    import numpy as np

    heading, text = found[0] if found else ("", "")  # an item that SQL has cut short has none
    words = [word for word in re.findall(r"\S{1,20}", text) if any(map(str.isalnum, word))]
    pieces = np.array_split(np.array(words), ceil(len(words) / _WORDS_A_PIECE) or 1)
    lead = f"{title} {heading}: " if title or heading else ""
    total = np.sum([model.embed(lead + " ".join(piece)) for piece in pieces], axis=0)
    return bytes(np.round(_SCALE * total / np.linalg.norm(total)).astype(np.int8))


# Reading every vector for each search would take too long, so each process keeps them in memory.


@dataclass(frozen=True)
class Likenesses:
    """How like a text each section in scope is. One that awaits its vector is not here."""

    rows: Vectors
    values: Vectors

    def closest(self, most: int, least: float) -> dict[int, int]:
        """Their keys and `scoped_by`. Of equals, the newest is taken."""
        import numpy as np

        near = np.flatnonzero(self.values >= least)
        keys, scoped_by = self.rows["key"][near], self.rows["scoped_by"][near]
        best = np.lexsort((-keys, -self.values[near]))[:most]
        return dict(zip(keys[best].tolist(), scoped_by[best].tolist(), strict=True))

    def of(self, keys: Iterable[int]) -> dict[int, float]:
        import numpy as np

        found = np.isin(self.rows["key"], list(keys))
        return dict(zip(self.rows["key"][found].tolist(), self.values[found].tolist(), strict=True))


def likenesses(scope: Scope, store: Store, text: str) -> Likenesses | None:
    """None if there is no model, or it has made no vector in this store."""
    if not (model := embeddings.loaded()):
        _in_memory.clear()
        return None
    import numpy as np

    with _reading:
        rows, matrix = _brought_up_to_date(model, scope.workspace_id, store)
    if not len(rows):
        return None
    fits = np.ones(len(rows), dtype=bool)
    for name, keys in scope.keys.items():
        fits &= np.isin(rows[name], keys)
    cosines = np.einsum("ij,j->i", matrix, model.recall(text))[fits] / _SCALE
    return Likenesses(rows[["key", "scoped_by"]][fits], embeddings.likeness(cosines, model.about))


_COLUMNS = {"id": "id", "key": "section"} | {
    name: f"section__{name}" for name in ("scoped_by", *fields.IDENTITY)
}
_in_memory: dict[tuple[str, Store], tuple[Model, Vectors, Vectors]] = {}
_reading = Lock()


def _brought_up_to_date(model: Model, workspace_id: str, store: Store) -> tuple[Vectors, Vectors]:
    """A vector never changes, and a workspace's ids only rise, so a count shows any deletion."""
    import numpy as np

    shape: Any = [(name, np.int64) for name in _COLUMNS]
    kept_for, rows, matrix = _in_memory.get((workspace_id, store), (None, None, None))
    if kept_for is not model or rows is None or matrix is None:
        rows, matrix = np.empty(0, shape), np.empty((0, model.size), np.int8)
    stored = SectionVector.objects.filter(
        workspace=workspace_id, store=store.value, model=model.about.digest
    )
    now, last = stored.aggregate(count=Count("*"), last=Max("id")), rows["id"].max(initial=0)
    if (now["last"] or 0) > last:
        added = stored.filter(id__gt=int(last), id__lte=now["last"]).order_by("id")
        new = list(added.values_list("vector", *_COLUMNS.values()))
        numbers = np.frombuffer(b"".join(row[0] for row in new), np.int8)
        rows = np.concatenate([rows, np.array([row[1:] for row in new], shape)])
        matrix = np.concatenate([matrix, numbers.reshape(-1, model.size)])
    if len(rows) != now["count"]:
        left = np.isin(rows["id"], list(stored.values_list("id", flat=True)))
        rows, matrix = rows[left], matrix[left]
    _in_memory[workspace_id, store] = model, rows, matrix
    return rows, matrix
