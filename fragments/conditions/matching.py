"""Compares a fragment's conditions with a situation."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from itertools import product, starmap
from typing import Any

from fragments.conditions import fields, soundness, spelling
from fragments.conditions.placeholders import is_placeholder, is_sentinel
from fragments.conditions.ranges import Range, Side
from fragments.conditions.units import differ_in_unit
from fragments.conditions.vocabulary import (
    NO_TERMS,
    Terms,
    Text,
    Vocabulary,
    as_list,
    as_written,
    normalise,
)

Wanted = frozenset[str | Range]
Tests = Mapping[str, Wanted]


class Match(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()  # the situation does not say, or not readably


def flattened(context: Mapping[str, Any]) -> dict[str, Any]:
    """Named fields and environmental keys side by side; validation keeps them from clashing."""
    named = {name: context[name] for name in fields.NAMED if name in context}
    free = context.get(fields.ENVIRONMENT, {})
    # In PostgreSQL's order, so that a sentence reads the same before and after it is stored.
    return named | {name: free[name] for name in sorted(free, key=lambda key: (len(key), key))}


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    named = {name: value for name, value in flat.items() if name in fields.EVERY}
    free = {name: value for name, value in flat.items() if name not in named}
    return {**named, fields.ENVIRONMENT: free} if free else named


def _tests(flat: Mapping[str, Any]) -> Tests:
    return {name: _wanted(as_list(value)) for name, value in flat.items()}


def _wanted(values: list[Any]) -> Wanted:
    ranges = [Range.of(value) for value in values if not isinstance(value, str)]
    return frozenset([*Text.all_of([value for value in values if isinstance(value, str)]), *ranges])


@dataclass(frozen=True)
class Situation:
    given: Mapping[str, list[str]]  # as written, since 5 mW is not 5 MW
    values: Mapping[str, frozenset[str]]  # normalised
    lists: frozenset[str]  # the fields that were given as lists
    vocabulary: Vocabulary = NO_TERMS
    # Where the register puts machines that the situation may be about. Only exclusions read it.
    registered: Mapping[str, list[str]] = field(default_factory=dict)
    names_known_machines: bool = False  # it has an id, and the register has each one as it is given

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

    def at_risk(self, risk_class: str) -> "Situation":
        return replace(
            self,
            given={**self.given, "risk_class": [risk_class]},
            values={**self.values, "risk_class": frozenset([risk_class])},
        )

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
        if not wanted.isdisjoint(own) and not self._is_in_another_unit(name, wanted, own):
            return Match.YES
        sides = self.sides(name, wanted)
        if Side.WITHIN in sides:
            return Match.YES
        return Match.UNKNOWN if Side.UNREADABLE in sides or self.lacks(name) else Match.NO

    def lacks(self, name: str) -> bool:
        """Whether the field is left out, or has a placeholder among its values."""
        return name not in self.values or name in self._with_placeholders

    @cached_property
    def _with_placeholders(self) -> set[str]:
        return {
            name
            for name, values in self.values.items()
            if any(is_placeholder(name, value, self.vocabulary[name]) for value in values)
        }

    def _is_in_another_unit(self, name: str, wanted: Wanted, own: Set[str]) -> bool:
        """Values compare without case, but 3 mS must not match 3 ms."""
        if name in fields.NAMED:
            return False

        def is_mistaken(text: str) -> bool:
            alike = [given for given in self.given[name] if normalise(given) == text]
            return bool(alike) and all(starmap(differ_in_unit, product(as_written(text), alike)))

        return all(is_mistaken(text) for text in wanted if isinstance(text, str) and text in own)

    def _exact(self, name: str) -> set[str]:
        terms = self.vocabulary[name]
        return terms.spellings(map(terms.canonical, self.values[name]))

    def match_all(self, tests: Tests) -> Match:
        """One field that differs settles it, whatever else is missing."""
        return _together(self.match(name, wanted) for name, wanted in tests.items())

    def match_exclusion(self, tests: Tests) -> Match:
        """Like `match_all`, but says NO only for a clear difference, as NO lets guidance by."""
        return _together(self.suspect(name, excluded) for name, excluded in tests.items())

    def is_surely_in(self, tests: Tests) -> bool:
        """Whether `match_exclusion` says YES, without the costly work of telling NO from doubt."""
        return all(
            self.suspect(name, excluded, weigh_doubt=False) is Match.YES
            for name, excluded in tests.items()
        )

    def suspect(self, name: str, excluded: Wanted, *, weigh_doubt: bool = True) -> Match:
        """NO only when the situation has the field, and each value is clearly not excluded."""
        if (match := self.match(name, excluded)) is Match.YES:
            return match
        found: list[Match] = [match]
        for text in (one for one in excluded if isinstance(one, str)):
            for value in (*self.given.get(name, ()), *self.registered.get(name, ())):
                found.append(self._compare(name, text, value, weigh_doubt))
        if Match.YES in found:
            return Match.YES
        return Match.UNKNOWN if Match.UNKNOWN in found else Match.NO

    def _compare(self, name: str, excluded: str, given: str, weigh_doubt: bool) -> Match:
        """One excluded value, normalised, against one value as it was given."""
        if name == "risk_class":  # validation allows no other spellings
            return Match.YES if normalise(given) == excluded else Match.NO
        terms, value = self.vocabulary[name], normalise(given)
        kinds = terms.kinds(excluded)
        are_terms = terms.knows(value) and terms.knows(excluded)
        names = [*as_written(excluded), *(() if are_terms else terms.spellings(kinds) - {excluded})]
        items = spelling.listed(given)
        if terms.canonical(value) in kinds or any(
            spelling.is_same(one, item) for one in names for item in items or [given]
        ):
            return Match.YES
        if not weigh_doubt:
            return Match.UNKNOWN
        # "A pump" may be the very kind of pump that is excluded.
        if is_placeholder(name, value, terms) or not kinds.isdisjoint(terms.kinds(value)):
            return Match.UNKNOWN
        if are_terms:  # reviewers have said that these are two things, however alike they look
            return Match.NO
        if items is not None or (name in self.vocabulary.closed and not terms.knows(value)):
            return Match.UNKNOWN
        parents = terms.spellings({term for kind in kinds for term in terms.lineage(kind)} - kinds)
        is_reading, pieces = name not in fields.NAMED, spelling.pieces(given)
        may_be = (
            any(spelling.may_be_same(one, given, is_reading=is_reading) for one in names)
            or any(spelling.is_same(one, piece) for one in (*names, *parents) for piece in pieces)
            or any(is_placeholder(name, normalise(piece), terms) for piece in pieces)
        )
        return Match.UNKNOWN if may_be else Match.NO

    def sides(self, name: str, wanted: Iterable[str | Range]) -> list[Side]:
        if not (ranges := [one for one in wanted if isinstance(one, Range)]):
            return []
        return [
            Side.UNREADABLE if is_sentinel(normalise(reading)) else one.side(reading)
            for one in sorted(ranges, key=str)
            for reading in self.given.get(name, ())
        ]


def _together(matches: Iterable[Match]) -> Match:
    together = Match.YES
    for match in matches:
        if match is Match.NO:
            return match
        if match is Match.UNKNOWN:
            together = match
    return together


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

    @cached_property
    def faults(self) -> list[str]:
        """Why the gate cannot read these as a person would. Each follows "the conditions have"."""
        return soundness.faults([flattened(self.written), *self.written.get(fields.EXCLUSIONS, ())])

    @cached_property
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
