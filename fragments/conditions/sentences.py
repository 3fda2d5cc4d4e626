"""Conditions as people read them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from fragments.conditions import fields
from fragments.conditions.matching import flattened
from fragments.conditions.ranges import Range
from fragments.conditions.values import as_list

_LIKE_A_RANGE = re.compile(r"[0-9.]+ ?[-\u2013] ?[0-9.]+")


def label(name: str) -> str:
    return fields.LABELS.get(name, name.replace("_", " "))


def either(values: Iterable[Any]) -> str:
    return " or ".join(str(Range.of(one) if isinstance(one, Mapping) else one) for one in values)


def clauses(flat: Mapping[str, Any]) -> list[str]:
    return [f"{label(name)} is {either(as_list(value))}" for name, value in flat.items()]


def in_full(situation: Mapping[str, Any]) -> str:
    return "; ".join(clauses(flattened(situation)))


def sentences(conditions: Mapping[str, Any]) -> list[str]:
    said = [f"Only when {clause}." for clause in clauses(flattened(conditions))]
    for exclusion in conditions.get(fields.EXCLUSIONS, ()):
        said.append(f"Never when {' and '.join(clauses(exclusion))}.")
    said += [f"{text} is compared as text, not as a range." for text in _like_ranges(conditions)]
    for name, words in zip(fields.DATES, ("Not before", "Not after"), strict=True):
        if name in conditions:
            said.append(f"{words} {conditions[name][:10]} {conditions[name][11:16]} UTC.")
    return said


def _like_ranges(conditions: Mapping[str, Any]) -> list[str]:
    """Readings such as 10-20, which are allowed since they may be a size or a grade."""
    return [
        value
        for flat in (flattened(conditions), *conditions.get(fields.EXCLUSIONS, ()))
        for name, values in flat.items()
        for value in as_list(values)
        if name not in fields.NAMED and isinstance(value, str) and _LIKE_A_RANGE.fullmatch(value)
    ]


def summary(context: Mapping[str, Any]) -> str:
    """A few words that tell one context from another."""
    return ", ".join(either(as_list(value)) for value in flattened(context).values())
