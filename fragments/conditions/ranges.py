"""Ranges of readings, such as 60 to 80 °C. Nothing is rounded: numbers are exact fractions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from itertools import count, pairwise
from typing import Any

from audit.refusals import quoted, suggestion
from fragments.conditions import units
from fragments.conditions.units import NUMBER, NUMBER_AND_REST

LOWER, UPPER = ("min", "above"), ("max", "below")
BOUND_WORDS = {"min": "at least", "above": "above", "max": "at most", "below": "below"}


class Side(StrEnum):
    UNDER = "under"
    WITHIN = "within"
    OVER = "over"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Range:
    bounds: tuple[tuple[str, str], ...]  # as ("min", "60")
    unit: str = ""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Range":
        bounds = tuple((name, str(stored[name])) for name in BOUND_WORDS if name in stored)
        return cls(bounds, stored.get("unit", ""))

    def __str__(self) -> str:
        ends = " and ".join(f"{BOUND_WORDS[name]} {number}" for name, number in self.bounds)
        return f"{ends} {self.unit}".strip()

    def side(self, reading: str) -> Side:
        value = self.in_own_unit(reading)
        if value is None:
            return Side.UNREADABLE
        for name, number in self.bounds:
            bound = Fraction(number)
            if (name == "min" and value < bound) or (name == "above" and value <= bound):
                return Side.UNDER
            if (name == "max" and value > bound) or (name == "below" and value >= bound):
                return Side.OVER
        return Side.WITHIN

    def in_own_unit(self, reading: str) -> Fraction | None:
        parts = NUMBER_AND_REST.fullmatch(reading.replace("\u2212", "-").strip())
        if parts is None:
            return None
        if not parts[2]:
            return Fraction(parts[1])
        source, target = units.find_unit(parts[2]), units.find_unit(self.unit)
        return units.convert(Fraction(parts[1]), source, target) if source and target else None


def clean_range(raw: Mapping[Any, Any], name: str) -> dict[str, Any]:
    """Errors are the rest of a sentence, as in `validation`."""
    given = {key: value for key, value in raw.items() if value is not None}
    for key in given.keys() - {*BOUND_WORDS, "unit"}:
        hint = suggestion(key, [*BOUND_WORDS, "unit"])
        raise ValueError(f"has {quoted(key)} in the range for {name}; {hint}")
    cleaned = {key: _bound(given[key], name) for key in BOUND_WORDS if key in given}
    lower, upper = ([key for key in end if key in cleaned] for end in (LOWER, UPPER))
    if not cleaned or len(lower) > 1 or len(upper) > 1:
        raise ValueError(f"has a range for {name} that needs one of min or above, max or below.")
    if lower and upper:
        width = Fraction(str(cleaned[upper[0]])) - Fraction(str(cleaned[lower[0]]))
        if width < 0 or (width == 0 and lower + upper != ["min", "max"]):
            raise ValueError(f"has a range for {name} that nothing can fall in; check its ends.")
    if "unit" in given:
        if not (
            isinstance(unit := given["unit"], str) and len(unit) < 32 and units.find_unit(unit)
        ):
            raise ValueError(
                f"has the unknown unit {quoted(unit)} for {name}; use one such as °C, bar or rpm, "
                "or leave it out and send bare numbers."
            )
        cleaned["unit"] = unit.strip()
    return cleaned


def _bound(raw: Any, name: str) -> Any:
    """A JSON number where that is exact in every database, and otherwise its digits."""
    is_number = isinstance(raw, int | float) and not isinstance(raw, bool) and abs(raw) < 1e200
    text = repr(raw) if is_number else raw.strip() if isinstance(raw, str) else ""
    if len(text) > 64 or not re.fullmatch(NUMBER, text):
        raise ValueError(f"has a bound for {name} that is not a finite number, such as 60 or 8.6.")
    exact = Fraction(text)
    if abs(exact) >= 10**15:
        return text
    if exact.denominator == 1:
        return int(exact)
    return float(text) if Fraction(repr(float(text))) == exact else text


# Readings to try against some ranges: one on each bound, and one in each gap between bounds.


def readings_around(ranges: list[Range], avoiding: Iterable[str] = ()) -> list[str]:
    """Readings with a unit come first, since each range takes a bare number in its own unit."""
    spellings = dict.fromkeys(span.unit for span in ranges if span.unit)
    if len({unit.kind for unit in map(units.find_unit, spellings) if unit}) > 1:
        spellings["K"] = None  # the one unit that is of two kinds
    numbers = [n for text in avoiding if (n := Range(()).in_own_unit(text)) is not None]
    return [
        f"{number} {unit}".strip()
        for unit in (*spellings, "")
        for number in _on_and_between(sorted({*_bounds_in(unit, ranges), *numbers}))
    ]


def _bounds_in(spelling: str, ranges: list[Range]) -> Iterator[Fraction]:
    target = units.find_unit(spelling)
    for span in ranges:
        source = units.find_unit(span.unit)
        for bound in (Fraction(number) for _, number in span.bounds):
            if not spelling:
                yield bound
            elif source and target and (same := units.convert(bound, source, target)) is not None:
                yield same


def _on_and_between(points: list[Fraction]) -> Iterator[str]:
    if not points:
        return
    for low, high in pairwise([points[0] - 2, *points, points[-1] + 2]):
        middles = (round((low + high) / 2, places) for places in count())
        yield from _decimal(next(middle for middle in middles if low < middle < high))
    for point in points:
        yield from _decimal(point)


def _decimal(number: Fraction) -> Iterator[str]:
    """Nothing for a third, say. A bound like that is tried in its own unit, where it is exact."""
    for places in range(number.denominator.bit_length()):
        if (scaled := number * 10**places).denominator == 1:
            yield f"{Decimal(f'{scaled}e-{places}'):f}"
            return
