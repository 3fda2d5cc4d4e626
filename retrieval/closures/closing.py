"""Metis closes the gate. A quality lead or the operator reads why, and reopens it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated

from django.db.models import Exists
from pydantic import Field

from audit.chain import clock, reconciliation
from audit.chain.bulk import each_due
from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Id, Note
from audit.doors.verbs import Result, verb
from audit.models import Entry, Policy, Workspace
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict, NotAllowed, NotFound, quoted
from retrieval import events
from retrieval.closures.models import Closure

SEEN_BY = (Role.ESCALATION, Role.ADMIN, *READERS)
REMINDER_INTERVAL = timedelta(days=1)


class ClosureStatus(Result):
    closure_id: str
    cause: Closure.Cause
    summary: str
    findings: list[str]
    closed_at: datetime
    in_force: bool
    gate_is_open: Annotated[bool, Field(description="False while any closure is in force.")]

    @property
    def standing(self) -> str:
        if self.gate_is_open:
            return f"{self.closure_id} is ended, and the gate is open."
        return f"{self.closure_id} is ended, but another closure keeps the gate closed."


def close_gate(record: Recording, cause: Closure.Cause, findings: Sequence[str]) -> Closure:
    """Closes the gate, unless a closure with the same findings is in force already.

    Findings are never added to a closure, so whoever reopens one has been shown all of it.
    """
    for closure in Closure.in_force_in(record.workspace_id).filter(cause=cause):
        if set(findings) <= set(closure.findings):
            return closure
    closure = Closure.objects.create(
        workspace_id=record.workspace_id, cause=cause, findings=list(findings), closed_at=record.now
    )
    record.event(events.GATE_CLOSED, closure.ref, sender=METIS, cause=cause.value)
    return closure


@verb
def list_closures(actor: Actor, /) -> list[ClosureStatus]:
    """The closures in force, oldest first. The gate is open if there is none."""
    actor.require(*SEEN_BY)
    return [_described(closure) for closure in Closure.in_force_in(actor.workspace.pk)]


@verb
def reopen_gate(
    actor: Actor,
    /,
    *,
    closure_id: Id,
    reason: Annotated[Note, Field(description="What was done about it. It stays off the chain.")],
) -> ClosureStatus:
    """End a closure, as a quality lead or the operator, having read its findings."""
    with recording(actor) as record:
        if not actor.is_operator:
            actor.require_on_record(Role.ESCALATION)
            if Policy.of(record.workspace_id).signed_decisions_only and not actor.signed:
                raise NotAllowed("Reopening the gate must be signed here; do it in the console.")
        closure = Closure.with_ref(record.workspace_id, closure_id).first()
        if closure is None:
            raise NotFound(f"There is no closure {quoted(closure_id)}; see `metis closure list`.")
        if not closure.is_in_force:
            raise Conflict(f"{closure.ref} has been ended already, by {closure.reopened_by}.")
        for finding in reconciliation.suspects_at_fault(record.workspace_id):
            if finding.model is not Closure:
                raise Conflict(
                    f"The gate stays closed: {finding} The operator must put it back, or let it "
                    "stand, with `metis audit acknowledge`."
                )
        record.note_change(closure)  # or a closure that was altered could never be ended
        closure.reopened_at, closure.reopened_by = record.now, actor.participant
        closure.reopen_reason, closure.out_of_band = reason, False
        closure.save()
        record.event(events.GATE_REOPENED, closure.ref, signed=actor.signed or None)
    return _described(closure)


def remind_of_closures(workspace: Workspace) -> None:
    """All work waits on a closed gate, so those who can reopen it are reminded every day."""
    since = clock.now(workspace.pk) - REMINDER_INTERVAL
    closures = Closure.in_force_in(workspace.pk).filter(closed_at__lte=since)
    for closure in closures:
        told = Entry.objects.filter(Entry.about(closure.ref), workspace=workspace, at__gt=since)
        each_due(workspace, closures.filter(~Exists(told), pk=closure.pk), _remind)


def _remind(record: Recording, closure: Closure) -> None:
    record.event(events.GATE_STILL_CLOSED, closure.ref)


def _described(closure: Closure) -> ClosureStatus:
    return ClosureStatus.from_row(
        closure,
        closure_id=closure.ref,
        cause=Closure.Cause(closure.cause),
        in_force=closure.is_in_force,
        gate_is_open=not Closure.in_force_in(closure.workspace_id).exists(),
    )
