"""Reads OpenDocument spreadsheets as a stream, since one row there can stand for a million."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache, partial
from typing import Any
from zipfile import ZipFile

from django.utils.dateparse import parse_duration
from lxml import etree

from fragments.formats import archives
from metis_site.loading.formats import grids
from metis_site.loading.formats.grids import (
    Merge,
    Merges,
    Numbered,
    Sheet,
    TypedCell,
    UnreadableCell,
)
from metis_site.loading.formats.number_formats import not_understood, number_shown

_TABLE, _OFFICE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text")
)
_SHEET, _ROW, _COLUMN = (f"{_TABLE}table{part}" for part in ("", "-row", "-column"))
_DEFAULT_STYLE = f"{_TABLE}default-cell-style-name"
_CALCULATED_TYPE = (
    "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
)
_VALUE_MARKS = {f"{_OFFICE}value-type", f"{_TABLE}formula"}
_BARE_NUMBER = re.compile(r"(?!0\d)[\d.,eE+-]*")
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}

CodeOf = Callable[[str | None], str]  # gives the number format of a cell style


def sheets(name: str, archive: ZipFile) -> list[Sheet]:
    styles, titles = Styles(), dict[str, None]()
    for part in filter(archive.NameToInfo.get, ("styles.xml", "content.xml")):
        for element in _elements(name, archive, part, _ROW, *TAGS):
            if element.tag != _ROW:
                styles.add(element)
            elif part == "content.xml":
                titles[_title(element)] = None
    code_of = cache(styles.code)
    return [Sheet(title, partial(_rows, name, archive, title, code_of)) for title in titles]


def _elements(name: str, archive: ZipFile, part: str, *tags: str) -> Iterator[Any]:
    parser = etree.XMLPullParser(tag=tags, resolve_entities=False)
    with archive.open(part) as file:
        for piece in archives.pieces(name, file, b"table-row>"):
            parser.feed(piece)
            for _, element in parser.read_events():
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
    parser.close()


def _title(element: Any) -> str:
    return str(next(element.iterancestors(_SHEET)).get(f"{_TABLE}name", ""))


def _rows(name: str, archive: ZipFile, title: str, code_of: CodeOf) -> Iterator[Numbered]:
    merges = Merges()

    def unmerged() -> Iterator[Numbered]:
        number, column_styles = 1, list[str | None]()
        for element in _elements(name, archive, "content.xml", _ROW, _COLUMN):
            if _title(element) != title:
                continue
            if element.tag == _COLUMN:
                room = grids.MOST_COLUMNS - len(column_styles)
                times = min(_count(element, "columns-repeated"), room)
                column_styles += [element.get(_DEFAULT_STYLE)] * times
                continue
            times = _count(element, "rows-repeated")
            if cells := _cells(element, number, merges, column_styles, code_of):
                yield from ((number + again, list(cells)) for again in range(times))
            number += times

    return merges.spread(unmerged())


def _cells(
    row: Any, number: int, merges: Merges, column_styles: list[str | None], code_of: CodeOf
) -> list[str]:
    cells, place = list[str](), 0
    for cell in row:
        times = _count(cell, "columns-repeated")
        if cell.tag == f"{_TABLE}table-cell" and (
            len(cell) or not _VALUE_MARKS.isdisjoint(cell.attrib)
        ):
            own = cell.get(f"{_TABLE}style-name") or row.get(_DEFAULT_STYLE)
            for at in range(place, place + times):
                style = own or (column_styles[at] if at < len(column_styles) else None)
                grids.put(cells, at, _shown(cell, code_of(style)))
            down, across = _count(cell, "rows-spanned") - 1, _count(cell, "columns-spanned") - 1
            if down or across:
                merges.add(Merge(number, place, number + down, place + across))
        place += times
    return cells


def _count(element: Any, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _shown(cell: Any, code: str) -> str:
    paragraphs, kind = cell.findall(f"{_TEXT}p"), cell.get(f"{_OFFICE}value-type")
    text = "\n".join(map(_text, paragraphs))
    if cell.get(_CALCULATED_TYPE) == "error":
        return UnreadableCell.error(text or "#ERROR")
    if cell.get(f"{_TABLE}formula") and not (kind or paragraphs):
        return grids.UNCALCULATED
    match kind:
        case "date":
            return TypedCell.of(datetime.fromisoformat(cell.get(f"{_OFFICE}date-value")))
        case "boolean":
            return TypedCell.of(cell.get(f"{_OFFICE}boolean-value") == "true")
        case "time":
            return TypedCell.of(parse_duration(cell.get(f"{_OFFICE}time-value")))
        case "float" | "currency" | "percentage":
            value = float(cell.get(f"{_OFFICE}value"))
            if not code and kind != "percentage" and not _BARE_NUMBER.fullmatch(text):
                return not_understood("a number format that the file does not define", value)
            return number_shown(value, code or ("0%" if kind == "percentage" else ""))
    return text or cell.get(f"{_OFFICE}string-value", "")


def _text(element: Any) -> str:
    inner = (
        _SPACES.get(child.tag, "") * min(int(child.get(f"{_TEXT}c", 1)), 100)
        + _text(child)
        + (child.tail or "")
        for child in element
    )
    return (element.text or "") + "".join(inner)


# Writes an OpenDocument cell's data style (ODF 1.3 part 3, 16.29) as a number format's code.

_STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("style", "datastyle")
)
TAGS = [f"{_STYLE}style"]
TAGS += [f"{_NUMBER}{kind}-style" for kind in ("number", "percentage", "currency", "text")]
_COLOUR = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}color"


class Styles:
    """Add each element that has one of `TAGS`, before asking about any cell."""

    def __init__(self) -> None:
        self._of_cells: dict[str | None, tuple[str | None, str | None]] = {}
        self._sections: dict[str | None, str] = {}
        self._maps: dict[str | None, list[tuple[str, str]]] = {}

    def add(self, element: Any) -> None:
        name = element.get(f"{_STYLE}name")
        if element.tag != f"{_STYLE}style":
            is_percentage = element.tag == f"{_NUMBER}percentage-style"
            self._sections[name] = "".join(_part(one, is_percentage) for one in element)
            self._maps[name] = [
                (one.get(f"{_STYLE}condition"), one.get(f"{_STYLE}apply-style-name"))
                for one in element.iter(f"{_STYLE}map")
            ]
        elif element.get(f"{_STYLE}family") == "table-cell":
            data, parent = (element.get(f"{_STYLE}{n}-style-name") for n in ("data", "parent"))
            self._of_cells[name] = data, parent

    def code(self, cell_style: str | None) -> str:
        """Empty if the cell has no format for numbers."""
        for _ in range(20):  # styles can be based on each other in a circle
            data, cell_style = self._of_cells.get(cell_style, (None, None))
            if data or not cell_style:
                break
        conditional = (
            f"[{condition.removeprefix('value()').replace('!=', '<>')}]{self._sections[style]}"
            for condition, style in self._maps.get(data, ())
        )
        return ";".join([*conditional, self._sections.get(data, "")])


def _part(element: Any, is_percentage: bool) -> str:
    match element.tag.removeprefix(_NUMBER):
        case "text" | "currency-symbol":
            return _quoted(element.text, is_percentage)
        case "number":
            return _mask(element)
        case "scientific-number" | "fraction":
            return "General"
        case "text-content":
            return "@"
    return "[Red]" if element.get(_COLOUR) else ""


def _mask(number: Any) -> str:
    """Decimal places are left out, since a value is never rounded."""
    zeros = min(int(number.get(f"{_NUMBER}min-integer-digits", 1)), 255)
    texts = {
        min(int(one.get(f"{_NUMBER}position")), 255): _quoted(one.text)
        for one in number.iter(f"{_NUMBER}embedded-text")
    }
    places = reversed(range(max(zeros, max(texts, default=0) + 1)))  # counted from the right
    mask = "".join(("0" if at < zeros else "#") + texts.get(at, "") for at in places)
    factor = float(number.get(f"{_NUMBER}display-factor", 1))
    scales = {1000.0**commas: "," * commas for commas in range(6)}
    return mask + scales.get(factor, f"[divided by {factor:g}]")


def _quoted(text: str | None, is_percentage: bool = False) -> str:
    """Only in a percentage style does a percent sign multiply the value."""
    quoted = '"' + (text or "").replace('"', '"\\""') + '"'
    return quoted.replace("%", '"%"', 1) if is_percentage else quoted
