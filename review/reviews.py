"""Opening, closing and listing reviews. A fragment has at most one open at a time."""

from datetime import datetime

from django.db.models import Prefetch

from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Id, Note, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict
from fragments.lifecycle import access, whispers
from fragments.models import Fragment, Whisper
from fragments.models.capture import Purpose
from fragments.states import State
from review import events
from review.approval import tally
from review.models import STANDING, Cause, Outcome, Review, VoidReason, Vote
from review.sharing.models import Copy


class OpenReview(Result):
    review_id: str
    version: str
    fragment_id: str
    title: str
    state: State
    cause: Cause
    opened_at: datetime
    contested: bool
    category_is_a_guess: bool
    proposed_layer: str | None
    approved_by: list[str]
    quorum: int


@verb
def open_review(actor: Actor, /, *, fragment_id: Id, reason: Note) -> OpenReview:
    """Look at a fragment again, to renew or reconsider it. One in use stays in use meanwhile."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        fragment = access.find_fragment(actor, fragment_id)
        if fragment.is_final:
            raise Conflict(f"{fragment.ref} is {fragment.state} for good; capture a successor.")
        if review := find_open(fragment):
            raise Conflict(f"{fragment.ref} is in review already, as {review.ref}; vote there.")
        review = ensure_open(record, fragment, Cause.REVIEWER, reason, sender=actor.uri)
        return _summary(review, [], Policy.of(actor.workspace.pk).quorum)


@verb
def list_reviews(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize | None = None
) -> list[OpenReview]:
    """The open reviews, oldest first."""
    actor.require(*READERS)
    standing = Vote.objects.filter(STANDING).select_related("reviewer")
    waiting = (
        Review.objects.filter(workspace=actor.workspace, closed_at=None)
        .select_related("fragment__revision", "fragment__observation", "proposal")
        .prefetch_related(Prefetch("votes", standing))
        .order_by("number")
    )
    quorum = Policy.of(actor.workspace.pk).quorum
    return [_summary(one, list(one.votes.all()), quorum) for one in waiting[page(offset, limit)]]


def may_judge(actor: Actor, fragment: Fragment) -> bool:
    return actor.holds(Role.REVIEWER) and not access.is_contributor(actor.participant, fragment)


def may_reopen(actor: Actor, fragment: Fragment) -> bool:
    return not (fragment.is_final or find_open(fragment)) and may_judge(actor, fragment)


def has_a_worker(fragment: Fragment) -> bool:
    """Whom reviewers can ask again. An agent's fragment has none here, and nor has a copy."""
    return fragment.given_consent is not None and Copy.share_of(fragment) is None


def find_open(fragment: Fragment) -> Review | None:
    return fragment.reviews.filter(closed_at=None).first()


def vote_behind(whisper: Whisper) -> Vote | None:
    """The vote that had a worker asked again, or reworded what they said. Its reason says why."""
    if whisper.purpose == Purpose.CAPTURE:
        return None
    votes = Vote.objects.filter(review__fragment=whisper.fragment).order_by("pk")
    if whisper.purpose == Purpose.REWORDING:
        return votes.filter(
            revision__account=whisper.wording, cast_at__gte=whisper.created_at
        ).first()
    return votes.filter(outcome=Outcome.RE_ELICIT).last()


def ensure_open(
    record: Recording, fragment: Fragment, cause: Cause, reason: str = "", sender: str = METIS
) -> Review:
    if review := find_open(fragment):
        return review
    review = Review.objects.create(
        workspace_id=fragment.workspace_id,
        fragment=fragment,
        cause=cause,
        reason=reason,
        opened_at=record.now,
    )
    record.event(
        events.REVIEW_OPENED, fragment.ref, sender=sender, review=review.ref, cause=cause.value
    )
    return review


def refer(record: Recording, fragment: Fragment, cause: Cause, reason: str) -> None:
    """Have reviewers look at a fragment. A review that is open already is told this reason too."""
    if review := find_open(fragment):
        review.reason = f"{review.reason}\n{reason}".strip()
        tell_open(record, review, cause)
    ensure_open(record, fragment, cause, reason)


def tell_open(record: Recording, review: Review, cause: Cause) -> None:
    """There is more to read, so approvals that were given without it do not count."""
    tally.void(record, review, VoidReason.REFERRED)
    review.version += 1
    review.save()
    record.event(
        events.REVIEW_REFERRED,
        review.fragment.ref,
        sender=METIS,
        review=review.ref,
        cause=cause.value,
    )


def doubt(record: Recording, fragment: Fragment, cause: Cause, why: VoidReason) -> Review | None:
    """Mark it contested, in a review that starts over. The caller records the event."""
    if not find_open(fragment) and (fragment.is_final or fragment.state == State.REJECTED):
        return None
    review = ensure_open(record, fragment, cause)
    tally.void(record, review, why)
    review.version += 1
    review.save()
    fragment.contested = True
    fragment.save()
    return review


def close(record: Recording, review: Review, outcome: str = "") -> None:
    """The caller saves the fragment and records the event that says why."""
    review.closed_at, review.outcome = record.now, outcome
    review.save()
    review.fragment.contested = False


def abandon(record: Recording, fragment: Fragment) -> None:
    """End all that is pending on a fragment that is leaving for good."""
    whispers.cancel_open(record, fragment)
    if review := find_open(fragment):
        tally.void(record, review, VoidReason.CLOSED)
        close(record, review)
        record.event(events.REVIEW_CLOSED, fragment.ref, sender=METIS, review=review.ref)


def _summary(review: Review, approvals: list[Vote], quorum: int) -> OpenReview:
    fragment = review.fragment
    return OpenReview.from_row(
        review,
        review_id=review.ref,
        version=review.version_id,
        fragment_id=fragment.ref,
        title=review.on_the_table.title,
        state=fragment.state,
        contested=fragment.contested,
        proposed_layer=review.proposal.layer if review.proposal else None,
        approved_by=[vote.reviewer.uri for vote in approvals],
        quorum=quorum,
    )
