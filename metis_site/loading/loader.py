"""Loads a file: every row is checked before any is saved."""

import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from audit.inputs.verbs import Result
from audit.people.actors import Actor
from audit.refusals import Refusal
from fragments.quorum.results import ChangeReport
from metis_site.loading import cells, kinds
from metis_site.loading.columns import Columns
from metis_site.loading.reading import Row, read_rows

SAMPLES = Path(__file__).parent.parent / "static" / "metis" / "samples"
_BREATH_SECONDS = 0.02  # lets a waiting retrieval take the chain between batches


class BadRow(Result):
    row: int
    column: str
    cause: str


class Loaded(Result):
    loaded: bool
    created: int
    updated: int
    unchanged: int
    queued: int
    refused: int
    errors: list[BadRow]
    ignored_columns: list[str]
    waiting: int = 0  # rows that wait for the quorum, and so are neither created nor updated
    changes: list[ChangeReport] = []


@dataclass
class Plan:
    kind: kinds.Kind
    to_save: list[Any]
    first_rows: list[Row]
    summary: Loaded
    statuses: list[kinds.Status] = field(default_factory=list)  # one for each of `to_save`

    def counted(self, reports: list[ChangeReport]) -> Loaded:
        """The summary, where these changes need the quorum."""
        held = {key for report in reports if report.state != "would_apply" for key in report.keys}
        counts = Counter(
            "waiting" if self.kind.key(item) in held else status
            for item, status in zip(self.to_save, self.statuses, strict=True)
        )
        named = {name: counts[name] for name in ("created", "updated", "waiting")}
        return self.summary.model_copy(update={**named, "changes": reports})


def plan(
    actor: Actor, kind_name: str, name: str, data: bytes, renamed: Mapping[str, str] | None = None
) -> Plan:
    """Says what loading would do, and changes nothing."""
    kind = kinds.kind_named(kind_name)(actor)
    kind.admit()
    columns = Columns(kind.required, kind.optional, renamed or {})
    rows, errors, items = read_rows(name, data, columns), [], []
    for row in rows:
        if row.fault:
            errors.append(BadRow(row=row.number, column="", cause=row.fault))
            continue
        try:
            items.append(
                (row, kind.read(cells.arguments(row.cells, has_context="context" in columns.known)))
            )
        except Refusal as refusal:
            errors.append(_bad_row(row, columns, refusal))

    kind.absent = set(kind.optional).difference(*(row.cells for row in rows))
    kind.survey([item for _, item in items])
    counts: Counter[str] = Counter()
    to_save, statuses = [], list[kinds.Status]()
    for row, item in items:
        try:
            counts[status := kind.plan(item)] += 1
        except Refusal as refusal:
            errors.append(_bad_row(row, columns, refusal))
            continue
        if status != "unchanged":
            to_save.append(item)
            statuses.append(status)
    summary = Loaded(
        loaded=False,
        **{
            status: 0 if errors else counts[status]
            for status in ("created", "updated", "unchanged", "queued")
        },
        refused=len(errors),
        errors=sorted(errors, key=lambda error: error.row),
        ignored_columns=sorted(columns.ignored),
    )
    if errors:
        return Plan(kind, [], rows[:5], summary)
    planned = Plan(kind, to_save, rows[:5], summary, statuses)
    planned.summary = planned.counted(kind.needing_quorum(to_save))
    return planned


def carry_out(
    planned: Plan, progress: Callable[[int, int], None] = lambda done, total: None
) -> Loaded:
    """Saves in short transactions. If it is cut off, loading the file again does the rest."""
    done, waiting = 0, list[ChangeReport]()
    for batch in kinds.batches(planned.kind, planned.to_save, planned.summary.changes):
        if done:
            time.sleep(_BREATH_SECONDS)
        try:
            waiting += planned.kind.save(batch) or []
        except Refusal as refusal:
            refusal.args = (
                f"{refusal} {done:,} rows were saved first; load the file again for the rest.",
            )
            raise
        done += len(batch)
        progress(done, len(planned.to_save))
    return planned.counted(waiting).model_copy(update={"loaded": not planned.summary.errors})


def _bad_row(row: Row, columns: Columns, refusal: Refusal) -> BadRow:
    """A refusal starts with its argument. Where that is the context, it goes on to name a field."""
    cause = str(refusal)
    words = re.findall(r"\w+", cause)
    names = {name.rpartition(".")[2]: name for name in (*columns.required, *row.cells)}
    mentioned = (names[word] for word in words if word in names and word != "context")
    name = next(mentioned, "context" if "context" in row.cells else "")
    return BadRow(row=row.number, column=columns.renamed.get(name, name), cause=cause)
