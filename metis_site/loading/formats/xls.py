"""Reads Excel's older binary workbooks, by xlrd."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import xlrd
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from metis_site.loading.formats.grids import Merge, Merges, Numbered, Sheet, Typed, Unreadable
from metis_site.loading.formats.number_formats import number_shown, text_shown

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
            return Unreadable.error(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
        case xlrd.XL_CELL_BOOLEAN:
            return Typed.of(bool(cell.value))
        case xlrd.XL_CELL_DATE:
            return Typed.of(from_excel(cell.value, MAC_EPOCH if book.datemode else WINDOWS_EPOCH))
    known = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    code = (known and known.format_str) or ""
    if cell.ctype == xlrd.XL_CELL_NUMBER:
        return number_shown(cell.value, code)
    return text_shown(cell.value, code)
