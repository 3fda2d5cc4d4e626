"""Steps for what is served: fragments, consents, the three stores and approvals."""

from datetime import datetime

from audit.chain.digests import timestamp
from audit.chain.recording import METIS, Recording
from fragments import changes, recurrence
from fragments import events as captured
from fragments.models import ColleagueConsent, Consent, Fragment, MemoryItem, WaitingChange
from fragments.models.fragment import Attribution
from fragments.quorum.models import Ending
from fragments.states import State
from metis_site.ops.backup.old_ledger import LostEntry
from metis_site.ops.backup.replay.steps import REASON, Replay, Results, StepResult, replays
from retrieval import events as retrieval
from retrieval import floors
from retrieval.models import RiskFloor
from review import contests, retirement, reviews
from review import events as review
from review.models import Cause, Outcome
from review.sharing import link
from review.sharing.models import Share, Standing


@replays(review.FRAGMENT_WITHDRAWN)
def withdraw(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if (fragment := replay.fragment(lost)) and fragment.state != State.WITHDRAWN:
        contests.withdraw_for_erasure(record, replay.actor, fragment)
        yield StepResult(f"Withdrew {fragment.ref}.")


@replays(review.FRAGMENT_RETIRED)
def retire(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if (fragment := replay.fragment(lost)) and not fragment.is_final:
        reason = retirement.RetirementReason(lost.facts["reason"])
        retirement.take_out_of_use(record, fragment, reason, REASON)
        yield StepResult(f"Retired {fragment.ref}.")


@replays(review.SHARE_ENDED)
def end_share(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for share in lost.rows(Share).filter(closed_at=None):
        link.close(record, share, Standing(lost.facts["standing"]))
        yield StepResult(f"Ended the share of {lost.subject} with {share.recipient_id}.")


@replays(review.FRAGMENT_SUPERSEDED)
def supersede(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if (fragment := replay.fragment(lost)) and not fragment.is_final:
        reviews.abandon(record, fragment)
        fragment.state = State.SUPERSEDED
        fragment.save()
        record.event(review.FRAGMENT_SUPERSEDED, fragment.ref, successor=lost.facts["successor"])
        yield StepResult(
            f"Took {fragment.ref} out of use, as superseded by {lost.facts['successor']}."
        )


@replays(review.FRAGMENT_SET_ASIDE)
def set_aside(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """One that was sent back is held, since the reviewer's question to its worker is lost."""
    outcome = Outcome.REJECTED if lost.facts["outcome"] == Outcome.REJECTED else Outcome.HELD
    fragment = replay.fragment(lost)
    if fragment and not fragment.is_final:
        _set_aside(record, fragment, outcome)
        was_sent_back = lost.facts["outcome"] == Outcome.RE_ELICIT
        to_do = (
            f"Have a reviewer send {fragment.ref} back to its worker." if was_sent_back else None
        )
        yield StepResult(f"{outcome.value.capitalize()} {fragment.ref}.", to_do)


@replays(review.FRAGMENT_PROMOTED)
def hold_outdated_terms(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """A later approval withdrew the terms that the backup has, and may have narrowed them."""
    if (fragment := replay.fragment(lost)) and fragment.in_use:
        due = datetime.fromisoformat(lost.facts["review_due_at"])
        lasts_longer = fragment.review_due_at and timestamp(fragment.review_due_at) > timestamp(due)
        if lasts_longer or fragment.current.number != lost.facts["revision"]:
            _set_aside(record, fragment, Outcome.HELD)
            reviews.refer(record, fragment, Cause.REVIEWER, "A restore lost its newer terms.")
            yield StepResult(f"Held {fragment.ref}, whose newer approved terms are lost.")


def _set_aside(record: Recording, fragment: Fragment, outcome: Outcome) -> None:
    reviews.abandon(record, fragment)
    if outcome == Outcome.REJECTED:
        recurrence.drop_case(record, fragment)
    closed = reviews.ensure_open(record, fragment, Cause.REVIEWER, REASON)
    reviews.close(record, closed, outcome)
    fragment.state, fragment.contested = State(outcome.value), False
    fragment.save()
    record.event(
        review.FRAGMENT_SET_ASIDE,
        fragment.ref,
        sender=METIS,
        review=closed.ref,
        outcome=outcome.value,
    )


@replays(review.REVIEW_APPROVALS_VOIDED)
def void_approvals(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """Otherwise one more vote could complete a quorum that had been broken up."""
    fragment = replay.fragment(lost)
    if fragment and (waiting := reviews.find_open(fragment)) and waiting.approvals().exists():
        reviews.tell_open(record, waiting, Cause.REVIEWER)
        yield StepResult(f"Voided the approvals so far of {fragment.ref}.")


@replays(captured.FRAGMENT_CLOSED_TO_COLLEAGUES, captured.FRAGMENT_OPENED_TO_COLLEAGUES)
def close_to_colleagues(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """Opening it anew changes an earlier consent when the worker takes their name off it."""
    if (fragment := replay.fragment(lost)) and lost.rows(ColleagueConsent).exists():
        fragment.colleague_consents.all().delete()
        record.event(captured.FRAGMENT_CLOSED_TO_COLLEAGUES, fragment.ref)
        yield StepResult(f"Stopped colleagues reading {fragment.ref}.")


@replays(captured.FRAGMENT_CREDITED, captured.FRAGMENT_CONFIRMED)
def narrow_credit(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The backup has the row's salt, so the digest shows the choice if nothing else changed."""
    for consent in lost.rows(Consent):
        version, digest = lost.digests(Consent)[str(consent.pk)]
        restored, order = consent.attribution, Attribution.values  # from named to anonymous
        for consent.attribution in order:  # which ends on anonymous if none fits
            if consent.digest(version) == digest:
                break
        if order.index(consent.attribution) > order.index(restored):
            consent.save()
            record.event(captured.FRAGMENT_CREDITED, lost.subject)
            yield StepResult(
                f"Set how reviewers see the worker of {lost.subject}: {consent.attribution}."
            )


@replays(captured.WHISPER_ANSWERED)
def take_consent_back(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The worker was asked again, saw their own words, and said no."""
    for consent in lost.rows(Consent).exclude(revision=None):
        recurrence.drop_case(record, consent.fragment)
        consent.revision = None
        consent.save()
        record.event(captured.WHISPER_ANSWERED, lost.subject, consent="declined")
        yield StepResult(f"Took back the worker's consent to {lost.subject}.")


@replays(captured.MEMORY_REMOVED, captured.MEMORY_SAVED)
def remove_outdated_items(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The ledger has only a digest of new words, and agents must not be given the old ones."""
    for item in lost.changed_rows(MemoryItem):
        name = f"the {item.get_store_display()} {item.source}"
        linked = ", ".join(link.fragment.ref for link in item.links.all())
        item.links.all().delete()
        item.delete()
        record.event(captured.MEMORY_REMOVED, store=item.store)
        relink = linked and lost.action == captured.MEMORY_SAVED.name
        yield StepResult(f"Removed {name}.", f"Link {linked} to {name} again." if relink else None)


@replays(retrieval.RISK_FLOOR_KEPT)
def keep_floor(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for floor in lost.rows(RiskFloor):
        if floor.is_in_force and floor.removal_approved_by:
            floors.keep_floor(replay.actor, floor_id=floor.ref)
            yield StepResult(f"Voided the approvals of removing {floor.ref}.")


@replays(captured.REVIEW_CHANGE_ENDED)
def reject_change(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if lost.facts["ending"] != Ending.APPLIED:
        for change in lost.rows(WaitingChange).filter(closed_at=None):
            changes.reject_change(replay.actor, change_id=change.ref)
            yield StepResult(f"Rejected the waiting change {change.ref}.")
