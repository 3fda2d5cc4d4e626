"""Whether a situation's value is an excluded value, may be it, or is clearly another.

This is looser than the matching of conditions, because a mistake here only withholds guidance.
Both values are taken as they were written.
"""

import re
from functools import lru_cache

from fragments.conditions import spelling
from fragments.conditions.quantities import Quantity
from fragments.conditions.values import loosely, normalise

_SWITCH = {
    **dict.fromkeys(("true", "yes", "on", "1.0"), True),
    **dict.fromkeys(("false", "no", "off", "0.0"), False),
}
# These name a switch's position only when the other value is known to be a switch.
_SHORT_SWITCH = {"t": True, "y": True, "f": False, "n": False}
# Words for a measurement, which any number at all may stand for.
_LEVELS = frozenset({"cold", "freezing", "frozen", "frost", "low", "negative", "reverse", "vacuum"})
_SPAN = re.compile(r"([0-9]{1,9})_(?:to_)?([0-9]{1,9})")


@lru_cache(maxsize=2_048)
def is_same(excluded: str, given: str) -> bool:
    one, other = normalise(excluded), normalise(given)
    if loosely(one) == loosely(other):
        return True
    if positions := _positions(one, other):
        return positions[0] == positions[1]
    amount, given_amount = Quantity.of(excluded), Quantity.of(given)
    if amount and given_amount:
        return given_amount.in_unit_of(amount) == amount.number
    return spelling.is_respelling(one, other)


@lru_cache(maxsize=2_048)
def may_be_same(excluded: str, given: str, *, is_reading: bool) -> bool:
    """False only when the given value is clearly another value."""
    if is_same(excluded, given):
        return True
    # The given text may be a list, unless its separators are part of a name, as in hall/1.
    may_be_a_list = len(spelling.pieces(excluded)) == 1 and not Quantity.of(given)
    texts = {given, *(spelling.pieces(given) if may_be_a_list else ())}
    return any(_may_be_one(excluded, text, is_reading) for text in texts)


def opposite(value: str) -> str | None:
    """The other position of a switch, or None if the value is not one."""
    position = _SWITCH.get(loosely(normalise(value)))
    return None if position is None else str(not position).lower()


def _may_be_one(excluded: str, given: str, is_reading: bool) -> bool:
    one, other = normalise(excluded), normalise(given)
    if positions := _positions(one, other):
        return positions[0] == positions[1]
    amount, given_amount = Quantity.of(excluded), Quantity.of(given)
    if amount and given_amount and (is_reading or _are_of_one_kind(amount, given_amount)):
        return given_amount.may_be(amount)
    if one in _SWITCH or (other in _SWITCH and (is_reading or other not in ("on", "off"))):
        return True  # nothing says whether "open" is true
    if amount and _may_be_the_number(amount, other, is_reading):
        return True
    if given_amount and _may_stand_for(given_amount, one, is_reading):
        return True
    return spelling.resembles(one, other)


def _positions(one: str, other: str) -> tuple[bool, bool] | None:
    """The positions of a switch that two normalised values name, if both name one."""
    one, other = loosely(one), loosely(other)
    known = _SWITCH | _SHORT_SWITCH
    if one in known and other in known and (one in _SWITCH or other in _SWITCH):
        return known[one], known[other]
    return None


def _are_of_one_kind(one: Quantity, other: Quantity) -> bool:
    """Outside readings, line 4A is a name and not a current."""
    return (one.unit and one.unit.kind) == (other.unit and other.unit.kind)


def _may_be_the_number(excluded: Quantity, text: str, is_reading: bool) -> bool:
    """Text such as "high", "three" or "1-5" does not say that a value is not 3."""
    return is_reading or not _has_digits(text) or _spans(text, excluded)


def _may_stand_for(given: Quantity, text: str, is_reading: bool) -> bool:
    """A number may be the code of a state, or the measurement behind a word such as "hot"."""
    if _has_digits(text) and not is_reading:
        return _spans(text, given)
    may_be_a_code = given.number >= -1
    return may_be_a_code or bool(given.unit) or not _LEVELS.isdisjoint(spelling.words(text))


def _spans(text: str, amount: Quantity) -> bool:
    ends = _SPAN.fullmatch(text)
    return ends is not None and int(ends[1]) <= amount.number <= int(ends[2])


def _has_digits(text: str) -> bool:
    return any(map(str.isdecimal, text))
