"""Reads the tables of an HTML page, which is what many reports that end in .xls really are."""

import re
from dataclasses import dataclass, field
from functools import partial

from lxml import etree

from audit.refusals import InvalidInput
from metis_site.loading.formats import grids
from metis_site.loading.formats.grids import Merge, Merges, Numbered, Sheet

_BREAKS = {"br", "p", "div", "li"}


@dataclass
class _Table:
    rows: list[Numbered] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    taken_until: dict[int, int] = field(default_factory=dict)  # by column, a merge's last row
    words: list[str] | None = None  # of the cell that is open

    def read(self) -> list[Numbered]:
        return [(number, list(cells)) for number, cells in self.rows]


class _Collector:
    """A target for lxml's parser, so that no tree of the whole page is built."""

    def __init__(self, most_rows: int) -> None:
        self.tables: list[_Table] = []
        self._open: list[_Table] = []
        self._in_code, self._rows_left, self._most_rows = False, 2 * most_rows, most_rows

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._in_code = tag in ("script", "style")
        if tag == "table":
            self._open.append(_Table())
            self.tables.append(self._open[-1])
        elif self._open:
            table = self._open[-1]
            if tag == "tr" or (tag in ("td", "th") and not table.rows):
                table.rows.append((len(table.rows) + 1, []))
                self._rows_left -= 1
                if self._rows_left < 0:
                    raise InvalidInput(
                        f"The page has too many rows; the limit is {self._most_rows:,}."
                    )
            if tag in ("td", "th"):
                self._start_cell(table, attributes)
            elif tag in _BREAKS and table.words is not None:
                table.words.append("\n")

    def _start_cell(self, table: _Table, attributes: dict[str, str]) -> None:
        number, cells = table.rows[-1]
        place = len(cells)
        while table.taken_until.get(place, 0) >= number:
            place += 1
        down, across = (_further(attributes.get(span, "")) for span in ("rowspan", "colspan"))
        grids.put(cells, place, "")
        table.words = []
        if down or across:
            table.merges.append(Merge(number, place, number + down, place + across))
            table.taken_until |= dict.fromkeys(range(place, place + across + 1), number + down)

    def data(self, text: str) -> None:
        if self._open and not self._in_code and (words := self._open[-1].words) is not None:
            words.append(re.sub(r"\s+", " ", text))

    def end(self, tag: str) -> None:
        self._in_code = False
        if tag == "table" and self._open:
            self._open.pop()
        elif tag in ("td", "th") and self._open and (table := self._open[-1]).words is not None:
            table.rows[-1][1][-1] = re.sub(r" ?\n ?", "\n", "".join(table.words)).strip()
            table.words = None

    def close(self) -> list[_Table]:
        return self.tables


def sheets(name: str, text: str, most_rows: int) -> list[Sheet]:
    parser = etree.HTMLParser(target=_Collector(most_rows))
    for start in range(0, len(text), 1_000_000):
        parser.feed(text[start : start + 1_000_000])
    if not (tables := [table for table in parser.close() if table.rows]):
        raise InvalidInput(f"{name} is a web page (HTML) with no table; save it as XLSX or CSV.")
    return [
        Sheet(f"Table {number}", partial(lambda one: Merges(one.merges).spread(one.read()), table))
        for number, table in enumerate(tables, start=1)
    ]


def _further(span: str) -> int:
    return max(int(span) - 1, 0) if re.fullmatch(r"[0-9]{1,4}", span) else 0
