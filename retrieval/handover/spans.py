"""Situations that differ only in their readings, and the span that those readings cover."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from fragments.conditions import units
from fragments.conditions.fields import NAMED
from fragments.conditions.matching import Situation
from fragments.conditions.quantities import NUMBER_AND_REST
from fragments.conditions.sentences import label


class Span(NamedTuple):
    """Stored as a JSON list, in this order. The ends are decimal text, so nothing is rounded."""

    low: str
    high: str
    unit: str

    def __str__(self) -> str:
        ends = self.low if Decimal(self.low) == Decimal(self.high) else f"{self.low} to {self.high}"
        return f"{ends} {self.unit}".strip()


Spans = Mapping[str, Span]


def readings(situation: Situation) -> dict[str, Span]:
    """The environmental values that are one number, bare or in a known unit."""
    found = {}
    for name, texts in situation.given.items():
        parts = (
            name not in NAMED and len(texts) == 1 and NUMBER_AND_REST.fullmatch(texts[0].strip())
        )
        if parts and (not parts[2] or units.find_unit(parts[2])):
            found[name] = Span(parts[1], parts[1], parts[2])
    return found


def of(alike: Iterable[Situation]) -> dict[str, Span]:
    """The situations must have one `keys.likeness`, so that they have the same readings."""
    spans: dict[str, Span] = {}
    for situation in alike:
        for name, new in readings(situation).items():
            old = spans.get(name, new)
            low, high = min(old.low, new.low, key=Decimal), max(old.high, new.high, key=Decimal)
            spans[name] = Span(low, high, new.unit)
    return spans


def cover(spans: Spans, situation: Situation) -> bool:
    return all(
        name in spans and Decimal(spans[name].low) <= Decimal(one.low) <= Decimal(spans[name].high)
        for name, one in readings(situation).items()
    )


def from_json(stored: Mapping[str, list[str]]) -> dict[str, Span]:
    return {name: Span(*parts) for name, parts in stored.items()}


def clauses(spans: Spans) -> list[str]:
    return [f"{label(name)} is {span}" for name, span in spans.items()]
