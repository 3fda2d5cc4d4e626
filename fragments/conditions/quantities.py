"""A number with its unit, such as 5 bar, read from text."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from fragments.conditions import units

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
NUMBER_AND_REST = re.compile(rf"({NUMBER})\s*(.*)", re.DOTALL)

_ROUNDING = Fraction(1, 100)


@dataclass(frozen=True)
class Quantity:
    number: Fraction
    unit: units.Unit | None  # None for a bare number

    @classmethod
    @lru_cache(maxsize=2_048)
    def of(cls, text: str) -> "Quantity | None":
        """None unless it is a number, alone or with a unit that Metis knows."""
        parts = NUMBER_AND_REST.fullmatch(_tidied(text))
        if parts is None:
            return None
        unit = units.find_unit(parts[2]) if parts[2] else None
        return None if parts[2] and not unit else cls(Fraction(parts[1]), unit)

    def in_unit_of(self, other: "Quantity") -> Fraction | None:
        """As with a range, a bare number is taken to be in the other's unit."""
        if self.unit is None:
            return self.number
        return units.convert(self.number, self.unit, other.unit) if other.unit else None

    def may_be(self, other: "Quantity") -> bool:
        """Also true if they do not convert, or if one may be the other converted and rounded."""
        converted, back = self.in_unit_of(other), other.in_unit_of(self)
        if converted is None or converted == other.number:
            return True
        if back is None or self.unit in (None, other.unit):
            return False
        return round(back) == self.number != 0 or abs(back - self.number) <= abs(back) * _ROUNDING


def differ_in_unit(one: str, other: str) -> bool:
    """For two texts that differ only in case: whether that makes two units, as in mS and ms."""
    found = [NUMBER_AND_REST.fullmatch(_tidied(text)) for text in (one, other)]
    spellings = [parts[2] for parts in found if parts]
    if len(spellings) < 2 or re.fullmatch(r"\d+[a-zA-Z]", one):  # 12a is the name of bay 12A
        return False
    return units.are_different(*spellings)


def _tidied(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip()
    return re.sub(r"(?<=[0-9])[_-](?=[^\W\d])", " ", text)
