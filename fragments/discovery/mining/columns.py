"""Turns one column's cells into numbers or categories, a batch at a time, or says why not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from fragments.conditions.matching import nested
from fragments.conditions.placeholders import is_placeholder
from fragments.conditions.validation import clean_conditions
from fragments.conditions.values import loosely, normalise
from fragments.conditions.vocabulary import Definition, Terms
from fragments.discovery.mining import times
from fragments.discovery.mining.headings import Heading
from fragments.discovery.mining.numerals import NumberReader, Numbers
from fragments.discovery.mining.people import Disclosure
from fragments.discovery.results import Why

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
        self.holds_dates = times.are_dates(cells)
        if self.holds_dates or times.are_times_of_day(cells):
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
