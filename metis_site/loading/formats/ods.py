"""Reads OpenDocument spreadsheets as a stream, since one row there can stand for a million."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any
from zipfile import ZipFile

from django.utils.dateparse import parse_duration
from lxml import etree

from metis_site.loading.formats import archives, grids
from metis_site.loading.formats.grids import Merge, Merges, Numbered, Sheet, Typed, Unreadable

_TABLE, _OFFICE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text")
)
_SHEET, _ROW = f"{_TABLE}table", f"{_TABLE}table-row"
_CALCULATED_TYPE = (
    "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
)
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


def sheets(name: str, archive: ZipFile) -> list[Sheet]:
    titles = dict.fromkeys(title for title, _ in _row_elements(name, archive))
    return [Sheet(title, partial(_rows, name, archive, title)) for title in titles]


def _row_elements(name: str, archive: ZipFile) -> Iterator[tuple[str, Any]]:
    parser = etree.XMLPullParser(tag=_ROW, resolve_entities=False)
    with archive.open("content.xml") as file:
        for piece in archives.pieces(name, file, b"table-row>"):
            parser.feed(piece)
            for _, row in parser.read_events():
                yield next(row.iterancestors(_SHEET)).get(f"{_TABLE}name", ""), row
                row.clear()
                while row.getprevious() is not None:
                    del row.getparent()[0]
    parser.close()


def _rows(name: str, archive: ZipFile, title: str) -> Iterator[Numbered]:
    merges = Merges()

    def unmerged() -> Iterator[Numbered]:
        number = 1
        for row in (row for sheet, row in _row_elements(name, archive) if sheet == title):
            cells, times = _cells(row, number, merges), _count(row, "rows-repeated")
            if cells:
                yield from ((number + again, list(cells)) for again in range(times))
            number += times

    return merges.spread(unmerged())


def _cells(row: Any, number: int, merges: Merges) -> list[str]:
    cells, place = list[str](), 0
    for cell in row:
        times = _count(cell, "columns-repeated")
        if cell.tag == f"{_TABLE}table-cell" and (shown := _shown(cell)):
            for again in range(times):
                grids.put(cells, place + again, shown)
            down, across = _count(cell, "rows-spanned") - 1, _count(cell, "columns-spanned") - 1
            if down or across:
                merges.add(Merge(number, place, number + down, place + across))
        place += times
    return cells


def _count(element: Any, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _shown(cell: Any) -> str:
    paragraphs, kind = cell.findall(f"{_TEXT}p"), cell.get(f"{_OFFICE}value-type")
    text = "\n".join(map(_text, paragraphs))
    if cell.get(_CALCULATED_TYPE) == "error":
        return Unreadable.error(text or "#ERROR")
    if cell.get(f"{_TABLE}formula") and not (kind or paragraphs):
        return grids.UNCALCULATED
    match kind:
        case "date":
            return Typed.of(datetime.fromisoformat(cell.get(f"{_OFFICE}date-value")))
        case "boolean":
            return Typed.of(cell.get(f"{_OFFICE}boolean-value") == "true")
        case "time":
            return Typed.of(parse_duration(cell.get(f"{_OFFICE}time-value")))
        case "percentage":
            return grids.number_shown(float(cell.get(f"{_OFFICE}value")), "0%")
        case "float" | "currency":
            return _number(float(cell.get(f"{_OFFICE}value")), text)
    return text or cell.get(f"{_OFFICE}string-value", "")


def _number(value: float, text: str) -> str:
    """The file has the text that was shown, which gives away the zeros and words of its format."""
    parts = re.fullmatch(r"([^\d+-]\D*)?(\d(?:[\d-]*\d)?)(\D*)", text)
    if parts and int(parts[2].replace("-", "")) == value < 1e15:
        return text
    unit = re.search(r"(?<=\d)\D*$", text)
    return grids.number_shown(value, "") + (unit[0].rstrip(")") if unit else "")


def _text(element: Any) -> str:
    inner = (
        _SPACES.get(child.tag, "") * min(int(child.get(f"{_TEXT}c", 1)), 100)
        + _text(child)
        + (child.tail or "")
        for child in element
    )
    return (element.text or "") + "".join(inner)
