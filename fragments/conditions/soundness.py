"""Finds conditions that are well formed, but that the gate would not read as a person does.

New conditions with such a fault are refused. Stored ones are withheld until reviewers mend them.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from audit.refusals import quoted
from fragments.conditions import fields, units
from fragments.conditions.ranges import LOWER, UPPER, Range
from fragments.conditions.vocabulary import as_list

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
    if not (len(lower.bounds) == len(upper.bounds) == 1):
        return False
    (start_kind, start), (end_kind, end) = lower.bounds[0], upper.bounds[0]
    if start_kind not in LOWER or end_kind not in UPPER:
        return False
    converted = lower.in_own_unit(f"{end} {upper.unit}")
    width = (Fraction(end) if converted is None else converted) - Fraction(start)
    return width > 0 or (width == 0 and (start_kind, end_kind) != ("above", "below"))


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


def _is_a_limit(text: str, *, is_reading: bool) -> bool:
    """A bare 10-20 stays text, since it is as often a size or a grade."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").split())
    if _COMPARISON.search(text):
        return True
    if not is_reading:
        return False
    dashed = _DASHED.fullmatch(text)
    return bool(_LIMIT_IN_WORDS.search(text) or (dashed and units.find_unit(dashed[1])))
