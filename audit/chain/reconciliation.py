"""Holds the database to the chain: every governed row must be as the chain last recorded it.

The index of changes stands in for a table of all rows in memory, and is itself checked against the
entries as they stream by. Whatever looks wrong is looked at again under the chain's lock, so a live
writer causes no false alarm.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db.models import QuerySet

from audit import events
from audit.chain import integrity, triggers
from audit.chain.governed import Governed
from audit.chain.models import Change, Entry, SuspectRow, key_of
from audit.chain.recording import hold_chain
from audit.db.upkeep import writers_queue

_BATCH = 500

# Apps above add checks of their own indexes: each takes a run of entries, and yields errors.
INDEX_CHECKS: list[Callable[[list[Entry]], Iterator[str]]] = []


@dataclass(frozen=True)
class Finding:
    model: type[Governed]
    pk: str
    fault: str
    row: Governed | None

    def __str__(self) -> str:
        ref = getattr(self.row, "ref", None) or getattr(
            getattr(self.row, "fragment", None), "ref", ""
        )
        return f"{self.model.__name__} row {self.pk}{f' ({ref})' * bool(ref)} {self.fault}."


def check_index(entries: list[Entry]) -> Iterator[str]:
    indexed = defaultdict(set)
    span = {"workspace": entries[0].workspace_id, "seq__range": (entries[0].seq, entries[-1].seq)}
    columns = ("seq", "model", "row", "version", "digest", "out_of_band")
    for seq, *change in Change.objects.filter(**span).values_list(*columns):
        indexed[seq].add(tuple(change))
    for entry in entries:
        outside = entry.facts.get("altered_outside", ())
        said = {
            (*change, entry.action == events.RECORD_OUT_OF_BAND.name or change[:2] in outside)
            for change in entry.facts.get("changes", ())
        }
        if said != indexed[entry.seq]:
            yield f"The index of changes disagrees with entry {entry.seq}."
    for check in INDEX_CHECKS:
        yield from check(entries)


def findings(workspace_id: str) -> Iterator[Finding]:
    for model in apps.get_models():
        if issubclass(model, Governed) and not model._meta.proxy:
            rows = model._base_manager.filter(**{model.chain_path: workspace_id})
            recorded = Change.objects.filter(workspace=workspace_id, model=model._meta.label_lower)
            for pks in _in_batches(rows, "pk"):
                yield from _confirmed(workspace_id, model, pks)
            for pks in _in_batches(recorded.distinct(), "row"):
                homes = model._base_manager.filter(pk__in=pks).values_list("pk", model.chain_path)
                present = {str(row[0]) for row in homes if row[-1] == workspace_id}
                yield from _confirmed(workspace_id, model, [pk for pk in pks if pk not in present])


def suspects_at_fault(workspace_id: str) -> Iterator[Finding]:
    """As `findings`, for the watched tables alone. It takes no lock, and writes nothing."""
    for model, pks in _suspects(workspace_id):
        yield from _look(workspace_id, model, pks)


def clear_suspects(workspace_id: str) -> None:
    """Forgets the writes that left a row as the chain has it, such as one that was put back."""
    for model, pks in _suspects(workspace_id):
        # Noted before the rows are read, so that a write made meanwhile stays a suspect.
        noted = SuspectRow.of(workspace_id, model._meta.label_lower, pks)
        noted_as = dict(noted.values_list("pk", "row"))
        at_fault = {finding.pk for finding in _look(workspace_id, model, pks)}
        if sound := [pk for pk, row in noted_as.items() if row not in at_fault]:
            with writers_queue(workspace_id):
                SuspectRow.objects.filter(pk__in=sound).delete()


def _suspects(workspace_id: str) -> Iterator[tuple[type[Governed], list[str]]]:
    suspects = SuspectRow.objects.filter(workspace=workspace_id)
    for label in suspects.order_by("model").values_list("model", flat=True).distinct():
        for pks in _in_batches(suspects.filter(model=label).distinct(), "row"):
            yield apps.get_model(label), pks


def _in_batches(rows: QuerySet, column: str) -> Iterator[list[str]]:
    values: Any = rows.order_by(column).values_list(column, flat=True)
    batch = list(values[:_BATCH])
    while batch:
        yield list(map(str, batch))
        batch = list(values.filter(**{f"{column}__gt": batch[-1]})[:_BATCH])


def _confirmed(workspace_id: str, model: type[Governed], pks: list[str]) -> list[Finding]:
    if not (suspects := _look(workspace_id, model, pks)):
        return []
    with hold_chain(workspace_id, actor=None):
        found = _look(workspace_id, model, [finding.pk for finding in suspects])
        if (label := model._meta.label_lower) in triggers.WATCHED:  # in case its trigger was off
            SuspectRow.of(workspace_id, label, [finding.pk for finding in found]).delete()
            SuspectRow.objects.bulk_create(
                SuspectRow(workspace=workspace_id, model=label, row=finding.pk) for finding in found
            )
        return found


def _look(workspace_id: str, model: type[Governed], pks: list[str]) -> list[Finding]:
    # By id alone: given the workspace too, SQLite may try each id against each of its fragments.
    label, rows = model._meta.label_lower, model._base_manager.filter(pk__in=pks)
    if model.read_with:
        rows = rows.select_related(*model.read_with)
    present = {key_of(row)[1]: row for row in rows if row.chain_id == workspace_id}
    last, found = integrity.last_changes((label, pk) for pk in pks), []
    for pk in pks:
        row, change = present.get(pk), last.get((label, pk))
        is_owed = change and (change.digest or change.out_of_band)
        if fault := integrity.fault(row, change) if row else "is missing" if is_owed else None:
            found.append(Finding(model, pk, fault, row))
    return found
