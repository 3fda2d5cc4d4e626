"""Reads a column of dates, only to put a log's rows in order."""

import re
from collections.abc import Sequence
from math import nan

import numpy as np
from dateutil import parser

from fragments.discovery.mining.numerals import Numbers

_DATE = r"""
    \d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)
    | \d\d?[-\ ][A-Za-z]{3,9}[-\ ,]+(?:\d{4}|\d\d) | [A-Za-z]{3,9}\.?\ \d\d?,?\ \d{4}
"""
_TIME = r"(\d\d?):(\d\d)(?::(\d\d))?[\d.,]*\s*([AaPp][Mm])?"
_MOMENT = re.compile(rf"\s*({_DATE})(?:[T\s,_]+{_TIME}.*)?\s*", re.VERBOSE)
_TIME_OF_DAY = re.compile(_TIME)


def are_dates(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_MOMENT.fullmatch(cell)) for cell in cells) > len(cells)


def are_times_of_day(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_TIME_OF_DAY.fullmatch(cell.strip())) for cell in cells) > len(cells)


class TimeReader:
    """Keeps each distinct date as text to the end, when together they show which is the day."""

    def __init__(self) -> None:
        self._dates: dict[str, int] = {"": 0}
        self._parts: list[Numbers] = []

    def add(self, cells: Sequence[str]) -> None:
        self._parts.append(np.array([*map(self._date_and_second, cells)], dtype=float))

    def seconds(self) -> Numbers:
        """NaN where a cell holds no date."""
        parts = np.concatenate(self._parts)
        by_either = [np.array([_day(date, first) for date in self._dates]) for first in (0, 1)]
        days = min(by_either, key=_scatter)
        seconds: Numbers = days[parts[:, 0].astype(int)] * 86_400 + parts[:, 1]
        return seconds

    def _date_and_second(self, cell: str) -> tuple[int, int]:
        if not (parts := _MOMENT.fullmatch(cell)):
            return 0, 0
        date, hour, minute, second, half = parts.groups("0")
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "pm")
        number = self._dates.setdefault(date, len(self._dates))
        return number, hours * 3_600 + int(minute) * 60 + int(second)


def _day(date: str, day_first: int) -> float:
    try:
        is_day_first = bool(day_first) and not date[:4].isdigit()
        return float(parser.parse(date, dayfirst=is_day_first).toordinal())
    except (ValueError, OverflowError):
        return nan


def _scatter(days: Numbers) -> float:
    """Reading 03/04 the wrong way round throws a log's days all over the year."""
    known = days[~np.isnan(days)]
    return float(known.std()) if len(known) else 0
