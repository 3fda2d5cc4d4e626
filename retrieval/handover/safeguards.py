"""What bears on every retrieval: risk floors, stops, and high-risk escalations that still wait.

The same query brings the number of fragments in each state, which saves a round trip.
"""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast

from audit.db import prepared
from fragments.conditions.fields import HIGH_RISK
from fragments.conditions.matching import Conditions, Tests
from fragments.models import StateCount
from retrieval.handover import equipment, keys
from retrieval.handover.risk import Floor
from retrieval.models import Escalation, Request, RiskFloor, Ruling


class Hold(NamedTuple):
    """A stop or a waiting escalation, with the class that it was raised at and what it binds."""

    pk: int
    risk_class: str
    scope: Tests


@dataclass(frozen=True)
class Safeguards:
    floors: list[Floor] = field(default_factory=list)
    stops: list[Hold] = field(default_factory=list)
    waiting: list[Hold] = field(default_factory=list)
    fragments_by_state: Counter[str] = field(default_factory=Counter)


def in_force(workspace_id: str, now: datetime) -> Safeguards:
    """Reads a workspace's safeguards in one query. They are never cached."""
    found = Safeguards()
    for kind, number, name, text in _rows(workspace_id, now):
        if kind == "count":
            found.fragments_by_state[name] = number
        elif kind == "floor":
            found.floors.append(_floor(number, name, text))
        else:
            holds = found.stops if kind == "stop" else found.waiting
            holds.append(Hold(number, name, _scope(text)))
    return found


@prepared.select
def _rows(workspace_id: str, now: datetime) -> QuerySet:
    def columns(rows: QuerySet, kind: str, number: str, name: str, stored: Combinable) -> QuerySet:
        mine = rows.filter(workspace_id=workspace_id)
        return mine.values_list(Value(kind), number, name, Cast(stored, TextField()))

    floors = RiskFloor.objects.filter(RiskFloor.IN_FORCE)
    stops = Ruling.objects.filter(Ruling.in_force(now), share_key=keys.STOP)
    waiting = Escalation.objects.filter(closed_at=None, risk_class__in=sorted(HIGH_RISK))
    opener = Request.objects.filter(escalation=OuterRef("pk"), number=1).values("context")
    return columns(floors, "floor", "number", "at_least", F("conditions")).union(
        columns(stops, "stop", "id", "decision__escalation__risk_class", F("scope")),
        columns(waiting, "waiting", "id", "risk_class", Subquery(opener)),
        columns(StateCount.objects.all(), "count", "count", "state", Value("")),
        all=True,
    )


@lru_cache(maxsize=1_024)
def _floor(number: int, at_least: str, conditions: str) -> Floor:
    return Floor(RiskFloor(number=number).ref, at_least, Conditions.of(json.loads(conditions)))


@lru_cache(maxsize=1_024)
def _scope(context: str) -> Tests:
    return Conditions.of(equipment.scope_of(json.loads(context))).tests
