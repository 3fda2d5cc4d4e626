"""What a change would do, and counting its approvals until it can be applied."""

import gc
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from audit.chain import integrity
from audit.chain.digests import salted_digest
from audit.chain.models import Chain
from audit.chain.recording import METIS, Recording, recording
from audit.models import Participant, Policy
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import Conflict
from fragments import events, signals
from fragments.lifecycle import access
from fragments.models import ChangeApproval, WaitingChange
from fragments.quorum import loosening
from fragments.quorum.kinds import Apply, Edit, Effect, Kind, Wanted
from fragments.quorum.models import Ending

# Works out what a change would do. It can be slow, so it runs outside the workspace's lock.

_KEYS_IN_A_QUERY = 500


@dataclass(frozen=True)
class Assessment:
    kind: Kind
    edits: list[Edit]
    effects: list[Effect]
    chain_length: int  # when the work began
    seconds: float  # that it took

    @classmethod
    def of(cls, kind: Kind, wanted: Wanted) -> "Assessment":
        began, length = time.monotonic(), Chain.objects.get(pk=kind.workspace_id).length
        edits = kind.edits(wanted)
        kind.check(edits)
        effects = kind.effects(edits) if edits else []
        return cls(kind, edits, effects, length, time.monotonic() - began)

    @cached_property
    def apply(self) -> Apply:
        return self.kind.prepare(self.edits)

    @property
    def wanted(self) -> Wanted:
        return wanted_by(self.edits)

    @cached_property
    def marks(self) -> set[str]:
        return {effect.mark for effect in self.effects}

    @property
    def version(self) -> str:
        return salted_digest("", sorted(self.marks))[:16]

    def is_stale(self) -> bool:
        watched = self.kind.watched or loosening.WATCHED
        return integrity.changed_since(self.kind.workspace_id, self.chain_length, watched)

    def waiting_change(self) -> WaitingChange | None:
        """The one that has these very edits."""
        waiting = open_changes(self.kind, self.wanted)
        return next((one for one in waiting if edits_of(one) == self.edits), None)


def wanted_by(edits: list[Edit]) -> Wanted:
    return {edit.key: edit.after for edit in edits}


def edits_of(change: WaitingChange) -> list[Edit]:
    return [Edit(*edit) for edit in change.edits]


def open_changes(kind: Kind, keys: Collection[str]) -> QuerySet[WaitingChange]:
    """The waiting changes that edit any of these rows, and perhaps others."""
    waiting = WaitingChange.objects.filter(workspace=kind.workspace_id, closed_at=None)
    if len(keys) <= _KEYS_IN_A_QUERY:
        waiting = waiting.filter(only_key__in=["", *keys])
    return waiting.filter(kind=kind.name, out_of_band=False).order_by("number")


def in_parts(kind: Kind, wanted: Wanted) -> list[Assessment]:
    """Splits a change into what applies at once, what repeats a waiting change, and the rest.

    The split is only a convenience. Each part is assessed by itself before it is applied.
    """
    whole = Assessment.of(kind, wanted)
    if not whole.effects:
        return [whole]
    if kind.one_at_a_time:
        return [Assessment.of(kind, wanted_by([edit])) for edit in whole.edits]
    names = kind.names(whole.edits)
    groups = _connected(whole.edits, names)
    repeated = []
    for change in open_changes(kind, whole.wanted):
        edits = edits_of(change)
        keys = {edit.key for edit in edits}
        shared = [edit for group in groups if any(e.key in keys for e in group) for edit in group]
        if wanted_by(shared) == wanted_by(edits):
            repeated.append(edits)
            groups = [group for group in groups if group[0].key not in keys]
    at_fault = {name for effect in whole.effects for name in effect.names}
    harmless: list[Edit] = []
    doubtful: list[Edit] = []
    for group in groups:
        is_clear = all(at_fault.isdisjoint(names[edit.key]) for edit in group)
        (harmless if is_clear else doubtful).extend(group)
    parts = [part for part in (harmless, *repeated, doubtful) if part]
    return [whole] if len(parts) == 1 else [Assessment.of(kind, wanted_by(p)) for p in parts]


def _connected(edits: list[Edit], names: dict[str, set[str]]) -> list[list[Edit]]:
    """Groups the edits that have a name in common, directly or through other edits."""
    naming: dict[str, list[Edit]] = {}
    for edit in edits:
        for name in names[edit.key]:
            naming.setdefault(name, []).append(edit)
    groups, placed = [], set[str]()
    for first in edits:
        group, waiting = [], [first]
        while waiting:
            if (edit := waiting.pop()).key not in placed:
                placed.add(edit.key)
                group.append(edit)
                waiting += [other for name in names[edit.key] for other in naming.pop(name, ())]
        if group:
            groups.append(group)
    return groups


# Counts the approvals of a change, and applies it once it has its quorum or needs none.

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


def void_approvals_of_leaver(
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
