"""Reviewers look again at a fragment when a procedure or an asset that it is linked to changes,
and when its stored conditions turn out to be unsound.
"""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from audit.chain import descriptions
from audit.chain.bulk import each_due
from audit.chain.recording import METIS, Recording
from audit.models import Workspace
from fragments.conditions.matching import Conditions
from fragments.models import Fragment, Revision
from fragments.states import State
from review import events, reviews
from review.models import Cause, LinkedChange, ReferralsDue, Review, SoundnessCheck

UNDER_ONE_LOCK = 10  # fragments; few enough that a retrieval never waits long for the chain
_WITHHELD = "The gate withholds this fragment until its conditions are amended."

_room: WeakKeyDictionary[Recording, int] = WeakKeyDictionary()  # one may change many assets


def revisit(
    record: Recording, fragments: Iterable[Fragment], what: str, before: str, after: str, **_: Any
) -> None:
    """Has reviewers look again at fragments in use or in review. None is taken out of use.

    Past the first few, they are noted in the change's transaction and left for `catch_up`.
    """
    if not (concerned := [fragment for fragment in fragments if _is_concerned(fragment)]):
        return
    pieces, room = descriptions.changed_passages(before, after), _room.get(record, UNDER_ONE_LOCK)
    at_once, later = concerned[:room], [fragment.pk for fragment in concerned[room:]]
    _room[record] = room - len(at_once)
    for fragment in at_once:
        _note_change(record, fragment, what, pieces)
    if later:
        ReferralsDue.objects.create(
            workspace_id=record.workspace_id, fragments=later, label=what, pieces=pieces
        )


def catch_up(workspace: Workspace, **_: Any) -> None:
    """Follows each change at once. The sweep finishes what a crash cut off."""
    while (due := ReferralsDue.objects.filter(workspace=workspace)).exists():
        each_due(workspace, due, _note_some)


def make_now(record: Recording, fragment: Fragment) -> None:
    """Before approvals are counted, since a referral that waits for its turn would void them."""
    for due in ReferralsDue.objects.filter(workspace=record.workspace_id).order_by("pk"):
        if fragment.pk in due.fragments:
            _note(record, due, [fragment.pk])


def _note_some(record: Recording, due: ReferralsDue) -> None:
    _note(record, due, due.fragments[:UNDER_ONE_LOCK])


def _note(record: Recording, due: ReferralsDue, some: list[int]) -> None:
    due.fragments = [pk for pk in due.fragments if pk not in some]
    fragments = Fragment.objects.filter(workspace=record.workspace_id, pk__in=some).order_by("pk")
    for fragment in filter(_is_concerned, fragments):
        _note_change(record, fragment, due.label, due.pieces)
    if due.fragments:
        due.save(update_fields=["fragments"])
    else:
        due.delete()


def _is_concerned(fragment: Fragment) -> bool:
    return fragment.in_use or fragment.state == State.EXPIRED or bool(reviews.find_open(fragment))


def _note_change(record: Recording, fragment: Fragment, what: str, pieces: object) -> None:
    if already_open := reviews.find_open(fragment):
        reviews.tell_open(record, already_open, Cause.CHANGE)
    review = reviews.ensure_open(record, fragment, Cause.CHANGE)
    LinkedChange.objects.create(
        workspace_id=record.workspace_id, review=review, label=what, pieces=pieces
    )
    record.event(events.REVIEW_CHANGE_NOTED, fragment.ref, sender=METIS, review=review.ref)


def refer_unsound(workspace: Workspace) -> None:
    """Tell reviewers, once, of each fragment in use whose conditions the gate cannot trust."""
    told = Review.objects.filter(workspace=workspace, closed_at=None, reason__contains=_WITHHELD)
    untold = (
        Fragment.objects.in_use()
        .filter(workspace=workspace)
        .exclude(pk__in=told.values("fragment"))
    )
    if unsound := _unsound_revisions(workspace):
        each_due(workspace, untold.filter(revision__in=unsound), _refer)


def _unsound_revisions(workspace: Workspace) -> list[int]:
    """Revisions are written under the lock, so a workspace's appear in the order of their keys."""
    check, _ = SoundnessCheck.objects.get_or_create(workspace=workspace)
    read_before = check.last_revision
    unread = Revision.objects.filter(workspace=workspace, pk__gt=read_before).order_by("pk")
    for pk, conditions in unread.values_list("pk", "conditions").iterator():
        check.last_revision = pk
        if _faults(conditions):
            check.unsound.append(pk)
    if check.last_revision != read_before:
        check.save()
    return list(check.unsound)


def _faults(conditions: Any) -> list[str]:
    try:
        return Conditions.of(conditions).faults
    except (AttributeError, TypeError, ValueError):
        return []  # only a change outside Metis does this, and the integrity check reports it


def _refer(record: Recording, fragment: Fragment) -> None:
    why = [f"They have {fault}" for fault in _faults(fragment.current.conditions)]
    reviews.refer(record, fragment, Cause.UNSOUND, " ".join([_WITHHELD, *why]))
