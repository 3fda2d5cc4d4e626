"""What escalations compare in a situation: its equipment, and the span of its readings."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from fragments.conditions import units
from fragments.conditions.fields import IDENTITY, NAMED
from fragments.conditions.matching import Match, Situation, Tests
from fragments.conditions.sentences import label
from fragments.conditions.units import NUMBER_AND_REST

# The equipment and trigger that a situation is about, where an escalation holds other calls.

TRIGGER = "trigger_context"
MACHINE = "equipment_id"
PLACE = (MACHINE, "equipment_family", "line", "area", "site")


def scope_of(context: Mapping[str, Any]) -> dict[str, Any]:
    """Where a context names no equipment, its lot and product stand in for it."""
    names = [name for name in PLACE if name in context] or IDENTITY
    return {name: context[name] for name in (*names, TRIGGER) if name in context}


def binds(scope: Tests, situation: Situation) -> bool:
    """Leaving out the trigger or the machine's id is no way around it."""
    trigger = situation.suspect(TRIGGER, scope[TRIGGER]) if TRIGGER in scope else Match.UNKNOWN
    if trigger is Match.NO:
        return False
    matches = {name: situation.suspect(name, scope[name]) for name in scope if name != TRIGGER}
    if not matches:
        return trigger is Match.YES or situation.values.keys().isdisjoint(IDENTITY)
    if matches.get(MACHINE) is Match.YES:
        return True
    may_be_the_machine = MACHINE in matches and MACHINE in situation.given
    return Match.NO not in matches.values() and (
        may_be_the_machine or Match.YES in matches.values()
    )


# Situations that differ only in their readings, and the span that those readings cover.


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


def spans_of(alike: Iterable[Situation]) -> dict[str, Span]:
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


def spans_from_json(stored: Mapping[str, list[str]]) -> dict[str, Span]:
    return {name: Span(*parts) for name, parts in stored.items()}


def span_clauses(spans: Spans) -> list[str]:
    return [f"{label(name)} is {span}" for name, span in spans.items()]
