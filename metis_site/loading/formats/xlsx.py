"""Reads XLSX by openpyxl's streaming parser, which sees formulas, errors and number formats.

Its `load_workbook` either holds every cell in memory or hides merges and formulas, and it fails on
some chart sheets. So this takes the steps below it, and `pyproject.toml` holds openpyxl to 3.1.
"""

import io
import re
import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import Any
from zipfile import ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from audit.refusals import InvalidInput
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

_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_MOST_MERGES = 1_000_000
_ESCAPED = re.compile(r"_x(00[01][0-9A-F])_")  # how Excel writes a carriage return
_HELD_WHOLE = {"sharedStrings.xml": 100_000_000, "styles.xml": 20_000_000}
_HELD_WHOLE |= dict.fromkeys(("workbook.xml", ".rels", "[Content_Types].xml"), 10_000_000)

warnings.filterwarnings("ignore", module="openpyxl")  # they concern what saving again would lose


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        is_doubtful = cell["value"] is None or (cell["value"] == 0 and self.awaits_calculation)
        if is_doubtful and element.find(FORMULA_TAG) is not None:
            gave_empty_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
            cell["value"] = "" if gave_empty_text else grids.UNCALCULATED
        return cell


def sheets(name: str, data: bytes, archive: ZipFile) -> list[Sheet]:
    for part in archive.infolist():
        for ending, most in _HELD_WHOLE.items():
            if part.filename.endswith(ending):
                archives.check_size(name, part, most)
    reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    reader.read_manifest()
    reader.read_strings()
    reader.read_workbook()
    apply_stylesheet(reader.archive, reader.wb)
    # Some programs save 0 as every formula's value, and ask the next spreadsheet to calculate.
    book = archive.read(reader.parser.workbook_part_name)
    awaits_calculation = bool(re.search(rb"""fullCalcOnLoad=["'](1|true)""", book))
    found = []
    for sheet, link in reader.parser.find_sheets():
        if link.Type.endswith("/worksheet"):
            survey = cache(partial(_survey, name, archive, link.target))
            found.append(
                Sheet(
                    sheet.name,
                    partial(_rows, reader, link.target, survey, awaits_calculation),
                    is_hidden=sheet.state not in (None, "visible"),
                    has_more_rows_than=partial(lambda survey, most: survey()[0] > most, survey),
                )
            )
    return found


def _survey(name: str, archive: ZipFile, path: str) -> tuple[int, list[Merge]]:
    """Counts the filled rows and finds the merges, which come last, without parsing the XML."""
    filled, merges = 0, []
    with archive.open(path) as file:
        for piece in archives.pieces(name, file, b"row>"):
            filled += sum(b"v>" in row or b"is>" in row for row in piece.split(b"row>"))
            for cells in _MERGE.findall(piece) if b"mergeCell" in piece else ():
                left, top, right, bottom = range_boundaries(cells.decode())
                merges.append(Merge(top, left - 1, bottom, right - 1))
            if len(merges) > _MOST_MERGES:
                raise InvalidInput(
                    f"{name} has too many merged cells; the limit is {_MOST_MERGES:,}."
                )
    return filled, merges


def _rows(reader: Any, path: str, survey: Any, awaits_calculation: bool) -> Iterator[Numbered]:
    book, merges = reader.wb, Merges(survey()[1])
    codes = dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE)) | BUILT_IN
    formats = {at: codes.get(style.numFmtId, "") for at, style in enumerate(book._cell_styles)}

    def parsed(parser: _Parser) -> Iterator[Numbered]:
        for count, (number, found) in enumerate(parser.parse()):
            if count > 1_048_576:
                raise InvalidInput("A sheet has more rows than a spreadsheet can hold.")
            parser.row_dimensions.clear()
            cells: list[str] = []
            for cell in found:
                if cell["value"] is not None:
                    grids.put(cells, cell["column"] - 1, _shown(cell, formats))
            yield number, cells

    with reader.archive.open(path) as file:
        parser = _Parser(
            file,
            reader.shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        parser.awaits_calculation = awaits_calculation
        yield from merges.spread(parsed(parser))


def _shown(cell: dict[str, Any], formats: dict[int, str]) -> str:
    value, code = cell["value"], formats.get(cell["style_id"], "")
    if isinstance(value, UnreadableCell):
        return value
    if cell["data_type"] == "e":
        return UnreadableCell.error(value)
    if isinstance(value, str):
        return text_shown(_ESCAPED.sub(lambda found: chr(int(found[1], 16)), value), code)
    if cell["data_type"] == "n":
        return number_shown(value, code)
    return TypedCell.of(value)
