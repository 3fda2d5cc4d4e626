"""Reads the table in a file, however it was saved, one row at a time."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from typing import NamedTuple

from audit.doors.files import decode
from audit.refusals import InvalidInput, quoted, suggestion
from fragments.formats import archives
from metis_site.loading.formats import grids, text_files
from metis_site.loading.formats.grids import Numbered, Sheet, UnreadableCell

# Tells a report's footers, page headers and rules from the rows of its table.

_THINGS = r"(rows?|records?|items?|entries|lines|results?|assets|objects)(\(s\))?"
_REPORT_LABEL = re.compile(
    rf"""
    (page|seite|página|pagina|strona)\W*\d+\s*(of|/|von|sur|de|di|van|z)\s*\d+
    | (total\s+)?(number\s+of|no\.?\s+of|total|count\s+of)\s+{_THINGS}(\s+\w+)?\W*\d*
    | {_THINGS}(\s+(count|selected|found|listed|exported|returned))?\s*[:=]\s*[\d,.]*
    | \(?[\d,.]+\s+{_THINGS}(\s+(affected|selected|found|listed|exported|returned))?\W*
    | (report\s+)?(printed|generated|exported|created)(\s*:|\s+(on|at|by|from|date)\b).{{0,80}}
    | (report|run)\s+(date|time)\s*:.{{0,40}}
    | \W*end\s+of\s+(the\s+)?(report|list|file|data|export)\W*
    | \W*continued(\s+on\s+next\s+page)?\W*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PAGE_NUMBER = re.compile(r"(page|seite)\W*\d+|-\s+\d+\s+-", re.IGNORECASE)
_RULE = re.compile(r"[-=_*`~+|\s]{3,}")
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/-]+")
_TOTAL = re.compile(r"(sub-?|grand )?totals?( (for|of) .*|\s*:.*| \(.*\))?|sum:?", re.IGNORECASE)


class NonDataRows:
    """A row is left out only if nothing in it could be data. A doubtful row is a bad row."""

    def __init__(self, above_the_header: Iterable[Sequence[str]], header: Sequence[str]) -> None:
        self._titles = {
            _without_numbers(filled)
            for cells in above_the_header
            if " " in "".join(filled := filled_cells(cells))  # one word could as well be an id
        }
        self._title_widths = {len(title) for title in self._titles}
        self._is_wide = len(filled_cells(header)) > 1

    def includes(self, filled: Sequence[str]) -> bool:
        if len(filled) in self._title_widths and _without_numbers(filled) in self._titles:
            return True
        if len(filled) == 1:
            return any(kind.fullmatch(filled[0]) for kind in (_REPORT_LABEL, _PAGE_NUMBER, _RULE))
        if _RULE.fullmatch(filled[0]):
            return all(map(_RULE.fullmatch, filled))
        return bool(_REPORT_LABEL.fullmatch(filled[0])) and all(
            any(kind.fullmatch(cell) for kind in (_REPORT_LABEL, _PAGE_NUMBER, _NUMBER_OR_DATE))
            for cell in filled
        )

    def fault_in(self, filled: Sequence[str], *, follows_a_gap: bool) -> str:
        if _TOTAL.fullmatch(filled[0]):
            return "It looks like a row of totals; remove it."
        if follows_a_gap and self._is_wide and len(filled) == 1 and re.search(r"[ :]", filled[0]):
            return "It looks like a footer or a heading; remove it, or the empty row above it."
        return ""


def is_a_label(text: str) -> bool:
    """Whether it is what a report says about itself, and so no name of a thing."""
    return bool(_REPORT_LABEL.fullmatch(text) or _PAGE_NUMBER.fullmatch(text) or text.endswith(":"))


def is_a_sentence(text: str) -> bool:
    return ": " in text or len(re.findall(r"\b[^\W\d_]{2,}\b", text)) >= 4


def filled_cells(cells: Iterable[str]) -> list[str]:
    return [text for cell in cells if cell and (text := cell.strip())]


def _without_numbers(filled: Sequence[str]) -> tuple[str, ...]:
    return tuple(re.sub(r"(?i)(page\W*)\d+|\d+:\d\d(:\d\d)?", r"\1", cell) for cell in filled)


# Chooses a reader, and gives the rows.

FILE_LIMIT = 50_000_000
ROW_LIMIT = 200_000
HEADER_WITHIN = 30
COMPLETE = 1_000_000  # the `fit` of a header that has every column needed

Fit = Callable[[Sequence[str]], int]


class WhichSheet(InvalidInput):
    def __init__(self, sentence: str, titles: list[str]) -> None:
        super().__init__(sentence)
        self.titles = titles


class Line(NamedTuple):
    number: int  # as the file's owner would count it
    cells: list[str]  # one for each heading
    fault: str = ""


@dataclass
class Table:
    """Take `rows` or `lines`, once. Either may raise `InvalidInput` on reaching a fault."""

    name: str
    header: list[str]
    lines: Iterator[Line]  # for a caller that lists every bad row
    sheet: str = ""  # empty for a text file
    sheets: list[str] = field(default_factory=list)
    separator: str = ""  # of CSV and its relatives
    left_out: list[tuple[int, str]] = field(default_factory=list)  # footers and such, so far

    @cached_property
    def rows(self) -> Iterator[list[str]]:
        """Each is as wide as the header. A workbook's dates are ISO, and its errors as shown."""
        for number, cells, fault in self.lines:
            if fault:
                raise InvalidInput(f"{self.name}, row {number}: {fault}")
            for place, cell in enumerate(cells if self.sheet else ()):
                if isinstance(cell, UnreadableCell) and self.header[place] and cell[:1] != "#":
                    where = grids.cell_name(number, place)
                    raise InvalidInput(f"{self.name}: cell {where} {cell.problem}")
            yield cells


def read_table(
    name: str,
    data: bytes,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    most_rows: int = ROW_LIMIT,
    most_bytes: int = FILE_LIMIT,
    fit: Fit = lambda cells: 0,
) -> Table:
    """`fit` says how much a row looks like the header, for a caller that knows its columns."""
    check_size(name, data, most_bytes)
    if is_workbook(data):
        sheets = _workbook_sheets(name, data, max(archives.MOST_UNPACKED, 8 * most_bytes))
    else:
        sheets = _text_sheets(name, text_of(name, data, encoding), fit, most_rows)
    chosen = _chosen(name, sheets, sheet, fit)
    if chosen.has_more_rows_than(most_rows + most_rows // 10 + HEADER_WITHIN):  # room for footers
        raise too_many_rows(name, most_rows)
    rows = _filled_rows(name, chosen)
    top = list(islice(rows, HEADER_WITHIN))
    at = _header_at([cells for _, cells in top], fit)
    header = [" ".join(heading.split()) for heading in top[at][1]]
    while not header[-1]:
        header.pop()
    titles = [one.title for one in sheets if one.title]
    table = Table(name, header, iter(()), chosen.title, titles, chosen.separator)
    non_data = NonDataRows((cells for _, cells in top[:at]), header)
    table.lines = _lines(table, top[at], chain(top[at + 1 :], rows), non_data, most_rows)
    return table


def check_size(name: str, data: bytes, most_bytes: int = FILE_LIMIT) -> None:
    if len(data) > most_bytes:
        raise InvalidInput(f"{name} is too large; the limit is {most_bytes // 1_000_000} MB.")


def too_many_rows(name: str, most_rows: int) -> InvalidInput:
    return InvalidInput(f"{name} has too many rows; the limit is {most_rows:,}.")


def is_workbook(data: bytes) -> bool:
    """By content, since files get saved under the wrong ending."""
    return data.startswith((archives.ZIP, archives.COMPOUND))


def text_of(name: str, data: bytes, encoding: str | None) -> str:
    if data.startswith(b"%PDF"):
        raise InvalidInput(f"{name} is a PDF, not a table; export it as XLSX or CSV.")
    text = decode(data, name, encoding).replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InvalidInput(f"{name} is empty.")
    return text


def _damaged(name: str) -> str:
    return f"{name} is damaged or locked, or is no workbook; save it again as XLSX or CSV."


def _workbook_sheets(name: str, data: bytes, most_unpacked: int) -> list[Sheet]:
    from metis_site.loading.formats import ods, xls, xlsx

    with archives.refusing_damage(_damaged(name), *xls.DAMAGE):
        if data.startswith(archives.COMPOUND):
            return xls.sheets(data)
        archive = archives.opened(name, data, most_unpacked)
        if "xl/workbook.bin" in archive.NameToInfo:
            return xls.Workbook(name, archive).sheets()
        if "content.xml" in archive.NameToInfo:
            return ods.sheets(name, archive)
        return xlsx.sheets(name, data, archive)


def _text_sheets(name: str, text: str, fit: Fit, most_rows: int) -> list[Sheet]:
    start = text[:5_000].lstrip().lower()
    if start.startswith("mime-version:"):
        raise InvalidInput(f"{name} is a web page archive (MHTML); save it as XLSX or CSV.")
    is_a_page = re.search(r"<(!doctype html|html|table|meta|body|style)\b", start)
    if start.startswith("<") and is_a_page and "<workbook" not in start:
        from metis_site.loading.formats import html_tables

        return html_tables.sheets(name, text, most_rows)
    if start.startswith(("<?xml", "<workbook")):
        raise InvalidInput(f"{name} is XML; open it in a spreadsheet, and save it as XLSX or CSV.")
    if text_files.is_json(name, text):
        return [Sheet("", partial(_object_rows, name, text))]
    return [text_files.delimited_sheet(name, text, fit, HEADER_WITHIN)]


def _object_rows(name: str, text: str) -> Iterator[Numbered]:
    keys: dict[str, object] = {}
    for number, item in text_files.numbered_objects(name, text):
        if not isinstance(item, dict):
            raise InvalidInput(f"{name}, row {number}: It is not an object of fields and values.")
        keys |= item
    yield 0, list(keys)
    for number, item in text_files.numbered_objects(name, text):
        values = ("" if (value := item.get(key)) is None else value for key in keys)
        yield number, [one if isinstance(one, str) else json.dumps(one) for one in values]


def _filled_rows(name: str, sheet: Sheet) -> Iterator[Numbered]:
    with archives.refusing_damage(_damaged(name)):
        yield from (row for row in sheet.read() if "".join(row[1]).strip())


def _chosen(name: str, sheets: list[Sheet], wanted: str | None, fit: Fit) -> Sheet:
    """The one sheet that has the columns needed, or else the nearest to it."""
    titles = [sheet.title for sheet in sheets]
    if wanted and titles != [""]:
        sheets = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
        if not sheets:
            raise WhichSheet(
                f"{name} has no sheet {quoted(wanted)}; {suggestion(wanted, titles)}", titles
            )
    merits = []
    for sheet in sheets:
        if top := [cells for _, cells in islice(_filled_rows(name, sheet), HEADER_WITHIN)]:
            best = max(map(fit, top))
            is_a_table = len(top) > 1 and (best > 0 or len(filled_cells(top[-1])) > 1)
            merits.append(((is_a_table, min(best, COMPLETE), not sheet.is_hidden), sheet))
    if not merits:
        raise InvalidInput(f"{name} has no rows to load.")
    highest = max(merit for merit, _ in merits)
    first, *others = (sheet for merit, sheet in merits if merit == highest)
    if others and highest[0]:
        both = f"{quoted(first.title)} and {quoted(others[0].title)}"
        raise WhichSheet(f"{name} has rows on the sheets {both}; choose one sheet.", titles)
    return first


def _header_at(top: list[list[str]], fit: Fit) -> int:
    """The row that fits best, or else the first that is as wide as most rows are."""
    fits = list(map(fit, top))
    if max(fits) >= COMPLETE:
        return fits.index(max(fits))
    spans = [[at for at, cell in enumerate(cells) if cell.strip()] for cells in top]
    widths = Counter(span[-1] + 1 for span in spans if len(span) > 1)
    usual = widths.most_common(1)[0][0] if widths else 0
    wide = [at for at, span in enumerate(spans) if span[-1] + 1 >= usual]
    fullest = max(len(spans[at]) for at in wide)
    return next(at for at in wide if 3 * len(spans[at]) >= 2 * fullest)


def _lines(
    table: Table, header: Numbered, rows: Iterator[Numbered], non_data: NonDataRows, most_rows: int
) -> Iterator[Line]:
    last, headings, width, count = header[0], filled_cells(header[1]), len(table.header), 0
    for number, cells in rows:
        filled, inside = filled_cells(cells), cells[:width]
        if filled == headings:
            last = number
        elif non_data.includes(filled) or (table.sheet and not any(inside)):
            table.left_out.append((number, " ".join(filled)))
        else:
            fault = non_data.fault_in(filled, follows_a_gap=number > last + 1)
            last = last if fault else number
            if len(cells) > width and (beyond := filled_cells(cells[width:])):
                fault = _overflow_fault(table, number, beyond[0], cells)
            count += 1
            yield Line(number, inside + [""] * (width - len(inside)), fault)
        if max(count, len(table.left_out)) > most_rows:
            raise too_many_rows(table.name, most_rows)


def _overflow_fault(table: Table, number: int, value: str, cells: list[str]) -> str:
    if not table.sheet:
        return "It has more cells than the header; put quotes round text that holds the separator."
    place = [cell.strip() for cell in cells].index(value, len(table.header))
    return (
        f"Cell {grids.cell_name(number, place)} is under no heading; name its column, or clear it."
    )
