"""What a proposal has become since someone approved an earlier one."""

from typing import NamedTuple

from audit.chain.differences import Difference
from audit.models import Participant
from review.approval import differences
from review.models import APPROVALS, Review, Vote


class Voided(NamedTuple):
    vote: Vote
    is_own: bool
    since: list[Difference]


def last_voided(review: Review, reader: Participant) -> Voided | None:
    """The reader's own voided approval, or else the latest of another proposal than today's."""
    if review.closed_at:
        return None
    approvals = list(
        review.votes.filter(outcome__in=APPROVALS).select_related("revision").order_by("-pk")
    )
    own = [vote for vote in approvals if vote.reviewer_id == reader.pk]
    for vote in own[:1] or [v for v in approvals if v.revision_id != review.proposal_id][:1]:
        if vote.voided_at:
            return Voided(vote, bool(own), differences.compare(vote.revision, review.on_the_table))
    return None
