"""Changes that wait for the quorum: those that widen what is served, and those to procedures."""

from typing import Annotated

from pydantic import Field

from audit.chain.recording import recording
from audit.doors.arguments import Id, Offset, PageSize
from audit.doors.verbs import page, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Channel, Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, StaleView, quoted
from fragments.models import WaitingChange
from fragments.quorum import approvals
from fragments.quorum.approvals import Assessment, edits_of, wanted_by
from fragments.quorum.kinds import KINDS
from fragments.quorum.models import Ending
from fragments.quorum.submission import ChangeReport, Listed


@verb
def list_changes(
    actor: Actor, /, *, ended: bool = False, offset: Offset = 0, limit: PageSize | None = None
) -> list[Listed]:
    """The changes that wait for the quorum, oldest first; or those that have ended."""
    actor.require(*READERS)
    rows = WaitingChange.objects.filter(workspace=actor.workspace, closed_at__isnull=not ended)
    rows = rows.select_related("proposed_by").order_by("number")
    return [Listed.of(change) for change in rows[page(offset, limit)]]


@verb
def show_change(actor: Actor, /, *, change_id: Id) -> ChangeReport:
    """A change, with what it would widen as things stand now, or how a procedure would differ."""
    actor.require(*READERS)
    change = _find(actor, change_id)
    report, kind = _report(change), KINDS[change.kind]
    report.differences = [one for edit in edits_of(change) for one in kind.differences(edit)]
    return report


@verb
def approve_change(
    actor: Actor,
    /,
    *,
    change_id: Id,
    seen: Annotated[Id | None, Field(description="The change's `version`, as you read it.")] = None,
) -> ChangeReport:
    """Approve a waiting change. The approval that makes the quorum applies it."""
    actor.require(Role.REVIEWER)
    if not approvals.may_approve(actor) or (actor.channel == Channel.CONSOLE and not actor.signed):
        raise NotAllowed("An approval must be signed here; give it in the console.")
    with approvals.confirmed(actor, _assess(_waiting(actor, change_id))) as (record, assessment):
        actor.require(Role.REVIEWER)  # again, now that the role cannot be taken away
        change = _waiting(actor, change_id)
        if assessment.waiting_change() != change:
            raise _altered(change)
        if seen and seen != assessment.version:
            raise StaleView(f"What {change.ref} would do changed after you read it; read it again.")
        is_repeat = actor.participant in approvals.approvers(change, assessment)
        if approvals.settle(record, actor, assessment, change):
            if is_repeat:
                raise Conflict(
                    f"You have approved {change.ref} already; it needs another reviewer."
                )
            return ChangeReport.waiting(assessment, change)
    return ChangeReport.without_effects(change)


@verb
def reject_change(actor: Actor, /, *, change_id: Id) -> ChangeReport:
    """Turn a waiting change down, or take back your own. One reviewer is enough."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        change = _waiting(actor, change_id)
        approvals.end(record, change, Ending.REJECTED)
    return ChangeReport.without_effects(change)


def _report(change: WaitingChange) -> ChangeReport:
    if change.closed_at:
        return ChangeReport.without_effects(change)
    try:
        return ChangeReport.waiting(_assess(change), change)
    except Conflict as conflict:
        return ChangeReport.without_effects(change, str(conflict))


def _find(actor: Actor, change_id: str) -> WaitingChange:
    for change in WaitingChange.with_ref(actor.workspace.pk, change_id):
        return change
    raise NotFound(f"There is no change {quoted(change_id)} in {actor.workspace.pk}; check the id.")


def _waiting(actor: Actor, change_id: str) -> WaitingChange:
    change = _find(actor, change_id)
    if change.closed_at:
        raise Conflict(f"{change.ref} no longer waits. {change.get_ending_display()}.")
    return change


def _assess(change: WaitingChange) -> Assessment:
    if change.out_of_band:
        raise _altered(change)
    try:
        return Assessment.of(KINDS[change.kind](change.workspace_id), wanted_by(edits_of(change)))
    except InvalidInput as fault:  # such as an alias that another term has taken meanwhile
        raise Conflict(f"{change.ref} no longer fits, so reject it: {fault}") from None


def _altered(change: WaitingChange) -> Conflict:
    return Conflict(f"{change.ref}, or a row that it edits, was changed outside Metis; reject it.")
