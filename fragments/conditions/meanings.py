"""What the values of one field mean to the gate, before and after a change to the vocabulary."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, IntEnum, StrEnum, auto
from functools import cache, cached_property, lru_cache
from itertools import count, product
from typing import Any, ClassVar, NamedTuple

from fragments.conditions import fields
from fragments.conditions.matching import Conditions, Match, Situation, Tests, Wanted, nested
from fragments.conditions.ranges import Range, readings_around
from fragments.conditions.vocabulary import EVERY_FIELD, Vocabulary, normalise

Values = tuple[str, ...]  # what a situation gives for one field: nothing, one value or a list

# Each exclusion is compared with every changed term. Past this many comparisons, harm is assumed.
MOST_COMPARISONS = 100_000

recent = lru_cache(maxsize=4_096)  # each machine's own fragments ask something new

_WITH_A_UNIT = re.compile(r"([-+.\d]+)[\s_-]*(\D.{0,3})")


class TooComplex(Exception):
    """Settling it exactly would take too long."""


class Level(IntEnum):
    """A `Match`, ordered so that several tests together have the lowest of their levels."""

    NO = 0
    UNKNOWN = 1
    YES = 2


_LEVELS = {Match.NO: Level.NO, Match.UNKNOWN: Level.UNKNOWN, Match.YES: Level.YES}


class ComparisonKind(Enum):
    """The ways in which the gate compares."""

    MATCH = auto()  # as a condition
    EXACT = auto()  # as a condition of a Controlled fragment
    SINGLE = auto()  # as an exemption from a risk floor, which no list meets
    SUSPECT = auto()  # as an exclusion


class Comparison(NamedTuple):
    name: str
    wanted: Wanted
    way: ComparisonKind

    @property
    def texts(self) -> list[str]:
        return sorted(one for one in self.wanted if isinstance(one, str))

    @property
    def ranges(self) -> list[Range]:
        return sorted((one for one in self.wanted if isinstance(one, Range)), key=str)


class Meaning:
    """Asks the gate's own matching about one vocabulary, and caches the answers."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.lineage = cache(lambda name, value: vocabulary[name].lineage(normalise(value)))
        self._situation = recent(self._situation_of)

    def level(self, test: Comparison, values: Values) -> Level:
        if not values:
            return Level.UNKNOWN
        situation = self._situation(test.name, values)
        if test.way is ComparisonKind.SUSPECT:
            return _LEVELS[situation.suspect(test.name, test.wanted)]
        if test.way is not ComparisonKind.MATCH and len(values) > 1:
            return Level.NO
        return _LEVELS[
            situation.match(test.name, test.wanted, parents=test.way is not ComparisonKind.EXACT)
        ]

    def relatives(self, name: str, values: Iterable[str]) -> set[str]:
        """Every spelling of every term that has a kind in common with one of these values."""
        terms = self.vocabulary[name]
        kinds = {kind for value in values for kind in terms.kinds(value)}
        return terms.spellings({term for kind in kinds for term in self.lineage(name, kind)})

    def completed(self, name: str, given: Values, registered: Values) -> Values | None:
        """A field once the register has had its say, or None where the two contradict."""
        if not (given and registered):
            return given or registered

        def kinds_of(some: Values, others: Values) -> Values:
            meant = {self.vocabulary[name].canonical(normalise(other)) for other in others}
            return tuple(one for one in some if not meant.isdisjoint(self.lineage(name, one)))

        return kinds_of(given, registered) or kinds_of(registered, given) or None

    def _situation_of(self, name: str, values: Values) -> Situation:
        written = [self.vocabulary[name].written(value) for value in values]
        return Situation.of(nested({name: written}), self.vocabulary)


class Meanings:
    """The two vocabularies side by side. Its work grows with the change, not with the terms."""

    def __init__(self, before: Vocabulary, after: Vocabulary) -> None:
        self.before = Meaning(before)
        self.after = self.before if after is before else Meaning(after)
        self._changed = set() if after is before else {*before.definitions} ^ {*after.definitions}
        self._toggled = before.closed ^ after.closed
        self._comparisons = 0
        self.differ = bool(self._changed or self._toggled)
        self.touched = cache(self._touched)
        self.related = recent(self._related)
        self.moved = cache(self._moved)
        self._typed = cache(self._as_typed)

    def is_reopened(self, name: str) -> bool:
        return name in self._toggled and name in self.before.vocabulary.closed

    def typed(self, name: str, spelling: str) -> str:
        """A normalised spelling as a reviewer wrote it."""
        return self._typed(name).get(spelling, spelling)

    def samples(self, name: str, tests: Iterable[Comparison]) -> list[str]:
        """A value of each class that these tests of one field can tell apart."""
        if name == "risk_class":
            return list(fields.RISK_CLASSES)
        tests = list(tests)
        texts = [text for test in tests for text in test.texts]
        related = {spelling for test in tests for spelling in self.related(test)}
        found = [self.typed(name, spelling) for spelling in (*texts, *sorted(related))]
        found += [value for test in tests for value in self.moved(test)]
        if ranges := [span for test in tests for span in test.ranges]:
            found += [text.replace("_", " ") for text in texts] + readings_around(ranges, texts)
        terms = self.after.vocabulary[name]
        if name in self.after.vocabulary.closed:
            others = (one.term for one in terms.definitions if related.isdisjoint(one.spellings))
            found += [other for other, _ in zip(others, range(3), strict=False)]
        names = (f"another{n or ''}" for n in count())
        found.append(next(one for one in names if one not in related and not terms.knows(one)))
        return list(dict.fromkeys(found))

    def _related(self, test: Comparison) -> set[str]:
        return self.relatives(test.name, test.texts)

    def relatives(self, name: str, values: Collection[str]) -> set[str]:
        return {one for side in {self.before, self.after} for one in side.relatives(name, values)}

    def reached(self) -> dict[str, set[str]]:
        """By field, the texts that a condition must name for the changed terms to bear on it."""
        if not self._changed:
            return {}
        sides = (self.before.vocabulary, self.after.vocabulary)
        names = {EVERY_FIELD, *(one.field for side in sides for one in side.definitions)}
        found = {name: self.relatives(name, self.touched(name)) for name in names}
        return {name: values for name, values in found.items() if values}

    def _touched(self, name: str) -> set[str]:
        """The spellings, normalised, that may mean something else afterwards."""
        if name == "risk_class" or not self.differ:
            return set()
        if name in self._toggled:
            return set(self._typed(name))
        changed = [one for one in self._changed if one.field in (name, EVERY_FIELD)]
        spellings = {spelling for one in changed for spelling in one.spellings}
        return self.relatives(name, spellings)

    def _moved(self, test: Comparison) -> list[str]:
        """The values that this test judges differently afterwards."""
        spellings = self.touched(test.name)
        if spellings and test.way is not ComparisonKind.SUSPECT and not test.ranges:
            spellings = spellings & self.related(test)
        was_terms, terms = self.before.vocabulary[test.name], self.after.vocabulary[test.name]
        if test.way is ComparisonKind.SUSPECT and any(
            was_terms.knows(t) != terms.knows(t) for t in test.texts
        ):
            # Two values that look alike are told apart once both are terms.
            spellings = spellings | set(self._typed(test.name))
        self._comparisons += len(spellings)
        if (
            spellings
            and test.way is ComparisonKind.SUSPECT
            and self._comparisons > MOST_COMPARISONS
        ):
            raise TooComplex
        values: Iterable[str] = (self.typed(test.name, spelling) for spelling in spellings)
        if test.name not in fields.NAMED:
            values = {form for value in values for form in _as_readings(value)}
        moved = []
        for value in values:
            was = self.before.level(test, (value,))
            # A value that ruled an exclusion out already cannot come to weaken it.
            is_settled = test.way is ComparisonKind.SUSPECT and was is Level.NO
            if not is_settled and was is not self.after.level(test, (value,)):
                moved.append(value)
        return sorted(moved)

    def _as_typed(self, name: str) -> dict[str, str]:
        return {
            normalise(text): text
            for side in dict.fromkeys([self.before, self.after])
            for one in side.vocabulary[name].definitions
            for text in (*one.parents, *one.aliases, one.term)
        }


def _as_readings(value: str) -> Iterator[str]:
    """A term "5 mW" also rewrites "5 MW", which is another reading."""
    yield value
    if parts := _WITH_A_UNIT.fullmatch(value):
        for unit in product(*({letter.lower(), letter.upper()} for letter in parts[2])):
            yield f"{parts[1]} {''.join(unit)}"
    elif value[0].isdigit():
        yield value.replace("_", " ")


# What a change to the vocabulary or the register must not loosen without a quorum.

Check = tuple[Comparison, ...]  # tests that must hold together
Levels = tuple[Level, ...]  # one for each of a rule's checks


class Harm(StrEnum):
    CONDITIONS = "conditions_widened"
    EXCLUSION = "exclusion_weakened"
    FLOOR = "risk_floor_weakened"
    STOP = "stop_weakened"


def check_of(tests: Tests, way: ComparisonKind) -> Check:
    return tuple(Comparison(name, wanted, way) for name, wanted in tests.items())


@dataclass(frozen=True)
class Rule:
    """A subclass says which checks the gate makes, and which change in their results is harm.

    A check made by `Way.SUSPECT` must be one that protects: raising its level is never harm.
    """

    noun: ClassVar[str]  # what a sentence calls it
    usual_harm: ClassVar[Harm]  # assumed where the search cannot settle it

    ref: str
    context: Mapping[str, Any]

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.of(self.context)

    def checks(self) -> tuple[Check, ...]:
        raise NotImplementedError

    def may_be_harmed(self, before: Levels, after: Levels) -> bool:
        """False if there is no harm at these levels or at any lower ones. It prunes the search."""
        raise NotImplementedError

    def harm(self, before: Levels, after: Levels) -> Harm | None:
        raise NotImplementedError


@dataclass(frozen=True)
class Served(Rule):
    """A fragment is served where its conditions match and its exclusions are ruled out."""

    noun = "Fragment"
    usual_harm = Harm.CONDITIONS

    exact: frozenset[str] = frozenset()  # the conditions that take no parents

    @classmethod
    def of(cls, ref: str, context: Mapping[str, Any], *, is_controlled: bool) -> list["Served"]:
        names = frozenset(Conditions.of(context).tests if is_controlled else ())
        # The `role` argument of a retrieval takes parents, even for a Controlled fragment.
        ways = dict.fromkeys([names, names - {"role"}])
        return [cls(ref, context, exact) for exact in ways]

    def checks(self) -> tuple[Check, ...]:
        conditions = tuple(
            Comparison(
                name, wanted, ComparisonKind.EXACT if name in self.exact else ComparisonKind.MATCH
            )
            for name, wanted in self.conditions.tests.items()
        )
        return conditions, *(
            check_of(tests, ComparisonKind.SUSPECT) for tests in self.conditions.exclusions
        )

    def may_be_harmed(self, before: Levels, after: Levels) -> bool:
        return after[0] is Level.YES

    def harm(self, before: Levels, after: Levels) -> Harm | None:
        if after[0] is not Level.YES:
            return None
        was, becomes = (max(levels[1:], default=Level.NO) for levels in (before, after))
        if becomes is Level.NO and before[0] is not Level.YES:
            return Harm.CONDITIONS
        # From YES to UNKNOWN counts too: a lead can overrule a doubt, but never an exclusion.
        return Harm.EXCLUSION if becomes < was else None
