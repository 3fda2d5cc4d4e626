"""What a change to the vocabulary or the register must not loosen without a quorum."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar

from fragments.conditions.matching import Conditions, Tests
from fragments.conditions.meanings import Comparison, Level, Way

Check = tuple[Comparison, ...]  # tests that must hold together
Levels = tuple[Level, ...]  # one for each of a rule's checks


class Harm(StrEnum):
    CONDITIONS = "conditions_widened"
    EXCLUSION = "exclusion_weakened"
    FLOOR = "risk_floor_weakened"
    STOP = "stop_weakened"


def check(tests: Tests, way: Way) -> Check:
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
            Comparison(name, wanted, Way.EXACT if name in self.exact else Way.MATCH)
            for name, wanted in self.conditions.tests.items()
        )
        return conditions, *(check(tests, Way.SUSPECT) for tests in self.conditions.exclusions)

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
