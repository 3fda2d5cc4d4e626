"""What reviews do when something changes in the apps below."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from django.db.models import Exists, OuterRef

from audit.chain.governed import erasing
from audit.chain.recording import METIS, Recording, event_recorded
from audit.people import members
from audit.refusals import Refusal
from fragments import signals, storing
from fragments.conditions.meanings import Rule, Served
from fragments.models import Fragment, MemoryItem, Whisper
from fragments.quorum import loosening
from fragments.states import Layer
from review import briefing, erasure, events, holds, reviews
from review.approval import overlaps, promotion, proposals, referrals, tally
from review.change_requests import raising
from review.models import STANDING, Cause, Review, VoidReason, Vote
from review.sharing import link, shares


def connect() -> None:
    signals.fragment_confirmed.connect(_open_review)
    signals.rewording_settled.connect(_follow_the_worker)
    signals.rewording_expected.connect(_foresee_overlaps)
    signals.linked_changed.connect(referrals.revisit)
    signals.change_settled.connect(referrals.catch_up)
    signals.linked_changed.connect(raising.note_revision, sender=MemoryItem)
    for ending in (events.FRAGMENT_RETIRED, events.FRAGMENT_SUPERSEDED, events.FRAGMENT_WITHDRAWN):
        event_recorded.connect(raising.end_with_fragment, sender=ending)
    erasure.fragment_erased.connect(raising.erase_words)
    erasing.connect(holds.keep_held_words)
    members.roles_coming.connect(promotion.before_return)
    members.reviewer_left.connect(promotion.void_departed)
    loosening.protect(_approved_proposals, read_from=[Review, Vote])
    link.connect()
    briefing.NOTES.append(shares.briefing_notes)


class _Proposed(Served):
    noun = "The proposal for"


def _approved_proposals(workspace_id: str) -> Iterator[Rule]:
    """Otherwise one reviewer could widen what another has signed, and then complete the quorum."""
    approved = Vote.objects.filter(STANDING, review=OuterRef("pk"))
    waiting = Review.objects.filter(Exists(approved), workspace=workspace_id, closed_at=None)
    for review in waiting.select_related("fragment", "proposal").order_by("number"):
        proposal = review.on_the_table
        is_controlled = proposal.layer == Layer.CONTROLLED
        yield from _Proposed.of(
            review.fragment.ref, proposal.conditions, is_controlled=is_controlled
        )


def _open_review(record: Recording, fragment: Fragment, **_: Any) -> None:
    if review := reviews.find_open(fragment):  # a contest opened it while the worker was asked
        review.version += 1
        review.save()
        record.event(events.REVIEW_REWORDED, fragment.ref, sender=METIS, review=review.ref)
    reviews.ensure_open(
        record, fragment, Cause.PROPOSED if fragment.endogenous else Cause.CONFIRMED
    )


def _foresee_overlaps(whisper: Whisper, **_: Any) -> AbstractContextManager[None]:
    review = reviews.find_open(whisper.about)
    return overlaps.foreseen([(whisper.about, review.on_the_table.content)] if review else [])


def _follow_the_worker(record: Recording, whisper: Whisper, agreed: str | None, **_: Any) -> None:
    fragment = whisper.about
    referrals.make_now(record, fragment)
    review = reviews.find_open(fragment)
    if review is None:
        return
    content = review.on_the_table.content
    if agreed == content["account"]:
        try:
            proposals.check(fragment, content, record.now)
        except Refusal:
            # Its dates ran out while it waited. The worker's answer stands; reviewers must amend.
            tally.void(record, review, VoidReason.OUTDATED)
        promotion.drop_uninformed(record, review, overlaps.with_proposal(fragment, content).in_use)
        promotion.promote_if_ready(record, review)
        return
    tally.void(record, review, VoidReason.WORDING)
    content["account"] = fragment.agreed.account
    if agreed:
        content["title"] = fragment.agreed.title
        if fragment.in_use and agreed != fragment.current.account:
            fragment.contested = True  # its own contributor now says something else
            fragment.save()
    review.proposal = storing.add_revision(record, fragment, content)
    review.version += 1
    review.save()
    record.event(events.REVIEW_REWORDED, fragment.ref, sender=METIS, review=review.ref)
