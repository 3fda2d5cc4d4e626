"""Conditions as people read them: in English, unless a page asks for another `Phrasing`."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fragments.conditions import fields
from fragments.conditions.matching import flattened
from fragments.conditions.ranges import Range
from fragments.conditions.vocabulary import as_list

_LIKE_A_RANGE = re.compile(r"[0-9.]+ ?[-\u2013] ?[0-9.]+")


def gettext_noop(text: str) -> str:
    """Marks a string for the catalogues. This package may not import Django's own."""
    return text


_BOUNDS = {
    "min": gettext_noop("at least %(number)s"),
    "above": gettext_noop("above %(number)s"),
    "max": gettext_noop("at most %(number)s"),
    "below": gettext_noop("below %(number)s"),
}
_DATES = (gettext_noop("Not before %(time)s UTC."), gettext_noop("Not after %(time)s UTC."))
# Only these are translated. A reading's name, like any value, is the plant's own word.
_NAMES = {
    "site": gettext_noop("site"),
    "area": gettext_noop("area"),
    "line": gettext_noop("line"),
    "equipment_family": gettext_noop("equipment family"),
    "equipment_id": gettext_noop("equipment"),
    "product_family": gettext_noop("product family"),
    "material_lot": gettext_noop("material lot"),
    "operating_mode": gettext_noop("operating mode"),
    "shift_pattern": gettext_noop("shift"),
    "role": gettext_noop("role"),
    "trigger_context": gettext_noop("trigger"),
    "risk_class": gettext_noop("risk class"),
}


@dataclass(frozen=True)
class Phrasing:
    gettext: Callable[[str], str] = str
    decimal_mark: str = "."  # in German, 1.125 bar would be read as over a thousand
    value: Callable[[object], str] = str


ENGLISH = Phrasing()


def label(name: str, voice: Phrasing = ENGLISH) -> str:
    if name in _NAMES:
        return voice.gettext(_NAMES[name])
    return fields.LABELS.get(name, name.replace("_", " "))


def either(values: Iterable[Any], voice: Phrasing = ENGLISH) -> str:
    said = (_range(Range.of(one), voice) if isinstance(one, Mapping) else one for one in values)
    word = voice.gettext("or")
    return f" {word} ".join(map(voice.value, said))


def clauses(flat: Mapping[str, Any], voice: Phrasing = ENGLISH) -> list[str]:
    clause = voice.gettext("%(name)s is %(values)s")
    return [
        clause % {"name": label(name, voice), "values": either(as_list(value), voice)}
        for name, value in flat.items()
    ]


def in_full(situation: Mapping[str, Any]) -> str:
    return "; ".join(clauses(flattened(situation)))


def sentences(conditions: Mapping[str, Any], voice: Phrasing = ENGLISH) -> list[str]:
    _ = voice.gettext
    needed = clauses(flattened(conditions), voice)
    said = [_("Only when %(condition)s.") % {"condition": one} for one in needed]
    for exclusion in conditions.get(fields.EXCLUSIONS, ()):
        together = _all_of(clauses(exclusion, voice), voice)
        said.append(_("Never when %(condition)s.") % {"condition": together})
    for text in _like_ranges(conditions):
        said.append(_("%(value)s is compared as text, not as a range.") % {"value": text})
    for name, words in zip(fields.DATES, _DATES, strict=True):
        if name in conditions:
            said.append(_(words) % {"time": f"{conditions[name][:10]} {conditions[name][11:16]}"})
    return said


def _all_of(parts: Iterable[str], voice: Phrasing) -> str:
    word = voice.gettext("and")
    return f" {word} ".join(parts)


def _range(span: Range, voice: Phrasing) -> str:
    ends = (
        voice.gettext(_BOUNDS[bound]) % {"number": number.replace(".", voice.decimal_mark)}
        for bound, number in span.bounds
    )
    return f"{_all_of(ends, voice)} {span.unit}".strip()


def _like_ranges(conditions: Mapping[str, Any]) -> list[str]:
    """Readings such as 10-20, which are allowed since they may be a size or a grade."""
    return [
        value
        for flat in (flattened(conditions), *conditions.get(fields.EXCLUSIONS, ()))
        for name, values in flat.items()
        for value in as_list(values)
        if name not in fields.NAMED and isinstance(value, str) and _LIKE_A_RANGE.fullmatch(value)
    ]


def summary(context: Mapping[str, Any], voice: Phrasing = ENGLISH) -> str:
    """A few words that tell one context from another."""
    return ", ".join(either(as_list(value), voice) for value in flattened(context).values())
