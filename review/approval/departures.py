"""A reviewer who leaves takes their approvals along.

None of those can count meanwhile, since every vote and promotion drops them first. So they are
voided after the removal, a review to a transaction, and agents are not kept waiting.
"""

from typing import Any

from django.db.models import QuerySet

from audit.chain.due import each_due
from audit.chain.recording import Recording
from audit.models import Participant, Workspace
from audit.people.permissions import holders
from audit.people.roles import Role
from review.approval import promotion
from review.models import STANDING, Review, Vote


def catch_up(workspace: Workspace, **_: Any) -> None:
    """Follows each removal at once. The sweep finishes what a crash cut off."""
    each_due(workspace, _with_departed(workspace.pk), promotion.drop_departed)


def before_return(record: Recording, participant: Participant, roles: set[Role], **_: Any) -> None:
    """Otherwise an approval that a crash left standing would count again."""
    if Role.REVIEWER in roles:
        for review in _with_departed(record.workspace_id, reviewer=participant.pk):
            promotion.drop_departed(record, review)


def _with_departed(workspace_id: str, **whose: int) -> QuerySet[Review]:
    waiting = Review.objects.filter(workspace=workspace_id, closed_at=None)
    standing = Vote.objects.filter(STANDING, review__in=waiting, **whose)
    departed = standing.exclude(reviewer__in=holders(workspace_id, Role.REVIEWER))
    return waiting.filter(pk__in=departed.values("review"))
