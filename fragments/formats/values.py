"""Reads numbers and dates as exports write them.

A value such as 1,551 or 03/04/2026 has two meanings. This says which a value proves, and reads it
by the one that it is given. The caller settles the matter from the whole column.
"""

import re
from collections.abc import Iterable
from datetime import date, time
from functools import lru_cache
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
_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?:[.,](\d+))? ?([ap]m)? ?(.*)", re.IGNORECASE)
_BEFORE_A_TIME = re.compile(r"[Tt ,_] ?(?=\d\d?:)")
_DATES = [
    re.compile(_WEEKDAY + day, re.IGNORECASE)
    for day in (
        rf"(?P<year>\d{{4}})[./-](?P<month>\d\d?|{_MONTH})[./-](?P<day>\d\d?)",
        r"(?P<day>\d\d?)[./-] ?(?P<month>\d\d?)[./-] ?(?P<year>\d{4}|\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>0\d|1[0-2])(?P<day>[0-3]\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[ ./-]*(?P<month>{_MONTH})[ ,./-]*(?P<year>\d{{4}}|\d\d)",
        rf"(?P<month>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
    )
]
_IN_EITHER_ORDER = _DATES[1]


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
    day, *clock = _BEFORE_A_TIME.split(" ".join(cell.split()), maxsplit=1)
    if (written := _date_in(day)) and (rest := _time_in(clock[0]) if clock else (None, "")):
        return WrittenMoment(written, *rest)
    return None


def is_a_time_of_day(cell: str) -> bool:
    return (found := _time_in(cell.strip())) is not None and not found[1]


@lru_cache(maxsize=4_096)  # a log has each day, and often each time, on many rows
def _date_in(text: str) -> WrittenDate | None:
    for form in _DATES:
        if parts := form.fullmatch(text):
            is_either = form is _IN_EITHER_ORDER
            return WrittenDate(parts["year"], parts["month"], parts["day"], is_either)
    return None


@lru_cache(maxsize=4_096)
def _time_in(text: str) -> tuple[time, str] | None:
    """The time, and whatever follows it."""
    if not (parts := _TIME.fullmatch(text)):
        return None
    hour, minute, second, fraction, half, rest = parts.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    try:
        return time(hours, int(minute), int(second or 0), int(fraction[:6].ljust(6, "0"))), rest
    except ValueError:
        return None
