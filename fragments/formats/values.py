"""Reads numbers and dates as exports write them.

A value such as 1,551 or 03/04/2026 has two meanings. This says which a value proves, and reads it
by the one that it is given. The caller settles the matter from the whole column.
"""

import re
from collections.abc import Iterable
from datetime import date, time
from typing import Literal, NamedTuple

_SPACING = re.compile(r"(?<=\d)[ '\u00a0\u2019\u202f](?=\d{3})")
_MARKED = re.compile(r"[+\u2212-]?(\d*[.,][\d.,]*\d)(?:[eE][+-]?\d+)?\s*([^\d\s:/.,-].*)?")
_COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_OTHER = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[+-]?\d{{1,3}}(\{mark}\d{{2,3}})*\{mark}\d{{3}}(?!\d)") for mark in ".,"
}

Order = Literal["day-first", "month-first"]
ORDERS: tuple[Order, ...] = ("day-first", "month-first")

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTH = rf"(?:{'|'.join(month[:3] for month in _MONTHS)})[a-z]{{0,6}}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = r"(?P<clock>\d\d?:\d\d(?::\d\d)?)(?P<fraction>[.,]\d+)? ?(?P<half>[ap]m)?"
_DATES = [
    re.compile(rf"{_WEEKDAY}{day}(?:[T ,_]+{_TIME} ?(?P<zone>.*))?", re.IGNORECASE)
    for day in (
        rf"(?P<year>\d{{4}})[./-](?P<month>\d\d?|{_MONTH})[./-](?P<day>\d\d?)",
        r"(?P<day>\d\d?)[./-] ?(?P<month>\d\d?)[./-] ?(?P<year>\d{4}|\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>0\d|1[0-2])(?P<day>[0-3]\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[ ./-]*(?P<month>{_MONTH})[ ,./-]*(?P<year>\d{{4}}|\d\d)",
        rf"(?P<month>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
    )
]
_IN_EITHER_ORDER = _DATES[1]
_TIME_OF_DAY = re.compile(_TIME, re.IGNORECASE)


def decimal_marks(cells: Iterable[str]) -> tuple[set[str], set[str]]:
    """The marks that these cells prove to be decimal, and those that may mark thousands."""
    proven, doubtful = set(), set()
    for cell in set(cells):
        if parts := _MARKED.fullmatch(_SPACING.sub("", cell.strip())):
            marks = re.findall("[.,]", parts[1])
            if _COULD_BE_THOUSANDS.fullmatch(parts[1]):
                doubtful.add(marks[0])
            elif marks.count(marks[-1]) == 1:
                proven.add(marks[-1])
            elif _GROUPED[marks[-1]].fullmatch(parts[1]):
                proven.add(_OTHER[marks[-1]])
    return proven, doubtful


def with_decimal_point(cell: str, decimal_mark: str) -> str:
    """A cell that starts with a number, such as "1.551,5 kg", as "1551.5 kg"."""
    text = _SPACING.sub("", cell.strip()).replace("\u2212", "-")
    thousands = _OTHER[decimal_mark]
    if grouped := _GROUPED[thousands].match(text):
        text = grouped[0].replace(thousands, "") + text[grouped.end() :]
    return re.sub(r"^([+-]?\d*),(?=\d)", r"\1.", text)


class WrittenDate(NamedTuple):
    year: str
    month: str
    day: str
    has_either_order: bool  # as 03/04/2026 has, in which case `day` is what was written first

    @property
    def evident_order(self) -> Order | None:
        """The only order that it can have, as with 31/03/2026."""
        if not self.has_either_order or (int(self.day) > 12) == (int(self.month) > 12):
            return None
        return "day-first" if int(self.day) > 12 else "month-first"

    def read(self, order: Order) -> date:
        """Raises `ValueError` if there is no such day."""
        day, month = self.day, self.month.lower()
        if self.has_either_order and order == "month-first":
            day, month = month, day
        if not month.isdigit():
            month = str([name.startswith(month) for name in _MONTHS].index(True) + 1)
        century = 0 if len(self.year) == 4 else 2000 if int(self.year) < 69 else 1900
        return date(century + int(self.year), int(month), int(day))


class WrittenMoment(NamedTuple):
    date: WrittenDate
    time: time | None
    zone: str  # whatever follows the time


def moment_in(cell: str) -> WrittenMoment | None:
    """None unless the cell is a date, with or without a time."""
    text = " ".join(cell.split())
    for form in _DATES:
        if parts := form.fullmatch(text):
            is_either = form is _IN_EITHER_ORDER
            written = WrittenDate(parts["year"], parts["month"], parts["day"], is_either)
            try:
                return WrittenMoment(written, _time(parts), parts["zone"] or "")
            except ValueError:
                return None
    return None


def is_a_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell.strip()))


def _time(parts: re.Match[str]) -> time | None:
    if not parts["clock"]:
        return None
    hour, minute, second, *_ = map(int, [*parts["clock"].split(":"), 0])
    if half := parts["half"]:
        hour = hour % 12 + 12 * (half.lower() == "pm")
    return time(hour, minute, second, int((parts["fraction"] or ".")[1:7].ljust(6, "0")))
