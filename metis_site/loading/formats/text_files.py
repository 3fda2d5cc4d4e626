"""Reads the formats that are plain text: CSV and its relatives, JSON and JSON Lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

from audit.doors.files import parse_json
from audit.refusals import InvalidInput
from metis_site.loading.formats.grids import Numbered, Sheet

# Reads CSV and its relatives, and notices a stray quotation mark that would swallow rows.

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_MOST_IN_A_LINE = 1_000_000

csv.field_size_limit(_MOST_IN_A_LINE)


def delimited_sheet(
    name: str, text: str, fit: Callable[[Sequence[str]], int], top_lines: int
) -> Sheet:
    """The separator is the one that gives the best header, or else the most regular rows."""
    lines = (line[0][:20_000] for line in _LINE.finditer(text) if not line[0].isspace())
    top = list(islice(lines, top_lines))

    def merit(delimiter: str) -> tuple[int, int, int]:
        rows = [next(csv.reader([line], delimiter=delimiter), []) for line in top]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, times = widths.most_common(1)[0] if widths else (0, 0)
        return max(map(fit, rows), default=0), times, width

    declared = re.match(r'"?sep=([^"\n])"?[,;\t ]*\n', text, re.IGNORECASE)
    delimiter = declared[1] if declared else max(",;\t|", key=merit)

    def has_more_rows_than(most: int) -> bool:
        if text.count("\n") < most:
            return False
        filled = (row for _, row in _rows(name, text, delimiter) if any(row))
        return next(islice(filled, most, None), None) is not None

    read = partial(_rows, name, text, delimiter)
    return Sheet("", read, has_more_rows_than=has_more_rows_than, separator=delimiter)


def _rows(name: str, text: str, delimiter: str) -> Iterator[Numbered]:
    taken: list[str] = []  # the lines of the row being read

    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text):
            if line.end() - line.start() > _MOST_IN_A_LINE:
                raise InvalidInput(
                    f"{name} has too long a line; the limit is 1 million characters."
                )
            taken.append(line[0])
            yield line[0]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    began, width = 1, 0
    try:
        for number, row in enumerate(reader, start=1):
            if len(taken) > 1 and _swallowed_rows(row, taken, delimiter, width):
                raise csv.Error
            if row and not (number == 1 and row[0].lower().startswith("sep=")):
                width = max(width, len(row))
                yield number, row
            began = reader.line_num + 1
            taken.clear()
    except csv.Error:
        raise InvalidInput(
            f"{name} has a quotation mark out of place, from line {began}; "
            'write an inch or ditto mark as "" inside quotes, or save the file as XLSX.'
        ) from None


def _swallowed_rows(row: list[str], lines: list[str], delimiter: str, width: int) -> bool:
    """Two stray marks make valid CSV of the rows between them, which then read as one cell."""
    cell = next(cell for cell in row if "\n" in cell)
    if width < 2 or delimiter not in cell:
        return False
    if cell.startswith(delimiter) or (cell.startswith("\n") and cell.endswith(delimiter)):
        return True  # the mark that opened it was alone in its own cell
    separator = re.escape(delimiter) + ("(?! )" if delimiter in ",;" else "")  # prose has a space
    each_is_a_row = all(
        len(re.findall(separator, line)) == width - 1 for line in lines if line.strip()
    )
    return each_is_a_row and (width > 2 or cell[-1].isdigit() or cell[-1] == delimiter)


# Reads JSON and JSON Lines, where each row is an object.

_MOST_VALUES = 4_000_000  # one JSON value is parsed whole, at up to 100 bytes for each inside it


def is_json(name: str, text: str) -> bool:
    has_the_ending = PurePath(name).suffix.lower() in (".json", ".jsonl", ".ndjson")
    return has_the_ending or bool(re.match(r"\s*(\[\s*)?{", text))


def numbered_objects(name: str, text: str) -> Iterator[tuple[int, Any]]:
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\S", text):
        for number, line in enumerate(re.finditer(r"[^\n]*\n?", text), start=1):
            if line[0].strip():
                yield number, _parsed(line[0], f"{name}, row {number},")
        return
    whole = _parsed(text, name)
    if isinstance(whole, dict) and len(whole) == 1 and isinstance(*whole.values(), list):  # type: ignore[call-arg]
        (whole,) = whole.values()
    yield from enumerate(whole if isinstance(whole, list) else [whole], start=1)


def _parsed(text: str, name: str) -> Any:
    if sum(map(text.count, ",[{")) > _MOST_VALUES:
        raise InvalidInput(
            f"{name} holds too many values; the limit is {_MOST_VALUES:,}. Save it as JSON Lines."
        )
    return parse_json(text, name)
