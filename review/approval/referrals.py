"""Reviewers look again at a fragment when a procedure or an asset that it is linked to changes,
and when its stored conditions turn out to be unsound.
"""

from collections.abc import Iterable
from typing import Any

from audit.chain import differences
from audit.chain.due import each_due
from audit.chain.recording import METIS, Recording
from audit.models import Workspace
from fragments.conditions.matching import Conditions
from fragments.models import Fragment
from fragments.states import State
from review import events, reviews
from review.models import Cause, LinkedChange, Review

_WITHHELD = "The gate withholds this fragment until its conditions are amended."


def revisit(
    record: Recording, fragments: Iterable[Fragment], what: str, before: str, after: str, **_: Any
) -> None:
    """Has reviewers look again at fragments in use or in review. None is taken out of use."""
    concerned = [
        f for f in fragments if f.in_use or f.state == State.EXPIRED or reviews.find_open(f)
    ]
    pieces = differences.changed_passages(before, after) if concerned else []
    for fragment in concerned:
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
    stored = untold.values_list("revision", "revision__conditions").iterator()
    unsound = [revision for revision, conditions in stored if _faults(conditions)]
    each_due(workspace, untold.filter(revision__in=unsound), _refer)


def _faults(conditions: Any) -> list[str]:
    try:
        return Conditions.of(conditions).faults
    except (AttributeError, TypeError, ValueError):
        return []  # only a change outside Metis does this, and the integrity check reports it


def _refer(record: Recording, fragment: Fragment) -> None:
    why = [f"They have {fault}" for fault in _faults(fragment.current.conditions)]
    reviews.refer(record, fragment, Cause.UNSOUND, " ".join([_WITHHELD, *why]))
