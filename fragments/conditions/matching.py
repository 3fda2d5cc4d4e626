"""Compares a fragment's conditions with a situation."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any

from fragments.conditions import fields
from fragments.conditions.values import as_list, loosely, normalise

Values = frozenset[str]
Tests = Mapping[str, Values]


class Match(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()  # the situation does not say


def flattened(context: Mapping[str, Any]) -> dict[str, str | list[str]]:
    """Named fields and environmental keys side by side; validation keeps them from clashing."""
    named = {name: context[name] for name in fields.NAMED if name in context}
    return {**named, **context.get(fields.ENVIRONMENT, {})}


def _normalised(flat: Mapping[str, Any]) -> dict[str, Values]:
    return {name: frozenset(map(normalise, as_list(value))) for name, value in flat.items()}


@dataclass(frozen=True)
class Situation:
    values: Tests
    lists: frozenset[str]  # the fields that were given as lists

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> "Situation":
        """From a context that has been validated."""
        flat = flattened(context)
        return cls(_normalised(flat), frozenset(n for n in flat if isinstance(flat[n], list)))

    @property
    def is_high_risk(self) -> bool:
        return not fields.HIGH_RISK.isdisjoint(self.values["risk_class"])

    def match(self, name: str, wanted: Values) -> Match:
        if name not in self.values:
            return Match.UNKNOWN
        return Match.NO if wanted.isdisjoint(self.values[name]) else Match.YES

    def match_all(self, tests: Tests) -> Match:
        """One field that differs settles it, whatever else is missing."""
        return _together({self.match(name, wanted) for name, wanted in tests.items()})

    def match_exclusion(self, tests: Tests) -> Match:
        """As `match_all`, but slower to say NO, since that lets guidance through."""
        return _together({self.suspect(name, excluded) for name, excluded in tests.items()})

    def suspect(self, name: str, excluded: Values) -> Match:
        given = self.values.get(name, {""})
        if not set(map(loosely, excluded)).isdisjoint(map(loosely, given)):
            return Match.YES
        return Match.UNKNOWN if "" in given else Match.NO


def _together(matches: set[Match]) -> Match:
    return next((m for m in (Match.NO, Match.UNKNOWN) if m in matches), Match.YES)


@dataclass(frozen=True)
class Conditions:
    tests: Tests
    exclusions: tuple[Tests, ...]
    valid_from: datetime | None
    valid_until: datetime | None

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> "Conditions":
        """From conditions that have been validated."""
        start, end = (
            datetime.fromisoformat(context[name]) if name in context else None
            for name in fields.DATES
        )
        exclusions = tuple(map(_normalised, context.get(fields.EXCLUSIONS, ())))
        return cls(_normalised(flattened(context)), exclusions, start, end)

    @property
    def identity(self) -> Tests:
        return {name: self.tests[name] for name in fields.IDENTITY if name in self.tests}

    @property
    def tested_fields(self) -> set[str]:
        return set(self.tests).union(*self.exclusions)

    @property
    def is_for_high_risk(self) -> bool:
        return not fields.HIGH_RISK.isdisjoint(self.tests.get("risk_class", ()))

    def is_about(self, situation: Situation) -> bool:
        return situation.match_all(self.identity) is Match.YES

    def is_valid_at(self, moment: datetime) -> bool:
        return (self.valid_from or moment) <= moment <= (self.valid_until or moment)
