"""Ranges of readings, such as 60 to 80 °C. Nothing is rounded: numbers are exact fractions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import Any

from audit.refusals import quoted, suggestion
from fragments.conditions import units
from fragments.conditions.quantities import NUMBER, NUMBER_AND_REST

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
        cure = suggestion(key, [*BOUND_WORDS, "unit"])
        raise ValueError(f"has {quoted(key)} in the range for {name}; {cure}")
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
