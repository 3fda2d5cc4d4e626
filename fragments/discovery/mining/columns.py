"""Turns one column's cells into numbers or categories, a batch at a time, or says why not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from math import nan

import numpy as np
from numpy.typing import NDArray

from fragments.conditions import units
from fragments.conditions.matching import nested
from fragments.conditions.placeholders import is_placeholder, is_sentinel
from fragments.conditions.units import NUMBER_AND_REST
from fragments.conditions.validation import clean_conditions
from fragments.conditions.vocabulary import Definition, Terms, loosely, normalise
from fragments.discovery.logs import Why
from fragments.discovery.mining.headings import Disclosure, Heading
from fragments.formats.values import (
    ORDERS,
    Order,
    WrittenDate,
    is_a_time_of_day,
    moment_in,
    with_decimal_point,
)

# Reads a column's numbers as its author wrote them: 1,551.5 or 1.551,5, bare or with a unit.

Numbers = NDArray[np.float64]


class NumberReader:
    """For one column. A cell that holds no number, or a logger's -9999, becomes NaN."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.mark = ""  # the decimal mark, once a cell has shown it

    def read(self, cells: Sequence[str]) -> Numbers:
        try:
            numbers = self._read_plain(cells)
        except ValueError:
            known = {cell: self._read_one(cell) for cell in dict.fromkeys(cells)}
            numbers = np.array([known[cell] for cell in cells])
        numbers[~(np.abs(numbers) < 1e15)] = nan
        for low in np.unique(numbers[numbers <= -999])[:20]:
            if is_sentinel(str(low)):
                numbers[numbers == low] = nan
        return numbers

    def _read_plain(self, cells: Sequence[str]) -> Numbers:
        """Most columns need no more than this, which is several times quicker."""
        joined = "".join(cells)
        if "_" in joined or (self.mark == "," and "." in joined):  # Python reads 1_2 as 12
            raise ValueError
        if self.mark == ",":
            cells = [cell.replace(",", ".") for cell in cells]
        if "" in cells:
            cells = [cell or "nan" for cell in cells]
        return np.fromiter(map(float, cells), float, len(cells))

    def _read_one(self, cell: str) -> float:
        text = with_decimal_point(cell, self.mark or ".")
        parts = NUMBER_AND_REST.fullmatch(text)
        if parts is None:
            return nan
        if not parts[2]:
            return float(parts[1])
        # A letter straight after digits makes a name, such as bay 12A or mould 3K.
        if re.fullmatch(r"\d+[A-Za-z]", text) or not (given := units.find_unit(parts[2])):
            return nan
        self.unit = self.unit or parts[2]
        wanted = units.find_unit(self.unit)
        if given == wanted:
            return float(parts[1])
        same = units.convert(Fraction(parts[1]), given, wanted) if wanted else None
        return nan if same is None or abs(same) > 1e15 else float(same)


# Turns one column's cells into numbers or categories, a batch at a time, or says why not.

MOST_CATEGORIES = 2_000
MOST_UNDER_AN_ID = 50  # "Mould no" with 12 values is a category, and "Order no" is not
LABEL_LIMIT = 60
SAMPLED = 300
_BLANKS = {"", "n/a", "na", "?", "#n/a"}


@dataclass(frozen=True)
class Column:
    """NaN in `values` is a missing cell. With `labels`, each value is the place of its label."""

    heading: Heading
    values: Numbers
    unit: str = ""
    labels: tuple[str, ...] = ()
    hidden: frozenset[int] = frozenset()  # the places of the labels that may not be shown
    may_be_badges: bool = False  # whole numbers with no unit, which the user has not included


class ColumnReader:
    def __init__(self, heading: Heading, disclosure: Disclosure, why: Why | None) -> None:
        self.heading, self.disclosure = heading, disclosure
        self.why = why  # once set, no cell is read
        self.numbers = NumberReader(heading.unit)
        self.holds_dates = False
        self.only_value = ""  # of a category that never changes
        self._is_empty = True
        # Each distinct text gets a code. Once there are too many, only numbers are kept.
        self._texts: dict[str, int] | None = {}
        self._codes: list[np.ndarray] = []
        self._numbers: list[Numbers] = []
        self._words = 0  # cells that hold something other than a number

    def add(self, cells: Sequence[str]) -> None:
        if self._is_empty and not self.why:
            self._look_at_first([*islice(filter(str.strip, cells), SAMPLED)])
        if self.why:
            return
        if (texts := self._texts) is None:
            self._numbers.append(numbers := self.numbers.read(cells))
            unread = (cells[row] for row in np.flatnonzero(np.isnan(numbers)).tolist())
            self._words += sum(bool(cell) and not is_blank(cell) for cell in unread)
            return
        for cell in dict.fromkeys(cells):
            texts.setdefault(cell, len(texts))
        self._codes.append(np.fromiter(map(texts.__getitem__, cells), np.int32, len(cells)))
        if len(texts) > MOST_CATEGORIES:
            some = list(texts)[:MOST_CATEGORIES]
            if np.isnan(self.numbers.read(some)).mean() > 0.5:
                self.why = Why.IDS
            else:
                self._read_codes_as_numbers(list(texts))
            self._texts, self._codes = None, []

    def finish(self) -> Column | Why:
        if self.why:
            return self.why
        if self._texts is not None:
            self._read_codes_as_numbers(list(self._texts))
        numbers, self._numbers = np.concatenate(self._numbers), []
        known = numbers[~np.isnan(numbers)]
        heading = self.heading
        is_a_switch = not self.numbers.unit and bool(np.isin(known, (0, 1)).all())
        if heading.is_a_field or heading.names_an_id or is_a_switch:
            return self._categories()
        if len(known) < 4 * self._words:
            return self._categories()
        if known.min(initial=np.inf) >= known.max(initial=-np.inf):
            return Why.CONSTANT
        if not (self.numbers.unit or heading.names_a_clock) and _count_rows(known):
            return Why.IDS
        is_vouched_for = self.numbers.unit or heading in self.disclosure.included
        may_be_badges = not (is_vouched_for or (known % 1).any())
        return Column(heading, numbers, self.numbers.unit, may_be_badges=may_be_badges)

    def _look_at_first(self, cells: list[str]) -> None:
        self._is_empty = not cells
        self.holds_dates = are_dates(cells)
        if self.holds_dates or are_times_of_day(cells):
            self.why = Why.TIME

    def _read_codes_as_numbers(self, texts: list[str]) -> None:
        numbers, codes = self.numbers.read(texts), np.concatenate(self._codes)
        words = [n for n in np.flatnonzero(np.isnan(numbers)) if not is_blank(texts[n])]
        self._numbers.append(numbers[codes])
        self._words += int(np.isin(codes, words).sum())

    def _categories(self) -> Column | Why:
        if self._texts is None:
            return Why.IDS
        spellings = {text: loosely(normalise(text)) for text in self._texts if not is_blank(text)}
        labels: dict[str, str] = {}
        for text, same in spellings.items():
            labels.setdefault(same, " ".join(text.split()))
        codes = np.concatenate(self._codes)
        most = MOST_UNDER_AN_ID if self.heading.names_an_id else MOST_CATEGORIES
        if len(labels) > max(len(codes) / 10, 5) or (
            len(labels) > most and not self.heading.is_a_field
        ):
            return Why.IDS
        if not labels:
            return Why.CONSTANT
        usable = [same for same, label in labels.items() if _gate_takes(self.heading.key, label)]
        if not usable:
            return Why.UNUSABLE
        places = {same: place for place, same in enumerate(usable)}
        values = np.array([places.get(spellings.get(t, ""), np.nan) for t in self._texts])[codes]
        texts = tuple(labels[same] for same in usable)
        hidden = {n for n, t in enumerate(texts) if not self.disclosure.allows(self.heading, t)}
        if len(usable) == 1 and not np.isnan(values).any():
            self.only_value = "" if hidden else texts[0]
            return Why.CONSTANT
        return Column(self.heading, values.astype(float), labels=texts, hidden=frozenset(hidden))


@lru_cache(maxsize=4_096)
def is_blank(cell: str) -> bool:
    """A log means what it says by "none" or "fault", as a plant does that makes them terms."""
    value = normalise(cell)
    return value in _BLANKS or is_placeholder("", value, Terms([Definition("", value)]))


def _count_rows(numbers: Numbers) -> bool:
    """Whether these are serial numbers: whole, all different, and in order or close together."""
    if len(numbers) < 30 or (numbers % 1).any() or len(np.unique(numbers)) < len(numbers):
        return False
    steps = np.diff(numbers)
    return bool((steps > 0).all() or (steps < 0).all() or np.ptp(numbers) < 10 * len(numbers))


def _gate_takes(key: str, label: str) -> bool:
    try:
        clean_conditions(nested({key: label}))
    except ValueError:
        return False
    return len(label) <= LABEL_LIMIT


# Reads a column of dates, only to put a log's rows in order.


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
