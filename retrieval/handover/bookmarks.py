"""How far `metis escalation show` showed each lead, so that `decide` covers nothing newer.

A look without `--as` could be anyone's. Of those the earliest undecided one is kept, so that a
later look by somebody else never widens a decision.
"""

from pathlib import Path

from django.conf import settings

from audit.people.actors import Actor
from retrieval.escalations import find_escalation
from retrieval.models import Escalation


def remember(actor: Actor, task_id: str, through: int) -> int:
    """Returns how far the bookmark now reaches."""
    escalation = find_escalation(actor, task_id)
    path = _path(escalation, None if actor.is_operator else actor)
    if actor.is_operator and (earlier := _read(path)) and earlier > escalation.decided_through:
        return earlier
    path.parent.mkdir(exist_ok=True)
    path.write_text(str(through))
    return through


def last_shown(lead: Actor, task_id: str) -> int | None:
    escalation = Escalation.with_ref(lead.workspace.pk, task_id.strip()).first()
    if escalation is None:
        return None
    return _read(_path(escalation, lead)) or _read(_path(escalation, None))


def _path(escalation: Escalation, lead: Actor | None) -> Path:
    whose = f"@{lead.participant.pk}" if lead else ""
    return Path(
        settings.METIS_HOME, "shown", f"{escalation.workspace_id}.{escalation.number}{whose}"
    )


def _read(path: Path) -> int | None:
    return int(path.read_text() or 0) if path.exists() else None
