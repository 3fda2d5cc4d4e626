"""Turns one column's cells into numbers or categories, or says why it is of no use."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import nan

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fragments.conditions import units
from fragments.conditions.matching import nested
from fragments.conditions.placeholders import is_placeholder, is_sentinel
from fragments.conditions.units import NUMBER_AND_REST
from fragments.conditions.validation import clean_conditions
from fragments.conditions.vocabulary import Definition, Terms, loosely, normalise
from fragments.discovery.logs import Why
from fragments.discovery.mining.headings import Disclosure, Heading
from fragments.formats.values import decimal_marks, with_decimal_point

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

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


def sample(cells: pl.Series) -> list[str]:
    """Some filled cells, from all along the column."""
    filled = cells.filter(cells != "")
    return filled.gather_every(1 + len(filled) // SAMPLED).to_list()


def marks_in(cells: pl.Series) -> tuple[set[str], set[str]]:
    """The marks that the column proves to be decimal, and those that may mark thousands."""
    return decimal_marks(sample(cells.filter(cells.str.contains("[.,]"))))


def read_column(
    heading: Heading, cells: pl.Series, disclosure: Disclosure, marks_of_log: Collection[str]
) -> Column | Why:
    """A column of numbers like 1,551 follows the log's other columns, and is never guessed at."""
    proven, doubtful = marks_in(cells)
    if doubtful - {"."} and not proven and len(marks_of_log) != 1:
        return Why.COMMAS
    # Where both marks are proven the comma is taken, since 4.5 then still reads.
    mark = min(proven) if proven else max(marks_of_log, default=".")
    numbers, unit, words = _numbers(cells, mark, heading.unit)
    known = numbers[~np.isnan(numbers)]
    is_a_switch = not unit and bool(np.isin(known, (0, 1)).all())
    if heading.is_a_field or heading.names_an_id or is_a_switch:
        return categories(heading, cells, disclosure)
    # A sensor may be down for most of the time, but has only a few ways to say so.
    if len(known) < 4 * len(words) and len(np.unique(known)) < 10 * words.n_unique():
        return categories(heading, cells, disclosure)
    if known.min() == known.max():
        return Why.CONSTANT
    if not unit and _are_serial_numbers(known):
        return Why.IDS
    is_vouched_for = unit or heading in disclosure.included
    return Column(heading, numbers, unit, may_be_badges=not (is_vouched_for or (known % 1).any()))


def categories(heading: Heading, cells: pl.Series, disclosure: Disclosure) -> Column | Why:
    texts = cells.drop_nulls().unique(maintain_order=True)
    if len(texts) > MOST_CATEGORIES:
        return Why.IDS
    spellings = {text: loosely(normalise(text)) for text in texts if not is_blank(text)}
    labels: dict[str, str] = {}
    for text, same in spellings.items():
        labels.setdefault(same, " ".join(text.split()))
    is_numbered = heading.names_an_id and not heading.is_a_field
    if len(labels) > max(len(cells) / 10, 5) or (is_numbered and len(labels) > MOST_UNDER_AN_ID):
        return Why.IDS
    usable = [same for same, label in labels.items() if _gate_takes(heading.key, label)]
    if not usable:
        return Why.UNUSABLE if labels else Why.CONSTANT
    places = {same: place for place, same in enumerate(usable)}
    values = looked_up(cells, {text: places.get(same, nan) for text, same in spellings.items()})
    shown = tuple(labels[same] for same in usable)
    hidden = {n for n, label in enumerate(shown) if not disclosure.allows(heading, label)}
    return Column(heading, values, labels=shown, hidden=frozenset(hidden))


def looked_up(cells: pl.Series, table: dict[str, float]) -> Numbers:
    """NaN for a cell that is not in the table."""
    texts = pl.Series([*table], dtype=pl.String)
    numbers = pl.Series([*table.values()], dtype=pl.Float64)
    return cells.replace_strict(texts, numbers, default=nan).to_numpy()


def persistence(values: np.ndarray) -> float:
    """How far each value is like the one before it, from 0 to nearly 1."""
    series = values - values.mean()
    spread = float(series @ series)
    return min(max(float(series[1:] @ series[:-1]) / spread, 0), 0.9999) if spread else 0


def _numbers(cells: pl.Series, mark: str, unit: str) -> tuple[Numbers, str, pl.Series]:
    """The numbers, their unit, and the cells that hold words. A logger's -9999 becomes NaN."""
    plain = cells.str.replace_many([".", ","], ["'", "."]) if mark == "," else cells
    cast = plain.cast(pl.Float64, strict=False)
    numbers, others = cast.to_numpy(writable=True), cells.filter(cast.is_null())
    texts = others.drop_nulls().unique(maintain_order=True)
    some = [_quantity(text, mark) for text in sample(texts)]
    unit = unit or next((one[1] for one in some if one and one[1]), "")
    if len(texts) > MOST_CATEGORIES and 2 * some.count(None) > len(some):
        return numbers, unit, others  # ids or free text, which are not worth reading one by one
    read = {text: _in_unit(_quantity(text, mark), unit) for text in texts}
    numbers[cast.is_null().to_numpy()] = looked_up(others, read)
    numbers[~(np.abs(numbers) < 1e15)] = nan
    for low in np.unique(numbers[numbers <= -999])[:20]:
        if is_sentinel(str(low)):
            numbers[numbers == low] = nan
    words = [text for text, number in read.items() if np.isnan(number) and not is_blank(text)]
    return numbers, unit, others.filter(others.is_in(words))


def _quantity(cell: str, mark: str) -> tuple[str, str] | None:
    """The number and unit in a cell such as "1.551,5 kg"."""
    text = with_decimal_point(cell, mark)
    parts = NUMBER_AND_REST.fullmatch(text)
    # A letter straight after digits makes a name, such as bay 12A or mould 3K.
    if parts is None or re.fullmatch(r"\d+[A-Za-z]", text):
        return None
    return (parts[1], parts[2]) if not parts[2] or units.find_unit(parts[2]) else None


def _in_unit(quantity: tuple[str, str] | None, unit: str) -> float:
    if quantity is None:
        return nan
    given, wanted = (units.find_unit(one) if one else None for one in (quantity[1], unit))
    if given is None or given == wanted:
        return float(quantity[0])
    same = units.convert(Fraction(quantity[0]), given, wanted) if wanted else None
    return nan if same is None or abs(same) > 1e15 else float(same)


@lru_cache(maxsize=4_096)
def is_blank(cell: str) -> bool:
    """A log means what it says by "none" or "fault", as a plant does that makes them terms."""
    value = normalise(cell)
    return value in _BLANKS or is_placeholder("", value, Terms([Definition("", value)]))


def _are_serial_numbers(numbers: Numbers) -> bool:
    """Such numbers are whole, all different, and in order or close together."""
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
