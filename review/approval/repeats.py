"""Tells a vote that was sent twice from a new vote on a page that has gone stale."""

from typing import Any

from audit.inputs.verbs import declared_input, parse
from audit.people.actors import Actor
from review import voting
from review.approval import proposals
from review.models import APPROVALS, Review


def is_cast_already(
    actor: Actor, review: Review, arguments: dict[str, Any], *, approved_as_shown: int | None
) -> bool:
    """Whether a vote with these arguments to `voting.cast` is on record, and still counts.

    `approved_as_shown` is the number of the revision on the page, if the vote approves it as it is.
    """
    sent = dict(
        parse(declared_input(voting.cast), {"fragment_id": review.fragment.ref, **arguments})
    )
    vote = review.votes.filter(
        reviewer=actor.participant, voided_at=None, out_of_band=False
    ).first()
    if vote is None or review.fragment.reviews.filter(number__gt=review.number).exists():
        return False
    note, assessments = sent["note_to_objectors"] or "", sent["dimension_assessments"] or {}
    said = (sent["outcome"], sent["summary"], note, assessments)
    if said != (vote.outcome, vote.summary, vote.note_to_objectors, vote.assessments):
        return False
    if vote.outcome not in APPROVALS:
        return True
    replaced = vote.revision.supersedes
    if sent["supersedes"] and (
        not replaced or replaced.number != replaced.number_in(sent["supersedes"])
    ):
        return False
    base = review.fragment.revisions.filter(number=approved_as_shown or 0).first() or vote.revision
    wanted = proposals.amended(base.content, voting.terms_in(actor, sent), sent["unset"] or [])
    return not proposals.differences(vote.revision.content, wanted)
