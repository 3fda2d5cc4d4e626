"""Loads a file: every row is checked before any is saved."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from audit.doors.verbs import Result
from audit.people.actors import Actor
from audit.refusals import InvalidInput, Refusal, quoted, suggestion
from fragments.conditions import sentences
from fragments.conditions.fields import IDENTITY
from fragments.formats.markdown import Page
from fragments.memory import MemoryInput
from fragments.quorum.submission import ChangeReport
from metis_site.loading import cells, kinds
from metis_site.loading.cells import Dates
from metis_site.loading.columns import Columns
from metis_site.loading.documents import collection
from metis_site.loading.planning import Difference, Kind, LeftOut, Status, batches
from metis_site.loading.rows import FileChoices, FileRows, Progress, Row, no_progress, read_rows
from metis_site.loading.tables import FILE_LIMIT

SAMPLES = Path(__file__).parent.parent / "static" / "metis" / "samples"
_PAUSE_SECONDS = 0.02  # lets a waiting retrieval take the chain between batches
_NOT_ASCII = re.compile(r"[^\s,;]{0,30}[^\x00-\x7f][^\s,;]{0,30}")


class BadRow(Result):
    row: int
    column: str
    cause: str
    cell: str = ""  # in a workbook
    file: str = ""  # for a document


class Document(Result):
    file: str
    source: str
    status: str  # what loading does with it or, beside a bad one, would do
    notes: list[str] = []
    revision: str = ""
    scope: str = ""  # in words

    @classmethod
    def of(cls, row: Row, item: MemoryInput, status: Status) -> "Document":
        return cls(
            file=row.file,
            source=item.source,
            status=status,
            notes=[*row.notes],
            revision=item.revision or "",
            scope="; ".join(sentences.clauses(item.context or {})) or "everything",
        )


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
    differences: list[Difference] = []
    documents: list[Document] = []
    left_out: list[str] = []
    questions: dict[str, list[str]] = {}  # by procedure, the others that it may be a revision of
    unscoped: int = 0  # facts and procedures that apply everywhere, in a file that scopes others
    not_ascii: list[str] = []  # some words as they were read, which show up a wrong encoding


@dataclass
class Plan:
    kind: Kind
    to_save: list[Any]
    first_rows: list[Row]
    summary: Loaded
    statuses: list[Status] = field(default_factory=list)  # one for each of `to_save`
    digest: str = ""  # of what was read and what it does, so that a load can be held to its preview
    flagged: list[tuple[str, Page]] = field(default_factory=list)

    def counted(self, reports: list[ChangeReport]) -> Loaded:
        """The summary, where these changes need the quorum."""
        held = {key for report in reports if report.state != "would_apply" for key in report.keys}
        counts = Counter(
            "waiting" if self.kind.key(item) in held else status
            for item, status in zip(self.to_save, self.statuses, strict=True)
        )
        named = {name: counts[name] for name in ("created", "updated", "waiting")}
        return self.summary.model_copy(update={**named, "changes": reports})


def size_limit(kind_name: str) -> int:
    return collection.ZIP_LIMIT if kind_name == "procedures" else FILE_LIMIT


def plan(
    actor: Actor,
    kind_name: str,
    name: str,
    data: bytes | Path,
    choices: FileChoices | None = None,
    progress: Progress = no_progress,
) -> Plan:
    """Says what loading would do, and changes nothing. A `Path` is a folder of documents."""
    choices = choices or FileChoices()
    kind = kinds.kind_named(kind_name)(actor, choices)
    kind.admit()
    reading, columns = _read(kind, name, data, choices, progress)
    rows, errors, items, dates = reading.rows, list[BadRow](), [], Dates(choices.dates)
    for row in rows:
        dates.see(row.cells)
    kind.absent = set(kind.optional).difference(*(row.cells for row in rows))
    kind.are_documents, digest = bool(rows[0].file), hashlib.sha256()
    first_rows = [replace(row, cells=dict(row.cells)) for row in rows[:5]]
    for row in first_rows:
        with suppress(Refusal):  # which is reported below
            cells.gather_content(row.cells, columns.found, kind.plain)
    not_ascii = [] if reading.places else list(dict.fromkeys(islice(_not_ascii(rows), 1_000)))
    for count, row in enumerate(rows, start=1):
        try:
            if row.fault:
                raise InvalidInput(row.fault)
            cells.gather_content(row.cells, columns.found, kind.plain)
            given = cells.arguments(row.cells, dates, has_context="context" in columns.known)
            items.append((row, kind.read(given)))
            digest.update(ascii(given).encode())
        except LeftOut as reason:
            reading.left_out.append(f"row {row.number}: {reason}")
        except Refusal as refusal:
            errors.append(_bad_row(row, reading, columns, refusal))
        row.cells.clear()  # the item has them now, and 200,000 rows are held at once
        progress("rows checked", count, len(rows))

    kind.is_whole = not errors
    kind.survey([item for _, item in items])
    counts: Counter[str] = Counter()
    to_save, statuses, differences, documents = [], list[Status](), list[Difference](), []
    for count, (row, item) in enumerate(items, start=1):
        kind.overwritten = []
        try:
            counts[status := kind.plan(item)] += 1
        except Refusal as refusal:
            errors.append(_bad_row(row, reading, columns, refusal))
            continue
        differences += (Difference(row.number, *one) for one in kind.overwritten)
        digest.update(ascii([status, kind.overwritten]).encode())
        if row.file:
            documents.append(Document.of(row, item, status))
        if status != "unchanged":
            to_save.append(item)
            statuses.append(status)
        progress("rows compared", count, len(items))
    summary = Loaded(
        loaded=False,
        **{
            status: 0 if errors else counts[status]
            for status in ("created", "updated", "unchanged", "queued")
        },
        refused=len(errors),
        errors=sorted(errors, key=lambda error: error.row),
        ignored_columns=sorted(columns.ignored),
        differences=[] if errors else differences,
        documents=documents,
        left_out=reading.left_out,
        questions=kind.questions,
        unscoped=_unscoped([item for _, item in items]),
        not_ascii=not_ascii[:8],
    )
    if errors:
        return Plan(kind, [], first_rows, summary, flagged=reading.flagged)
    del rows[:], items[:]  # the work below needs the memory
    planned = Plan(
        kind, to_save, first_rows, summary, statuses, digest.hexdigest(), reading.flagged
    )
    planned.summary = planned.counted(kind.needing_quorum(to_save))
    return planned


def apply_plan(planned: Plan, progress: Progress = no_progress) -> Loaded:
    """Saves in short transactions. If it is cut off, loading the file again does the rest."""
    done, waiting = 0, list[ChangeReport]()
    for batch in batches(planned.kind, planned.to_save, planned.summary.changes):
        if done:
            time.sleep(_PAUSE_SECONDS)
        try:
            waiting += planned.kind.save(batch) or []
        except Refusal as refusal:
            refusal.args = (
                f"{refusal} {done:,} rows were saved first; load the file again for the rest.",
            )
            raise
        done += len(batch)
        progress("rows saved", done, len(planned.to_save))
    return planned.counted(waiting).model_copy(update={"loaded": not planned.summary.errors})


def _read(
    kind: Kind, name: str, data: bytes | Path, choices: FileChoices, progress: Progress
) -> tuple[FileRows, Columns]:
    is_for_procedures = isinstance(kind, kinds.Procedures)
    for unknown in set(choices.defaults) - {"revision", *IDENTITY}:
        raise InvalidInput(
            f"names {quoted(unknown)}; {suggestion(unknown, IDENTITY)}", field="scope"
        )
    of_a_table = {field: heading for field, heading in choices.renamed.items() if field != "file"}
    renamed = of_a_table if is_for_procedures else choices.renamed
    columns = Columns(kind.required, kind.optional, renamed, choices.ignored)
    if (choices.replaces or choices.all_new) and not is_for_procedures:
        raise InvalidInput("Only procedures replace others (--replaces, --new).")
    if (
        is_for_procedures
        and (files := collection.files_in(name, data, columns, choices)) is not None
    ):
        reading = collection.read_documents(name, files, columns, choices, progress)
    elif isinstance(data, Path):
        raise InvalidInput(f"{name} is a folder; only procedures are loaded from one.")
    elif choices.listing or (choices.defaults and not is_for_procedures):
        raise InvalidInput("A scope, revision or mapping file is for the documents of procedures.")
    else:
        reading = read_rows(name, data, columns, choices, progress)
    for row in reading.rows if choices.defaults else ():
        row.cells.update(
            {k: v for k, v in choices.defaults.items() if row.cells.get(k) in (None, "")}
        )
    return reading, columns


def _unscoped(items: list[Any]) -> int:
    count = sum(isinstance(item, MemoryInput) and not item.context for item in items)
    return count if count < len(items) else 0


def _not_ascii(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        for value in row.cells.values() if not row.file.lower().endswith(("docx", "pdf")) else ():
            if isinstance(value, str) and not value.isascii():
                yield from _NOT_ASCII.findall(value)[:3]


def _bad_row(row: Row, reading: FileRows, columns: Columns, refusal: Refusal) -> BadRow:
    """A refusal starts with its argument. Where that is the context, it goes on to name a field."""
    cause, name = str(refusal), ""
    if not row.fault:
        given = (*columns.found, *row.cells)
        names = {name.rpartition(".")[2]: name for name in (*columns.required, *given)}
        mentioned = (names[w] for w in re.findall(r"\w+", cause) if w in names and w != "context")
        name = next(mentioned, "context" if "context" in given else "")
    if name == "criticality":
        cause += " Say what the file's own values stand for (--value criticality:A=high)."
    if row.file:
        cause = cause.replace("is on an earlier row", "is that of another document")
    column, cell = columns.renamed.get(name, name), reading.cell(row, name)
    return BadRow(row=row.number, column=column, cause=cause, cell=cell, file=row.file)
