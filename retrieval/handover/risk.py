"""Where a risk floor applies, and so which risk class the gate uses. No database, no clock."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from fragments.conditions.fields import RISK_CLASSES
from fragments.conditions.matching import Conditions, Match, Situation

rank = RISK_CLASSES.index


@dataclass(frozen=True)
class Floor:
    ref: str
    at_least: str
    conditions: Conditions


@dataclass(frozen=True)
class Risk:
    asked: str
    used: str
    floors: tuple[str, ...] = ()  # the ids of the floors that raised it

    @property
    def was_raised(self) -> bool:
        return self.used != self.asked


def assess(asked: str, floors: Iterable[Floor], situation: Situation, now: datetime) -> Risk:
    raising = [
        floor
        for floor in floors
        if rank(floor.at_least) > rank(asked)
        and floor.conditions.is_valid_at(now)
        and applies(floor.conditions, situation)
    ]
    used = max((floor.at_least for floor in raising), key=rank, default=asked)
    return Risk(asked, used, tuple(sorted(one.ref for one in raising if one.at_least == used)))


def applies(conditions: Conditions, situation: Situation) -> bool:
    """Doubt raises the risk, so a floor compares values as loosely as an exclusion does.

    A floor with identity conditions needs only those to match, and the rest not to be ruled out.
    One with none needs all its conditions to match, or a missing field would raise every call.
    """
    if not situation.is_surely_in(conditions.identity or conditions.tests):
        return False
    is_exempt = any(
        situation.lists.isdisjoint(exemption) and situation.match_all(exemption) is Match.YES
        for exemption in conditions.exclusions
    )
    return not is_exempt and situation.match_exclusion(conditions.tests) is not Match.NO
