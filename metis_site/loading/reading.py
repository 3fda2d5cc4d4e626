"""Reads a file's rows, however it was saved. Rows are numbered as their owner would count them."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any

from audit.inputs.files import decode, parse_json
from audit.refusals import InvalidInput, quoted
from metis_site.loading.columns import Columns

FILE_LIMIT = 50_000_000
ROW_LIMIT = 200_000
_UNPACKED_LIMIT = 400_000_000
_HEADER_WITHIN = 30

csv.field_size_limit(FILE_LIMIT)


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[str, Any]
    fault: str = ""


def read_rows(name: str, data: bytes, columns: Columns) -> list[Row]:
    if len(data) > FILE_LIMIT:
        raise InvalidInput(f"{name} is too large; the limit is 50 MB.")
    rows = list(islice(_rows(name, data, columns), ROW_LIMIT + 1))
    if len(rows) > ROW_LIMIT:
        raise InvalidInput(f"{name} has too many rows; the limit is {ROW_LIMIT:,}.")
    if not rows:
        raise InvalidInput(f"{name} has no rows to load.")
    return rows


def _rows(name: str, data: bytes, columns: Columns) -> Iterator[Row]:
    """By content where that tells, since files get saved under the wrong ending."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _below_the_header(_sheet(name, data, columns), columns)
    text, path = re.sub(r"\r\n?", "\n", decode(data, name)), PurePath(name)
    if not text.strip():
        raise InvalidInput(f"{name} is empty.")
    if path.suffix.lower() in (".md", ".markdown", ".txt") and "context" not in columns.known:
        is_table = any(
            columns.fit(re.split(r"[,;\t]", line)) >= 200 for line in text.split("\n")[:5]
        )
        if "content" in columns.known and not is_table:
            return iter([Row(1, {"source": path.stem, "content": text})])
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r"\s*(\[\s*)?{", text):
        return _objects(name, text, columns)
    return _below_the_header(_delimited(name, text, columns), columns)


def _delimited(name: str, text: str, columns: Columns) -> Iterator[Sequence[Any]]:
    def fit(delimiter: str) -> int:
        lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
        return max(columns.fit(next(csv.reader([line], delimiter=delimiter), [])) for line in lines)

    declared = re.match(r'"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE)
    delimiter = declared[1] if declared and declared[1] != '"' else max(",;\t|", key=fit)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    began = 1
    try:
        for row in reader:
            yield row
            began = reader.line_num + 1
    except csv.Error:
        raise InvalidInput(
            f"{name} has a quotation mark out of place, from line {began}."
        ) from None


def _sheet(name: str, data: bytes, columns: Columns) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            if sum(part.file_size for part in parts) > _UNPACKED_LIMIT:
                raise InvalidInput(f"{name} unpacks to too much; save just the sheet, as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {title: book.get_sheet_by_name(title) for title in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile):
        raise InvalidInput(f"{name} is damaged or locked; save it again as XLSX or CSV.") from None
    tops = {t: s.to_python(skip_empty_area=False, nrows=_HEADER_WITHIN) for t, s in sheets.items()}
    fits = {title: max(map(columns.fit, top), default=0) for title, top in tops.items()}
    complete = [title for title in fits if fits[title] >= 100 * len(columns.required)]
    if len(complete) > 1:
        titles = " and ".join(map(quoted, complete[:2]))
        raise InvalidInput(f"{name} has rows on the sheets {titles}; save each as its own file.")
    rows = sheets[max(fits, key=lambda title: fits[title])].to_python(skip_empty_area=False)
    return [[_as_shown(cell) for cell in row] for row in rows]


def _as_shown(cell: Any) -> Any:
    """A sheet holds every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _below_the_header(table: Iterable[Sequence[Any]], columns: Columns) -> Iterator[Row]:
    numbered = enumerate(table, start=1)
    top = list(islice(numbered, _HEADER_WITHIN))
    at, header = max(top, key=lambda row: columns.fit(row[1]), default=(0, []))
    names = columns.fields_for(header)
    columns.require(names)
    width = max(place for place, heading in enumerate(header, start=1) if str(heading).strip())
    for part in (top[at:], numbered):
        for number, row in part:
            filled = [place for place, cell in enumerate(row) if str(cell).strip()]
            first = str(row[filled[0]]).strip() if filled else ""
            if not first.strip("`") or list(row) == list(header):
                continue
            cells = {name: cell for name, cell in zip(names, row, strict=False) if name}
            spilt = (
                "It has more cells than the header; put quotes round text that holds the separator."
            )
            is_a_total = re.fullmatch(r"(sub|grand )?totals?:?|sum", first.lower())
            fault = "It looks like a row of totals; remove it." if is_a_total else ""
            yield Row(number, cells, spilt if filled[-1] >= width else fault)


def _objects(name: str, text: str, columns: Columns) -> Iterator[Row]:
    lines = [(n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if lines[0][1].strip().startswith("{") and lines[0][1].strip().endswith("}") and len(lines) > 1:
        found: Iterable[tuple[int, Any]] = (
            (n, parse_json(line, f"{name}, row {n},")) for n, line in lines
        )
    else:
        whole = parse_json(text, name)
        if (
            isinstance(whole, dict)
            and len(whole) == 1
            and isinstance(inner := next(iter(whole.values())), list)
        ):
            whole = inner
        found = enumerate(whole if isinstance(whole, list) else [whole], start=1)
    for number, item in found:
        if not isinstance(item, dict):
            yield Row(number, {}, "It is not an object of fields and values.")
            continue
        names = columns.fields_for(list(item))
        yield Row(number, {n: value for n, value in zip(names, item.values(), strict=True) if n})
