"""Reads a column of dates, only to put a log's rows in order."""

from collections.abc import Sequence
from math import nan

import numpy as np

from fragments.discovery.mining.numerals import Numbers
from fragments.formats.values import ORDERS, Order, WrittenDate, is_a_time_of_day, moment_in


def are_dates(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(moment_in(cell)) for cell in cells) > len(cells)


def are_times_of_day(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_a_time_of_day, cells)) > len(cells)


class TimeReader:
    """Keeps each distinct date as text to the end, when together they show which is the day."""

    def __init__(self) -> None:
        self._dates: dict[WrittenDate | None, int] = {None: 0}
        self._parts: list[Numbers] = []

    def add(self, cells: Sequence[str]) -> None:
        self._parts.append(np.array([*map(self._date_and_second, cells)], dtype=float))

    def seconds(self) -> Numbers:
        """NaN where a cell holds no date."""
        parts = np.concatenate(self._parts)
        by_either = [np.array([_day(date, order) for date in self._dates]) for order in ORDERS]
        days = min(by_either, key=_scatter)
        seconds: Numbers = days[parts[:, 0].astype(int)] * 86_400 + parts[:, 1]
        return seconds

    def _date_and_second(self, cell: str) -> tuple[int, int]:
        if not (moment := moment_in(cell)):
            return 0, 0
        number, time = self._dates.setdefault(moment.date, len(self._dates)), moment.time
        return number, time.hour * 3_600 + time.minute * 60 + time.second if time else 0


def _day(date: WrittenDate | None, order: Order) -> float:
    try:
        return date.read(date.evident_order or order).toordinal() if date else nan
    except ValueError:
        return nan


def _scatter(days: Numbers) -> float:
    """Reading 03/04 the wrong way round throws a log's days all over the year."""
    known = days[~np.isnan(days)]
    return float(known.std()) if len(known) else 0
