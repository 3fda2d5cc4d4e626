"""Reads Excel's binary workbooks, XLS and XLSB."""

import io
import posixpath
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any
from zipfile import ZipFile

import xlrd
from defusedxml.ElementTree import fromstring
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from xlrd import error_text_from_code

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
from metis_site.loading.formats.number_formats import BUILT_IN, number_shown, text_shown

# Reads Excel's older binary workbooks, by xlrd.

DAMAGE = (xlrd.XLRDError, xlrd.compdoc.CompDocError)


def sheets(data: bytes) -> list[Sheet]:
    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        ragged_rows=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,  # a flaw in the container that many report writers have
    )
    return [
        Sheet(sheet.name, partial(_rows, book, sheet), is_hidden=bool(sheet.visibility))
        for sheet in book.sheets()
    ]


def _rows(book: Any, sheet: Any) -> Iterator[Numbered]:
    merges = Merges(
        Merge(top + 1, left, below, beyond - 1) for top, below, left, beyond in sheet.merged_cells
    )
    return merges.spread(
        (at + 1, [_shown(book, cell) for cell in sheet.row(at)]) for at in range(sheet.nrows)
    )


def _shown(book: Any, cell: Any) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_ERROR:
            return UnreadableCell.error(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
        case xlrd.XL_CELL_BOOLEAN:
            return TypedCell.of(bool(cell.value))
        case xlrd.XL_CELL_DATE:
            return TypedCell.of(
                from_excel(cell.value, MAC_EPOCH if book.datemode else WINDOWS_EPOCH)
            )
    known = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    code = (known and known.format_str) or ""
    if cell.ctype == xlrd.XL_CELL_NUMBER:
        return number_shown(cell.value, code)
    return text_shown(cell.value, code)


# Reads XLSB, by the record numbers of [MS-XLSB].
#
# The libraries for it read an error cell as empty, or see no merges and no number formats.

_ROW, _SHORT_NUMBER, _SHARED_TEXT, _RICH_TEXT = 0, 2, 7, 62
_ERROR, _TRUTH, _NUMBER, _TEXT = (3, 11), (4, 10), (5, 9), (6, 8)  # typed in, and from a formula
_CELLS = {_SHORT_NUMBER, _SHARED_TEXT, _RICH_TEXT, *_ERROR, *_TRUTH, *_NUMBER, *_TEXT}
_TEXT_ITEM, _FORMAT, _STYLE, _PROPERTIES, _SHEET, _MERGE, _CELL_STYLES = (
    19,
    44,
    47,
    153,
    156,
    176,
    617,
)
_MOST_IN_A_PART = 100_000_000


class Workbook:
    def __init__(self, name: str, archive: ZipFile) -> None:
        self._name, self._archive, self._epoch = name, archive, WINDOWS_EPOCH
        self._texts = [
            _text(body, 1)
            for kind, body in self._records("xl/sharedStrings.bin")
            if kind == _TEXT_ITEM
        ]
        codes, formats = dict(BUILT_IN), list[str]()
        for kind, body in self._records("xl/styles.bin"):
            if kind == _FORMAT:
                codes[_whole(body, 0, 2)] = _text(body, 2)
            elif kind == _CELL_STYLES:
                formats.clear()  # those so far were named styles, which no cell points at
            elif kind == _STYLE:
                formats.append(codes.get(_whole(body, 2, 2), ""))
        self._formats = {at: (code, is_date_format(code)) for at, code in enumerate(formats)}

    def sheets(self) -> list[Sheet]:
        links = archives.content(self._name, self._archive, "xl/_rels/workbook.bin.rels", 10**7)
        paths = {
            link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/")
            for link in fromstring(links)
            if link.get("Type", "").endswith("/worksheet")
        }
        found = []
        for kind, body in self._records("xl/workbook.bin"):
            if kind == _PROPERTIES and body[0] & 1:
                self._epoch = MAC_EPOCH
            elif kind == _SHEET and (link := _text(body, 8)) in paths:
                title = _text(body, 12 + 2 * len(link))
                found.append(Sheet(title, partial(self._rows, paths[link]), bool(_whole(body, 0))))
        return found

    def _rows(self, path: str) -> Iterator[Numbered]:
        ranges = (
            struct.unpack("<4I", body) for kind, body in self._records(path) if kind == _MERGE
        )
        merges = Merges(Merge(top + 1, left, end + 1, right) for top, end, left, right in ranges)
        return merges.spread(self._unmerged_rows(path))

    def _unmerged_rows(self, path: str) -> Iterator[Numbered]:
        number, cells = 0, list[str]()
        for kind, body in self._records(path):
            if kind == _ROW:
                yield number, cells
                number, cells = _whole(body, 0) + 1, []
            elif kind in _CELLS:
                grids.put(cells, _whole(body, 0), self._shown(kind, body))
        yield number, cells

    def _shown(self, kind: int, body: bytes) -> str:
        code, is_date = self._formats.get(_whole(body, 4, 3), ("", False))
        if kind in _TEXT or kind == _RICH_TEXT:
            return text_shown(_text(body, 8 + (kind == _RICH_TEXT)), code)
        if kind == _SHARED_TEXT:
            return text_shown(self._texts[_whole(body, 8)], code)
        if kind in _ERROR:
            return UnreadableCell.error(error_text_from_code.get(body[8], "#ERROR"))
        if kind in _TRUTH:
            return TypedCell.of(bool(body[8]))
        if kind in _NUMBER:
            (value,) = struct.unpack_from("<d", body, 8)
        else:  # 30 bits of an integer or of a float, and two flags
            (bits,) = struct.unpack_from("<i", body, 8)
            value = (
                bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<4xi", bits & ~3))[0]
            )
            value = value / 100 if bits & 1 else value
        return (
            TypedCell.of(from_excel(value, self._epoch)) if is_date else number_shown(value, code)
        )

    def _records(self, path: str) -> Iterator[tuple[int, bytes]]:
        if path not in self._archive.NameToInfo:
            return
        data, at = archives.content(self._name, self._archive, path, _MOST_IN_A_PART), 0
        while at < len(data):
            kind, at = _seven_bits_a_byte(data, at)
            size, at = _seven_bits_a_byte(data, at)
            yield kind, data[at : at + size]
            at += size


def _seven_bits_a_byte(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for count in range(4):
        value |= (data[at + count] & 0x7F) << 7 * count
        if data[at + count] < 0x80:
            break
    return value, at + count + 1


def _whole(body: bytes, at: int, size: int = 4) -> int:
    return int.from_bytes(body[at : at + size], "little")


def _text(body: bytes, at: int) -> str:
    return body[at + 4 : at + 4 + 2 * _whole(body, at)].decode("utf-16-le", "replace")
