"""Has CHAP count a review's approvals, and closes the gaps in how it counts.

CHAP would count an agent, the contributor or someone who has left. So a review is addressed to
each reviewer only as their vote is admitted. Addressing it to all the eligible ones at the start
would also give away a contributor who is a reviewer, by their absence.
"""

from collections.abc import Iterable

from chap_coordinator import content_hash

from audit.chain.recording import METIS, Recording
from audit.models import Policy
from review import events
from review.models import Review, VoidReason, Vote


def count_approval(record: Recording, review: Review, voter: str) -> None:
    """Call before saving the vote. Sets `quorum_met` from CHAP's answer."""
    artefact = _address(record, review, voter)
    result = record.call(
        "decide.approve",
        voter,
        task_id=review.task_id,
        approved_artefact_digest=content_hash(artefact),
    )
    review.quorum_met = result["state"] == "completed"


def count_objection(record: Recording, review: Review, voter: str, outcome: str) -> None:
    _address(record, review, voter)
    record.call("decide.reject", voter, task_id=review.task_id, tags=[outcome])
    review.task_id = ""


def counted(record: Recording, review: Review) -> set[str]:
    """The reviewers whom CHAP has counted on the review's task."""
    task = record.writer.find(review.task_id) if review.task_id else None
    return {d["reviewer"] for d in task.value["review"]["decisions"]} if task else set()


def void(
    record: Recording,
    review: Review,
    reason: VoidReason,
    only: Iterable[Vote] | None = None,
    *,
    recount: bool = True,
) -> None:
    """Void approvals, all of them by default. CHAP cannot uncount one, so its count starts over."""
    votes = list(review.approvals() if only is None else only)
    if not votes and not (recount and review.task_id):
        return
    if recount:
        _stop_count(record, review, reason.value)
    for vote in votes:
        vote.voided_at, vote.void_reason = record.now, reason
        vote.save()
    review.save()
    record.event(
        events.REVIEW_APPROVALS_VOIDED,
        review.fragment.ref,
        sender=METIS,
        review=review.ref,
        reason=reason.value,
        reviewers=[vote.reviewer.uri for vote in votes],
    )


def _stop_count(record: Recording, review: Review, reason: str) -> None:
    if review.task_id and not review.quorum_met:  # a completed task cannot be cancelled
        record.call("control.cancel", METIS, task_id=review.task_id, reason=reason)
    review.task_id, review.quorum_met = "", False


def _address(record: Recording, review: Review, voter: str) -> dict[str, object]:
    revision, quorum = review.on_the_table, Policy.of(record.workspace_id).quorum
    artefact = {
        "fragment": review.fragment.ref,
        "revision": revision.number,
        "digest": revision.digest(version=1),
    }
    if review.quorum != quorum or review.quorum_met:
        _stop_count(record, review, "recount")
    terms = {}
    if not review.task_id:
        # Approvals that still stand are named as carried over. None is cast again in anyone's name.
        carried = [vote.reviewer.uri for vote in review.approvals()]
        opened = record.event(
            events.REVIEW_COUNT_OPENED,
            review.fragment.ref,
            sender=METIS,
            review=review.ref,
            quorum=quorum,
            carried_over=carried or None,
        )
        review.task_id, review.quorum = opened.task_id, quorum
        terms["rule"] = f"quorum:{max(quorum - len(carried), 1)}"
    record.call(
        "review.request", METIS, task_id=review.task_id, to=[voter], artefact=artefact, **terms
    )
    return artefact
