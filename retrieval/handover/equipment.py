"""The equipment and trigger that a situation is about, where an escalation holds other calls."""

from collections.abc import Mapping
from typing import Any

from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Match, Situation, Tests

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
