"""Steps for what is served: a fragment's standing and consent, and the three stores."""

from collections.abc import Iterator
from datetime import datetime

from audit.chain.digests import timestamp
from audit.chain.recording import METIS, Recording
from fragments import events as captured
from fragments import recurrence
from fragments.models import ColleagueConsent, Consent, Fragment, MemoryItem
from fragments.models.fragment import Attribution
from fragments.states import State
from metis_site import events as site
from metis_site.ops.backup.again.job import REASON, Job, Said, applies
from metis_site.ops.backup.old_ledger import Lost
from retrieval import events as retrieval
from review import contests, retirement, reviews
from review import events as review
from review.models import Cause, Outcome, VoidReason


@applies(review.FRAGMENT_WITHDRAWN)
def withdraw(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    if (fragment := job.fragment(lost)) and fragment.state != State.WITHDRAWN:
        contests.withdraw_for_erasure(record, job.actor, fragment)
        yield Said(f"Withdrew {fragment.ref}.")


@applies(review.FRAGMENT_RETIRED)
def retire(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    if (fragment := job.fragment(lost)) and not fragment.is_final:
        reason = retirement.RetirementReason(lost.facts["reason"])
        retirement.take_out_of_use(record, fragment, reason, REASON)
        yield Said(f"Retired {fragment.ref}.")


@applies(review.FRAGMENT_SUPERSEDED)
def supersede(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    if (fragment := job.fragment(lost)) and not fragment.is_final:
        reviews.abandon(record, fragment)
        fragment.state = State.SUPERSEDED
        fragment.save()
        record.event(review.FRAGMENT_SUPERSEDED, fragment.ref, successor=lost.facts["successor"])
        yield Said(f"Took {fragment.ref} out of use, as superseded by {lost.facts['successor']}.")


@applies(review.FRAGMENT_SET_ASIDE)
def set_aside(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """One that was sent back is held, since the reviewer's question to its worker is lost."""
    outcome = Outcome.REJECTED if lost.facts["outcome"] == Outcome.REJECTED else Outcome.HELD
    fragment = job.fragment(lost)
    if fragment and not fragment.is_final:
        _set_aside(record, fragment, outcome)
        was_sent_back = lost.facts["outcome"] == Outcome.RE_ELICIT
        to_do = (
            f"Have a reviewer send {fragment.ref} back to its worker." if was_sent_back else None
        )
        yield Said(f"{outcome.value.capitalize()} {fragment.ref}.", to_do)


@applies(review.FRAGMENT_PROMOTED)
def hold_outdated_terms(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """A later approval may have narrowed the conditions, or mended the words."""
    if (fragment := job.fragment(lost)) is None:
        yield Said(to_do=f"{lost.subject} was captured after the backup, and approved; it is lost.")
        return
    if fragment.is_final:
        return
    to_do = f"Have reviewers approve {fragment.ref} again."
    due = datetime.fromisoformat(lost.facts["review_due_at"])
    is_as_approved = fragment.current.number == lost.facts["revision"]
    lasts_longer = fragment.review_due_at and timestamp(fragment.review_due_at) > timestamp(due)
    if fragment.in_use and (lasts_longer or not is_as_approved):
        _set_aside(record, fragment, Outcome.HELD)
        reviews.refer(record, fragment, Cause.REVIEWER, "A restore lost its newer approved terms.")
        yield Said(f"Held {fragment.ref}, whose newer approved terms are lost.", to_do)
    else:
        yield Said(to_do=to_do)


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


@applies(
    review.FRAGMENT_CONTESTED,
    review.REVIEW_REWORDED,
    retrieval.OUTCOME_REPORTED,
    site.RECORD_DOUBT_RESTORED,
)
def put_in_doubt(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """Each of these changes the fragment's own row only to mark it as contested."""
    for fragment in lost.rows(Fragment).filter(contested=False):
        if not fragment.is_final and fragment.state != State.REJECTED:
            reviews.refer(record, fragment, Cause.REVIEWER, "A restore lost a doubt about it.")
            reviews.doubt(record, fragment, Cause.REVIEWER, VoidReason.CONTESTED)
            record.event(site.RECORD_DOUBT_RESTORED, fragment.ref)
            to_do = f"The reason for doubting {fragment.ref} is lost; reviewers should ask for it."
            yield Said(f"Marked {fragment.ref} as contested, and put it to reviewers.", to_do)


@applies(review.REVIEW_APPROVALS_VOIDED)
def void_approvals(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """Otherwise one more vote could complete a quorum that had been broken up."""
    fragment = job.fragment(lost)
    if fragment and (waiting := reviews.find_open(fragment)) and waiting.approvals().exists():
        reviews.tell_open(record, waiting, Cause.REVIEWER)
        yield Said(f"Voided the approvals so far of {fragment.ref}.")


@applies(captured.FRAGMENT_CLOSED_TO_COLLEAGUES, captured.FRAGMENT_OPENED_TO_COLLEAGUES)
def close_to_colleagues(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """Opening it anew changes an earlier consent when the worker takes their name off it."""
    if (fragment := job.fragment(lost)) and lost.rows(ColleagueConsent).exists():
        fragment.colleague_consents.all().delete()
        record.event(captured.FRAGMENT_CLOSED_TO_COLLEAGUES, fragment.ref)
        yield Said(f"Stopped colleagues reading {fragment.ref}.")


@applies(captured.FRAGMENT_CREDITED, captured.FRAGMENT_CONFIRMED)
def narrow_credit(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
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
            yield Said(
                f"Set how reviewers see the worker of {lost.subject}: {consent.attribution}."
            )


@applies(captured.WHISPER_ANSWERED)
def take_consent_back(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """The worker was asked again, saw their own words, and said no."""
    for consent in lost.rows(Consent).exclude(revision=None):
        recurrence.drop_case(record, consent.fragment)
        consent.revision = None
        consent.save()
        record.event(captured.WHISPER_ANSWERED, lost.subject, consent="declined")
        yield Said(f"Took back the worker's consent to {lost.subject}.")


@applies(captured.MEMORY_REMOVED, captured.MEMORY_SAVED)
def remove_outdated_items(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """The ledger has only a digest of new words, and agents must not be given the old ones."""
    digests = lost.digests(MemoryItem)
    for item in lost.rows(MemoryItem):
        version, digest = digests[str(item.pk)]
        if digest == item.digest(version):
            continue
        name = f"the {item.get_store_display()} {item.source}"
        linked = ", ".join(link.fragment.ref for link in item.links.all())
        item.links.all().delete()
        item.delete()
        record.event(captured.MEMORY_REMOVED, store=item.store)
        if digest:
            relink = f", and link {linked} to it" if linked else ""
            yield Said(f"Removed {name}, since it was revised.", f"Load {name} again{relink}.")
        else:
            yield Said(f"Removed {name}.")
