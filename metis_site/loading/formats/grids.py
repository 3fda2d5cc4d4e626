"""What every format is read into: sheets of numbered rows, whose cells are text as it was shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any, NamedTuple

from audit.refusals import InvalidInput

MOST_COLUMNS = 16_384  # as in Excel
Numbered = tuple[int, list[str]]


@dataclass
class Sheet:
    title: str  # empty for a text file
    read: Callable[[], Iterator[Numbered]]  # starts again from the top at each call
    is_hidden: bool = False
    has_more_rows_than: Callable[[int], bool] = lambda most: False  # if that is quick to tell
    separator: str = ""  # of CSV and its relatives


class TypedCell(str):
    """A cell that holds a date, a time or a truth value, with that value."""

    value: Any

    @classmethod
    def of(cls, value: Any) -> "TypedCell":
        if isinstance(value, datetime) and value.time() == time():
            value = value.date()
        cell = cls(value)
        cell.value = value
        return cell


class UnreadableCell(str):
    """A cell whose value is not in the file. It matters only in a column that is used."""

    problem: str

    @classmethod
    def because(cls, problem: str, shown: str = "") -> "UnreadableCell":
        cell = cls(shown)
        cell.problem = problem
        return cell

    @classmethod
    def error(cls, shown: str) -> "UnreadableCell":
        return cls.because(f"holds the spreadsheet error {shown}; correct the cell.", shown)


UNCALCULATED = UnreadableCell.because(
    "holds a formula with no saved value; open the workbook, let it calculate, and save it.", "="
)
MERGED_ACROSS = UnreadableCell.because(
    "is merged with the cell on its left; unmerge them, and give each column its value."
)


class Merge(NamedTuple):
    """Rows count from 1 and columns from 0. Both ends are included."""

    top: int
    left: int
    bottom: int
    right: int


def cell_name(row: int, place: int) -> str:
    letters, place = "", place + 1
    while place:
        place, letter = divmod(place - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


def put(cells: list[str], place: int, cell: str) -> None:
    if place >= MOST_COLUMNS:
        raise InvalidInput(f"A row has too many columns; the limit is {MOST_COLUMNS:,}.")
    cells.extend([""] * (place + 1 - len(cells)))
    cells[place] = cell


class Merges:
    """Gives a merged cell's value to each of its rows. A merge must be added before its top row."""

    def __init__(self, merges: Iterable[Merge] = ()) -> None:
        self._starting: dict[int, list[Merge]] = defaultdict(list)
        for merge in merges:
            self.add(merge)

    def add(self, merge: Merge) -> None:
        self._starting[merge.top].append(merge)

    def spread(self, rows: Iterable[Numbered]) -> Iterator[Numbered]:
        covering: list[tuple[Merge, str]] = []
        for number, cells in rows:
            for merge in self._starting.pop(number, ()):
                if merge.left < len(cells) and cells[merge.left]:
                    covering.append((merge, cells[merge.left]))
            covering = [one for one in covering if one[0].bottom >= number]
            if not any(cells):
                continue  # a tall cell beside nothing makes no second row
            for merge, value in covering:
                put(cells, merge.right, "")
                across = [MERGED_ACROSS] * (merge.right - merge.left)
                cells[merge.left : merge.right + 1] = [value, *across]
            yield number, cells
