"""Finds conditions that are well formed, but that the gate would not read as a person does.

New conditions with such a fault are refused. Stored ones are withheld until reviewers mend them.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations
from typing import Any

from audit.refusals import quoted
from fragments.conditions import fields, units
from fragments.conditions.ranges import LOWER, UPPER, Range, Side, readings_around
from fragments.conditions.vocabulary import as_list, normalise

_N = r"[+\-\u2212]?[0-9]*[.,]?[0-9]+"
_COMPARISON = re.compile(rf"(?:[<>≤≥≦≧⩽⩾]=?|=[<>])\s*{_N}|^(?:!=|≠|<>)|[0-9]\s*[<>≤≥]")
_LIMIT_IN_WORDS = re.compile(
    rf"""
    ^(?: above | below | over | under | at\ least | at\ most | up\ to | between | exceeds?
       | exceeding | (?:min|max)(?:imum)?\.?:? | (?:not?\ )?[a-z]+\ than(?:\ or\ equal\ to)?
    )\ {_N}
    | ^{_N}[^0-9]{{0,12}}?(?:
        \ (?:or|and)\ (?:more|less|above|below|over|under|higher|lower|greater|up)$
        | \ (?:min|max)imum$ | \ max\.?$ | \+$ | (?:\ to\ |\.\.+|…|±|\+/-)\ ?{_N}
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DASHED = re.compile(rf"{_N}[^0-9]{{0,8}}?[-\u2013\u2014~] ?{_N} ?([^0-9].*)")


def faults(tests: Iterable[Mapping[str, Any]]) -> list[str]:
    """Takes the flat conditions and each exclusion. A fault is the rest of a sentence."""
    found = (
        fault
        for flat in tests
        for name, value in flat.items()
        for fault in _faults_of(name, as_list(value))
    )
    return list(dict.fromkeys(found))


def leave_no_gap(lower: Range, upper: Range) -> bool:
    """Whether one range with only a lower end and one with only an upper end take every number."""
    kinds = tuple(kind for span in (lower, upper) for kind, _ in span.bounds)
    if len(kinds) != 2 or kinds[0] not in LOWER or kinds[1] not in UPPER:
        return False
    width = _width(lower, upper)
    return width > 0 or (width == 0 and kinds != ("above", "below"))


def _width(lower: Range, upper: Range) -> Fraction | float:
    """From the start of one range to the end of another."""
    starts = [Fraction(number) for kind, number in lower.bounds if kind in LOWER]
    ends = [number for kind, number in upper.bounds if kind in UPPER]
    if not (starts and ends):
        return math.inf
    converted = lower.in_own_unit(f"{ends[0]} {upper.unit}")
    return (Fraction(ends[0]) if converted is None else converted) - starts[0]


def excludes_itself(
    tests: Mapping[str, Any], exclusions: Iterable[Mapping[str, Any]]
) -> str | None:
    """The field that exclusions leave no value of, going by the words alone.

    An approval is also checked against the vocabulary and the register.
    """
    left = {name: as_list(value) for name, value in tests.items()}
    for exclusion in (one for one in exclusions if one.keys() <= left.keys()):
        spared = {
            name: [v for v in left[name] if not any(_is_within(v, e) for e in as_list(excluded))]
            for name, excluded in exclusion.items()
        }
        partly = {name: values for name, values in spared.items() if values}
        if not partly:
            return next(iter(exclusion))
        if len(partly) == 1:
            left |= partly
    return None


def _is_within(value: Any, excluded: Any) -> bool:
    if isinstance(excluded, str):
        is_alike = isinstance(value, str) and normalise(value) == normalise(excluded)
        return is_alike and not units.differ_in_unit(value, excluded)
    outer = Range.of(excluded)
    if isinstance(value, str):
        return outer.side(value) is Side.WITHIN
    inner = Range.of(value)
    inside = (one for one in readings_around([inner, outer]) if inner.side(one) is Side.WITHIN)
    return all(outer.side(one) is Side.WITHIN for one in inside)


def _faults_of(name: str, values: list[Any]) -> Iterator[str]:
    if meant := fields.CALLED.get(name):
        yield f"a reading named {name}, which is the label of the field {meant}; use that field."
    for text in (value for value in values if isinstance(value, str)):
        if _is_a_limit(text, is_reading=name not in fields.NAMED):
            hint = (
                "list the values that you mean."
                if name in fields.NAMED
                else 'give a range such as {"above": 90, "unit": "°C"}, or choose a comparison '
                "in the console."
            )
            yield f"{quoted(text)} for {name}, a limit that would be compared as text; {hint}"
    ranges = [Range.of(value) for value in values if not isinstance(value, str)]
    for span in ranges:
        if span.unit and not units.find_unit(span.unit):
            yield (
                f"the unit {quoted(span.unit)} for {name}, whose capitals make it another unit; "
                "write the unit's own symbol."
            )
        for other in (other for other in ranges if leave_no_gap(span, other)):
            yield (
                f"{name} {span} or {other}, which is every number; give one range with both ends."
            )
    for one, other in combinations(dict.fromkeys(ranges), 2):
        if _width(one, other) > 0 and _width(other, one) > 0:
            yield (
                f"two ranges for {name} that overlap, “{one}” and “{other}”. Either would do, so "
                "one does not narrow the other; give one range with the ends that you mean."
            )


def _is_a_limit(text: str, *, is_reading: bool) -> bool:
    """A bare 10-20 stays text, since it is as often a size or a grade."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").split())
    if _COMPARISON.search(text):
        return True
    if not is_reading:
        return False
    dashed = _DASHED.fullmatch(text)
    return bool(_LIMIT_IN_WORDS.search(text) or (dashed and units.find_unit(dashed[1])))
