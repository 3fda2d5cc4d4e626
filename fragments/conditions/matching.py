"""Compares a fragment's conditions with a situation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from typing import Any

from fragments.conditions import fields
from fragments.conditions.ranges import Range, Side
from fragments.conditions.values import as_list, loosely, normalise
from fragments.conditions.vocabulary import NO_TERMS, Terms, Vocabulary

Wanted = frozenset[str | Range]
Tests = Mapping[str, Wanted]


class Match(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()  # the situation does not say, or not readably


def flattened(context: Mapping[str, Any]) -> dict[str, Any]:
    """Named fields and environmental keys side by side; validation keeps them from clashing."""
    named = {name: context[name] for name in fields.NAMED if name in context}
    return {**named, **context.get(fields.ENVIRONMENT, {})}


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    named = {name: value for name, value in flat.items() if name in fields.EVERY}
    free = {name: value for name, value in flat.items() if name not in named}
    return {**named, fields.ENVIRONMENT: free} if free else named


def _tests(flat: Mapping[str, Any]) -> Tests:
    return {
        name: frozenset(normalise(v) if isinstance(v, str) else Range.of(v) for v in as_list(value))
        for name, value in flat.items()
    }


@dataclass(frozen=True)
class Situation:
    given: Mapping[str, list[str]]  # as written, since 5 mW is not 5 MW
    values: Mapping[str, frozenset[str]]  # normalised
    lists: frozenset[str]  # the fields that were given as lists
    vocabulary: Vocabulary = NO_TERMS

    @classmethod
    def of(cls, context: Mapping[str, Any], vocabulary: Vocabulary = NO_TERMS) -> "Situation":
        """From a context that has been validated."""
        flat = flattened(context)
        given = {name: as_list(value) for name, value in flat.items()}
        values = {name: frozenset(map(normalise, texts)) for name, texts in given.items()}
        return cls(
            given, values, frozenset(n for n in flat if isinstance(flat[n], list)), vocabulary
        )

    @property
    def is_high_risk(self) -> bool:
        return not fields.HIGH_RISK.isdisjoint(self.values["risk_class"])

    def covering(self, name: str) -> frozenset[str]:
        """Every spelling that a condition could use to match this field."""
        return self._covering.get(name, frozenset())

    @cached_property
    def _covering(self) -> dict[str, frozenset[str]]:
        def spellings(terms: Terms, values: frozenset[str]) -> frozenset[str]:
            return frozenset(terms.spellings(term for v in values for term in terms.lineage(v)))

        return {n: spellings(self.vocabulary[n], values) for n, values in self.values.items()}

    def match(self, name: str, wanted: Wanted, *, parents: bool = True) -> Match:
        if name not in self.values:
            return Match.UNKNOWN
        own = self._covering[name] if parents else self._exact(name)
        if not wanted.isdisjoint(own):
            return Match.YES
        sides = self.sides(name, wanted)
        if Side.WITHIN in sides:
            return Match.YES
        return Match.UNKNOWN if Side.UNREADABLE in sides else Match.NO

    def _exact(self, name: str) -> set[str]:
        terms = self.vocabulary[name]
        return terms.spellings(map(terms.canonical, self.values[name]))

    def match_all(self, tests: Tests) -> Match:
        """One field that differs settles it, whatever else is missing."""
        return _together(self.match(name, wanted) for name, wanted in tests.items())

    def match_exclusion(self, tests: Tests) -> Match:
        """As `match_all`, but slower to say NO, since that lets guidance through."""
        return _together(self.suspect(name, excluded) for name, excluded in tests.items())

    def suspect(self, name: str, excluded: Wanted) -> Match:
        if (match := self.match(name, excluded)) is Match.YES or name not in self.values:
            return match
        texts, given = [one for one in excluded if isinstance(one, str)], self.values[name]
        if not set(map(loosely, texts)).isdisjoint(map(loosely, given)):
            return Match.YES
        # "A pump" may be the very kind of pump that is excluded.
        kinds = self.vocabulary[name].kinds
        may_be = any(not kinds(one).isdisjoint(kinds(other)) for one in texts for other in given)
        if name in self.vocabulary.closed and texts:
            may_be = may_be or not all(map(self.vocabulary[name].knows, given))
        return Match.UNKNOWN if may_be or "" in given else match

    def sides(self, name: str, wanted: Iterable[str | Range]) -> list[Side]:
        ranges = sorted((one for one in wanted if isinstance(one, Range)), key=str)
        return [one.side(reading) for one in ranges for reading in self.given.get(name, ())]


def _together(matches: Iterable[Match]) -> Match:
    found = list(matches)
    if Match.NO in found:
        return Match.NO
    return Match.UNKNOWN if Match.UNKNOWN in found else Match.YES


@dataclass(frozen=True)
class Conditions:
    tests: Tests
    exclusions: tuple[Tests, ...]
    valid_from: datetime | None
    valid_until: datetime | None
    written: Mapping[str, Any] = field(compare=False)  # as approved, which is how people know them

    @classmethod
    def of(cls, context: Mapping[str, Any]) -> "Conditions":
        """From conditions that have been validated."""
        start, end = (
            datetime.fromisoformat(context[name]) if name in context else None
            for name in fields.DATES
        )
        exclusions = tuple(map(_tests, context.get(fields.EXCLUSIONS, ())))
        return cls(_tests(flattened(context)), exclusions, start, end, context)

    @property
    def identity(self) -> Tests:
        return {name: self.tests[name] for name in fields.IDENTITY if name in self.tests}

    @property
    def mentioned(self) -> dict[str, set[str | Range]]:
        """Every value that a condition or an exclusion names, by field."""
        found: dict[str, set[str | Range]] = {}
        for tests in (self.tests, *self.exclusions):
            for name, wanted in tests.items():
                found.setdefault(name, set()).update(wanted)
        return found

    @property
    def is_for_high_risk(self) -> bool:
        return not fields.HIGH_RISK.isdisjoint(self.tests.get("risk_class", ()))

    def is_about(self, situation: Situation) -> bool:
        return situation.match_all(self.identity) is Match.YES

    def is_valid_at(self, moment: datetime) -> bool:
        return (self.valid_from or moment) <= moment <= (self.valid_until or moment)
