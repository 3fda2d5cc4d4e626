"""Putting a proposal into use, once CHAP has its quorum and the worker has agreed to its words."""

from typing import Any

from django.db.models import QuerySet

from audit.chain.bulk import each_due
from audit.chain.digests import timestamp
from audit.chain.recording import METIS, Recording
from audit.models import Participant, Policy, Workspace
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments.conditions.matching import Conditions
from fragments.lifecycle import whispers
from fragments.models import Fragment
from fragments.states import State
from review import events, reviews
from review.approval import overlaps, proposals, tally
from review.models import STANDING, Review, VoidReason, Vote


def drop_departed(record: Recording, review: Review) -> None:
    """Void the approvals of anyone who is no longer a reviewer, however they stopped being one."""
    current = holders(review.workspace_id, Role.REVIEWER)
    departed = list(review.approvals().exclude(reviewer__in=current))
    staying = {vote.reviewer.uri for vote in review.approvals().filter(reviewer__in=current)}
    if review.quorum_met and len(staying) >= review.quorum:
        tally.void(record, review, VoidReason.LEFT, only=departed, recount=False)
    # CHAP may also be counting an approval that has since been changed or deleted out of band.
    elif departed or tally.counted(record, review) - staying:
        tally.void(record, review, VoidReason.LEFT, only=departed)


def drop_uninformed(record: Recording, review: Review, overlapping: list[str]) -> list[Vote]:
    """Void each approval whose reviewer never had the proposal and one of these side by side.

    They may have had that at either of the two votes, whichever came second.
    """
    numbers = [Fragment.number_in(ref) for ref in overlapping]
    in_use = Fragment.objects.filter(workspace=review.workspace_id, number__in=numbers)

    def knows_of(vote: Vote, other: Fragment) -> bool:
        on_it = Vote.objects.filter(STANDING, revision=other.current)
        was_there = other.promoted_at and other.promoted_at <= vote.cast_at
        if _lists(vote, other) and (was_there or on_it.filter(pk__lt=vote.pk).exists()):
            return True
        theirs = on_it.filter(reviewer=vote.reviewer, pk__gt=vote.pk)
        return any(_lists(later, review.fragment) for later in theirs)

    uninformed = [v for v in review.approvals() if not all(knows_of(v, one) for one in in_use)]
    if uninformed:
        tally.void(record, review, VoidReason.OVERLAP, only=uninformed)
    return uninformed


def _lists(vote: Vote, other: Fragment) -> bool:
    """A full list came with word that there were more."""
    return other.ref in vote.overlaps or len(vote.overlaps) >= overlaps.LISTED


def promote_if_ready(record: Recording, review: Review) -> None:
    fragment, revision = review.fragment, review.on_the_table
    drop_departed(record, review)
    approvers = [vote.reviewer.uri for vote in review.approvals().order_by("pk")]
    if not review.quorum_met or len(approvers) < Policy.of(review.workspace_id).quorum:
        return
    if whispers.open_about(fragment).exists() or review.was_changed_out_of_band:
        return

    due = proposals.review_due(fragment, revision.content, record.now)
    reviews.close(record, review, f"promoted_to_{revision.layer}")
    fragment.state, fragment.revision = State(revision.layer), revision
    fragment.confidence = fragment.evidence.confidence
    fragment.promoted_at, fragment.review_due_at, fragment.renewal_due = record.now, due, False
    fragment.usable_until = min(due, Conditions.of(revision.conditions).valid_until or due)
    fragment.save()
    record.event(
        events.FRAGMENT_PROMOTED,
        fragment.ref,
        sender=METIS,
        review=review.ref,
        revision=revision.number,
        memory=fragment.memory_id,
        layer=str(revision.layer),
        approved_by=approvers,
        review_due_at=timestamp(due),
    )
    if revision.supersedes_id:
        _supersede(record, Fragment.objects.get(pk=revision.supersedes_id), fragment)


def _supersede(record: Recording, predecessor: Fragment, successor: Fragment) -> None:
    if predecessor.is_final:
        return
    reviews.abandon(record, predecessor)
    predecessor.state = State.SUPERSEDED
    predecessor.save()
    record.event(events.FRAGMENT_SUPERSEDED, predecessor.ref, sender=METIS, successor=successor.ref)


# A reviewer who leaves takes their approvals along.
#
# None of those can count meanwhile, since every vote and promotion drops them first. So they are
# voided after the removal, a review to a transaction, and agents are not kept waiting.


def void_departed(workspace: Workspace, **_: Any) -> None:
    """Follows each removal at once. The sweep finishes what a crash cut off."""
    each_due(workspace, _with_departed(workspace.pk), drop_departed)


def before_return(record: Recording, participant: Participant, roles: set[Role], **_: Any) -> None:
    """Otherwise an approval that a crash left standing would count again."""
    if Role.REVIEWER in roles:
        for review in _with_departed(record.workspace_id, reviewer=participant.pk):
            drop_departed(record, review)


def _with_departed(workspace_id: str, **whose: int) -> QuerySet[Review]:
    waiting = Review.objects.filter(workspace=workspace_id, closed_at=None)
    standing = Vote.objects.filter(STANDING, review__in=waiting, **whose)
    departed = standing.exclude(reviewer__in=holders(workspace_id, Role.REVIEWER))
    return waiting.filter(pk__in=departed.values("review"))
