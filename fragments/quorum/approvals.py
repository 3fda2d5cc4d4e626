"""Counts the approvals of a change, and applies it once it has its quorum or needs none."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from audit.chain import integrity
from audit.chain.recording import METIS, Recording, recording
from audit.models import Participant, Policy
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import Conflict
from fragments import events
from fragments.lifecycle import access, signals
from fragments.models import ChangeApproval, WaitingChange
from fragments.models.changes import Ending
from fragments.quorum.assessment import Assessment, edits_of, open_changes
from fragments.quorum.kinds import Kind

SUBJECTS_RECORDED = 50
_TRIES = 5
_TRIES_IF_QUICK = 3  # the last is made under the lock, so that a busy workspace cannot put it off
_QUICK_SECONDS = 0.3


@contextmanager
def confirmed(actor: Actor, assessment: Assessment) -> Iterator[tuple[Recording, Assessment]]:
    """Takes the workspace's lock, and gives an assessment that is true under it."""
    kind, wanted = assessment.kind, assessment.wanted
    for tried in range(1, _TRIES + 1):
        assessment = Assessment.of(kind, wanted) if tried > 1 else assessment
        _prepared_before_the_lock = assessment.apply
        with _collector_paused(), recording(actor) as record:
            _admit(actor, kind)
            if assessment.is_stale():
                if tried < _TRIES_IF_QUICK or assessment.seconds > _QUICK_SECONDS:
                    continue
                assessment = Assessment.of(kind, wanted)
            yield record, assessment
        signals.change_settled.send(Kind, workspace=actor.workspace)
        return
    raise Conflict(
        "The workspace kept changing while this was checked, as it does during a load; "
        "try again when that has ended."
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large change makes so many objects that collecting would double its time under the lock."""
    if was_on := gc.isenabled():  # else another thread may be about to turn it back on
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _admit(actor: Actor, kind: Kind) -> None:
    if actor.holds(Role.REVIEWER):
        actor.require_on_record(Role.REVIEWER)
    else:
        kind.admit(actor)


def refuse_own(actor: Actor, assessment: Assessment) -> None:
    """Widening a fragment is judging it, which its contributor never does."""
    subjects = {effect.subject for effect in assessment.effects}
    for fragment in access.contributed_by(actor.participant).filter(workspace=actor.workspace):
        if fragment.ref in subjects:
            access.refuse_own(actor, fragment)


def may_approve(actor: Actor) -> bool:
    """A service, the operator or an admin may ask for a change, but that is no approval."""
    if not actor.holds(Role.REVIEWER):
        return False
    return actor.signed or not Policy.of(actor.workspace.pk).signed_votes_only


def approvers(change: WaitingChange, assessment: Assessment) -> list[Participant]:
    """The reviewers whose approval covers all that the change would do now."""
    current = holders(change.workspace_id, Role.REVIEWER)
    standing = change.standing_approvals().filter(reviewer__in=current).select_related("reviewer")
    return list(dict.fromkeys(a.reviewer for a in standing if assessment.marks <= set(a.covers)))


def settle(
    record: Recording, actor: Actor, assessment: Assessment, change: WaitingChange | None
) -> WaitingChange | None:
    """Asks for the edits as this actor. `change` is the one in which they wait already, if any.

    Returns the change that still waits, or None if they were applied.
    """
    if not assessment.effects:
        _apply(record, assessment, change, [])
        return None
    refuse_own(actor, assessment)
    policy = Policy.of(record.workspace_id)
    if integrity.altered([policy, change, *(change.standing_approvals() if change else ())]):
        raise Conflict(
            "The policy, this change or an approval of it was altered outside Metis; run "
            "`metis audit verify`."
        )
    if change is None:
        if policy.quorum == 1 and may_approve(actor):
            _apply(record, assessment, None, [])
            return None
        change = _propose(record, actor, assessment)
    if may_approve(actor) and actor.participant not in approvers(change, assessment):
        _approve(record, actor, change, assessment)
    if len(agreed := approvers(change, assessment)) < policy.quorum:
        return change
    _apply(record, assessment, change, agreed)
    return None


def end(record: Recording, change: WaitingChange, ending: Ending, **facts: Any) -> None:
    change.closed_at, change.ending = record.now, ending
    change.save()
    sender = None if ending is Ending.REJECTED else METIS
    record.event(
        events.REVIEW_CHANGE_ENDED, change.ref, sender=sender, ending=ending.value, **facts
    )


def take_approvals_along(
    record: Recording, participant: Participant, roles: set[Role], **_: Any
) -> None:
    """An approval does not come back to life if its reviewer is given the role again."""
    if Role.REVIEWER not in roles:
        return
    for change in WaitingChange.objects.filter(workspace=record.workspace_id, closed_at=None):
        for approval in change.standing_approvals().filter(reviewer=participant):
            approval.voided_at = record.now
            approval.save()
            record.event(
                events.REVIEW_CHANGE_APPROVAL_VOIDED,
                change.ref,
                sender=METIS,
                reviewer=participant.uri,
            )


def _propose(record: Recording, actor: Actor, assessment: Assessment) -> WaitingChange:
    change = WaitingChange.objects.create(
        workspace=actor.workspace,
        kind=assessment.kind.name,
        edits=[list(edit) for edit in assessment.edits],
        only_key=assessment.edits[0].key if len(assessment.edits) == 1 else "",
        proposed_by=actor.participant,
        opened_at=record.now,
    )
    record.event(
        events.REVIEW_CHANGE_PROPOSED, change.ref, of=change.kind, widens=_subjects(assessment)
    )
    return change


def _approve(
    record: Recording, actor: Actor, change: WaitingChange, assessment: Assessment
) -> None:
    ChangeApproval.objects.create(
        workspace=actor.workspace,
        change=change,
        reviewer=actor.participant,
        covers=sorted(assessment.marks),
        channel=actor.channel,
        signed=actor.signed,
        given_at=record.now,
    )
    record.event(
        events.REVIEW_CHANGE_APPROVED,
        change.ref,
        name=actor.name,
        channel=str(actor.channel),
        signed=actor.signed,
        widens=_subjects(assessment),
    )


def _apply(
    record: Recording,
    assessment: Assessment,
    change: WaitingChange | None,
    agreed: list[Participant],
) -> None:
    if change:
        end(record, change, Ending.APPLIED, approved_by=[person.uri for person in agreed])
    assessment.apply(record)
    # Applying one of these later would silently undo what has just been saved.
    for other in open_changes(assessment.kind, assessment.wanted):
        if not assessment.wanted.keys().isdisjoint(edit.key for edit in edits_of(other)):
            end(record, other, Ending.OVERTAKEN)


def _subjects(assessment: Assessment) -> list[str]:
    return sorted({effect.subject for effect in assessment.effects})[:SUBJECTS_RECORDED]
