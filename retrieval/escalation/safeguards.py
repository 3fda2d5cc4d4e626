"""What bears on every retrieval: the policy, risk floors, stops, and leads' open or refused cases.

The same query brings the number of fragments in each state, which saves a round trip.
"""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, QuerySet, Subquery, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast

from audit.chain import reconciliation
from audit.db import prepared
from audit.models import Chain, Policy, SuspectRow
from audit.people.models import NearMisses
from fragments.conditions.fields import HIGH_RISK, RISK_CLASSES
from fragments.conditions.matching import Conditions, Match, Situation, Tests
from fragments.models import StateCount
from retrieval.closures.models import Closure
from retrieval.escalation import situations
from retrieval.models import Applicability, Escalation, Request, RiskFloor, Ruling, Stop
from retrieval.stop_reach import Reach

# Where a risk floor applies, and so which risk class the gate uses. No database, no clock.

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


def assess_risk(asked: str, floors: Iterable[Floor], situation: Situation, now: datetime) -> Risk:
    raising = [
        floor
        for floor in floors
        if rank(floor.at_least) > rank(asked)
        and floor.conditions.is_valid_at(now)
        and floor_applies(floor.conditions, situation)
    ]
    used = max((floor.at_least for floor in raising), key=rank, default=asked)
    return Risk(asked, used, tuple(sorted(one.ref for one in raising if one.at_least == used)))


def floor_applies(conditions: Conditions, situation: Situation) -> bool:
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


# Reading them from the database.


class Hold(NamedTuple):
    """An escalation that waits, or a lead's refusal, with its class and the work that it binds."""

    pk: int
    risk_class: str
    scope: Tests


@dataclass
class Safeguards:
    near_misses: str = NearMisses.HOLD
    near_miss_ignores: list[str] = field(default_factory=list)
    floors: list[Floor] = field(default_factory=list)
    stops: dict[int, Reach] = field(default_factory=dict)  # by primary key
    waiting: list[Hold] = field(default_factory=list)  # at high risk
    refusals: list[Hold] = field(default_factory=list)  # at high risk
    # Why the whole gate is closed, in sentences for agents. It then serves nothing, and says wait.
    closed: list[str] = field(default_factory=list)
    fragments_by_state: Counter[str] = field(default_factory=Counter)


def in_force(workspace_id: str, now: datetime) -> Safeguards:
    """Reads a workspace's safeguards in one query, which a retrieval confirms under the lock.

    Only after SQL has written to a watched table are there more, to check it against the chain.
    """
    found, has_suspects = Safeguards(), False
    # With a day to spare, for a decision that is made between this query and its repetition.
    horizon = now + timedelta(hours=Policy.MOST_DECISION_HOURS, days=1)
    for kind, number, name, text in _rows(workspace_id, now, horizon):
        match kind:
            case "count":
                found.fragments_by_state[name] = number
            case "policy":
                found.near_misses, found.near_miss_ignores = name, json.loads(text)
            case "closure":
                found.closed.append(Closure(number=number, cause=name).summary)
            case "suspects":
                has_suspects = True
            case "floor":
                found.floors.append(_floor(number, name, text))
            case "stop":
                found.stops[number] = _reach(text)
            case "waiting":
                found.waiting.append(Hold(number, name, _scope(text)))
            case "refusal":
                found.refusals.append(Hold(number, name, _scope(text)))
    if has_suspects and not found.closed and any(reconciliation.suspects_at_fault(workspace_id)):
        found.closed.append(f"The gate is closed. {Closure.Cause.TAMPERING.label}.")
    return found


@prepared.select
def _rows(workspace_id: str, now: datetime, horizon: datetime) -> QuerySet:
    def columns(
        rows: QuerySet, kind: str, number: str, name: str | Value, stored: Combinable
    ) -> QuerySet:
        mine = rows.filter(workspace_id=workspace_id)
        return mine.values_list(Value(kind), number, name, Cast(stored, TextField()))

    floors = RiskFloor.objects.filter(RiskFloor.IN_FORCE)
    # Asked for apart, so that the stops which are over are never read.
    stops = map(Stop.objects.filter, Stop.ways_in_force(now))
    waiting = Escalation.objects.filter(closed_at=None, risk_class__in=sorted(HIGH_RISK))
    opener = Request.objects.filter(escalation=OuterRef("pk"), number=1).values("context")
    refusals = Ruling.objects.filter(
        Ruling.in_force(now),
        holds_until__lte=horizon,  # so that the index skips the rulings on near misses that last
        outcome__in=[Applicability.DOES_NOT_APPLY, Applicability.REFER_TO_REVIEW],
        decision__escalation__risk_class__in=sorted(HIGH_RISK),
        scope__has_key="situation",
    )
    written_to = Chain.objects.filter(Exists(SuspectRow.objects.filter(workspace=workspace_id)))
    refused_at = "decision__escalation__risk_class"
    return columns(floors, "floor", "number", "at_least", F("conditions")).union(
        columns(Policy.objects.all(), "policy", "id", "near_misses", F("near_miss_ignores")),
        *(columns(some, "stop", "id", Value(""), F("reach")) for some in stops),
        columns(Closure.objects.filter(Closure.IN_FORCE), "closure", "number", "cause", Value("")),
        columns(written_to, "suspects", "length", Value(""), Value("")),
        columns(waiting, "waiting", "id", "risk_class", Subquery(opener)),
        columns(refusals, "refusal", "id", refused_at, F("scope__situation")),
        columns(StateCount.objects.all(), "count", "count", "state", Value("")),
        all=True,
    )


@lru_cache(maxsize=1_024)
def _floor(number: int, at_least: str, conditions: str) -> Floor:
    return Floor(RiskFloor(number=number).ref, at_least, Conditions.of(json.loads(conditions)))


@lru_cache(maxsize=1_024)
def _reach(stored: str) -> Reach:
    return Reach(**json.loads(stored))


@lru_cache(maxsize=1_024)
def _scope(context: str) -> Tests:
    return Conditions.of(situations.scope_of(json.loads(context))).tests
