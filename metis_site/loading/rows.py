"""Reads a file's rows as fields and values. Rows are numbered as their owner would count them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from audit.refusals import InvalidInput, quoted
from fragments.formats.markdown import Page
from fragments.formats.values import Order
from metis_site.loading import tables
from metis_site.loading.columns import Columns
from metis_site.loading.formats import grids, text_files
from metis_site.loading.tables import ROW_LIMIT, Table

Progress = Callable[[str, int, int], None]  # what is counted, how many, and of how many or else 0


def no_progress(what: str, done: int, total: int) -> None:
    """For a caller that shows no progress."""


@dataclass(frozen=True)
class FileChoices:
    renamed: Mapping[str, str] = field(default_factory=dict)  # by field, its column's heading
    ignored: Sequence[str] = ()  # headings
    encoding: str | None = None
    sheet: str | None = None
    dates: Order | None = None
    no_machine: Literal["skip", "load"] | None = None  # what to do with a case that names none
    values: list[str] = field(default_factory=list)  # what some stand for, as criticality:A=high
    # The rest are for procedures.
    defaults: Mapping[str, str] = field(default_factory=dict)  # the revision, and scope by field
    listing: tuple[str, bytes] | None = None  # the mapping file's name and content
    skip_unreadable: bool = False
    # By a PDF's path and a page's number, the text that a person gave that page.
    corrections: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # By its source, the procedure that each replaces, or "" for none. The key "" is the only one.
    replaces: Mapping[str, str] = field(default_factory=dict)
    all_new: bool = False  # whether any other that looks like a revision is a new procedure


def pairs(given: Sequence[str], option: str, form: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise InvalidInput(f"has {quoted(pair)}; write it as {form}.", field=option)
        if name == "content" and found.setdefault(name, value) != value:
            found[f"content_{sum(one.startswith(name) for one in found) + 1}"] = value
        elif found.setdefault(name, value) != value:
            raise InvalidInput(f"gives {quoted(name)} twice; give it once.", field=option)
    return found


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    cells: dict[str, Any]
    fault: str = ""
    file: str = ""  # for a document
    notes: tuple[str, ...] = ()


@dataclass
class FileRows:
    rows: list[Row]
    left_out: list[str] = field(default_factory=list)  # footers, or files that are no documents
    places: dict[str, int] = field(default_factory=dict)  # in a workbook, each field's column
    flagged: list[tuple[str, Page]] = field(default_factory=list)  # each with its file

    def cell(self, row: Row, name: str) -> str:
        return grids.cell_name(row.number, self.places[name]) if name in self.places else ""


def read_rows(
    name: str, data: bytes, columns: Columns, choices: FileChoices, progress: Progress = no_progress
) -> FileRows:
    reading, meanings = FileRows([]), _meanings(choices.values)
    for row in _rows(name, data, columns, choices, reading):
        for one in meanings.keys() & row.cells.keys():
            row.cells[one] = meanings[one].get(str(row.cells[one]).strip().lower(), row.cells[one])
        reading.rows.append(row)
        if len(reading.rows) > ROW_LIMIT:
            raise tables.too_many_rows(name, ROW_LIMIT)
        progress("rows read", len(reading.rows), 0)
    if not reading.rows:
        raise InvalidInput(f"{name} has no rows to load.")
    for one in meanings.keys() - columns.found.keys():
        raise InvalidInput(f"names {quoted(one)}, which no column gives.", field="value")
    return reading


def _meanings(given: Sequence[str]) -> dict[str, dict[str, str]]:
    """By field, and then by a value in lower case, what to read in its place."""
    meanings: dict[str, dict[str, str]] = {}
    for pair, new in pairs(given, "value", "FIELD:OLD=NEW").items():
        name, _, old = (part.strip() for part in pair.partition(":"))
        if meanings.setdefault(name, {}).setdefault(old.lower(), new) != new or ":" not in pair:
            raise InvalidInput(f"has {quoted(pair)}; give each FIELD:OLD=NEW once.", field="value")
    return meanings


def table_in(name: str, data: bytes, columns: Columns, choices: FileChoices) -> Table:
    return tables.read_table(
        name, data, encoding=choices.encoding, sheet=choices.sheet, fit=columns.fit
    )


def _rows(
    name: str, data: bytes, columns: Columns, choices: FileChoices, reading: FileRows
) -> Iterator[Row]:
    tables.check_size(name, data)
    if not tables.is_workbook(data):
        if text_files.is_json(name, text := tables.text_of(name, data, choices.encoding)):
            yield from _objects(name, text, columns)
            return
        del text
    table = table_in(name, data, columns, choices)
    places = columns.places(table.header)
    columns.require([*columns.required, *columns.renamed])
    reading.places = places if table.sheet else {}
    for number, cells, fault in table.lines:
        given = {field: cells[place] for field, place in places.items()}
        if all(given[one] == columns.found[one] for one in columns.required):
            fault = "It repeats part of the header; put the headings on one row."
        yield Row(number, given, fault)
    reading.left_out = [f"row {number}: {text[:100]}" for number, text in table.left_out]


def _objects(name: str, text: str, columns: Columns) -> Iterator[Row]:
    """Unlike a table's cells, these values keep their types."""
    known: dict[tuple[str, ...], dict[str, int]] = {}
    for number, item in islice(text_files.numbered_objects(name, text), ROW_LIMIT + 1):
        if not isinstance(item, dict):
            yield Row(number, {}, "It is not an object of fields and values.")
            continue
        if (keys := tuple(item)) not in known:
            known[keys] = columns.places(keys)
            _refuse_misspelt(columns, keys)
        yield Row(number, {field: item[keys[place]] for field, place in known[keys].items()})


def _refuse_misspelt(columns: Columns, keys: tuple[str, ...]) -> None:
    """By each object's own keys, since one may misspell what the others have right."""
    own = Columns(columns.required, columns.optional, columns.renamed, columns.unwanted)
    own.places(keys)
    own.require(())
