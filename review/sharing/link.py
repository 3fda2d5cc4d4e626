"""What becomes of a share when something happens to its origin or its copy."""

from typing import Any

from audit.chain.recording import METIS, Recording, event_recorded
from audit.models import Entry
from fragments import events as captured
from fragments.models import Fragment
from review import erasure, events
from review.approval import proposals
from review.models import APPROVALS, Outcome
from review.retirement import RetirementReason
from review.sharing import news
from review.sharing.models import Share, Standing
from review.sharing.news import Kind

_FOR_THE_COPY = {
    Standing.WITHDRAWN: (Kind.WITHDRAW, ""),
    Standing.ENDED: (Kind.RETIRE, "A reviewer at {origin} ended the share."),
    Standing.RECALLED: (Kind.RECALL, "{origin} retired the original for a safety concern."),
}


def connect() -> None:
    for action in (events.FRAGMENT_WITHDRAWN, captured.WHISPER_ANSWERED):
        event_recorded.connect(_follow_consent, sender=action)
    event_recorded.connect(_retired, sender=events.FRAGMENT_RETIRED)
    event_recorded.connect(_superseded, sender=events.FRAGMENT_SUPERSEDED)
    event_recorded.connect(_set_aside, sender=events.FRAGMENT_SET_ASIDE)
    event_recorded.connect(_promoted, sender=events.FRAGMENT_PROMOTED)
    erasure.erasure_asked.connect(_erase_copies)


def close(record: Recording, share: Share, standing: Standing, sender: str = METIS) -> None:
    """Ends a share for good. The gate withholds its copy from this transaction on."""
    share.standing, share.closed_at = standing, record.now
    share.save()
    facts: dict[str, Any] = {"share": share.ref, "standing": standing.value}
    record.event(events.SHARE_ENDED, share.fragment.ref, sender=sender, **facts)
    if share.agreed_at:
        kind, reason = _FOR_THE_COPY[standing]
        news.send(share, share.recipient, kind, reason.format(origin=share.workspace))


def tell_others(record: Recording, ref: str, what: str) -> None:
    """Opens a review at the other side of each share. An offer that still waits lapses."""
    here = Fragment.with_ref(record.workspace_id, ref)
    open_shares = Share.objects.filter(closed_at=None).order_by("pk")
    for share in open_shares.filter(fragment__in=here):
        if share.agreed_at:
            reason = f"The original, {ref} at {share.workspace}, {what}."
            news.send(share, share.recipient, Kind.REVIEW, reason)
        else:
            close(record, share, Standing.LAPSED)
    for share in open_shares.filter(copy__fragment__in=here):
        reason = f"Its copy, {ref} at {share.recipient}, {what}."
        news.send(share, share.workspace, Kind.REVIEW, reason)


def _shares_of(entry: Entry) -> list[Share]:
    origin = Fragment.with_ref(entry.workspace_id, entry.subject)
    return list(Share.objects.filter(fragment__in=origin).order_by("pk"))


def _follow_consent(record: Recording, entry: Entry, **_: Any) -> None:
    """A worker who is asked again, and says no, takes their consent back too."""
    for share in _shares_of(entry):
        if share.fragment.consent.status == "granted":
            return
        if not share.closed_at:
            close(record, share, Standing.WITHDRAWN)
        elif share.agreed_at:  # a retired copy still has its consent
            news.send(share, share.recipient, Kind.WITHDRAW)


def _erase_copies(fragment: Fragment, **_: Any) -> None:
    for share in fragment.shares.exclude(agreed_at=None):
        news.send(share, share.recipient, Kind.ERASE)


def _retired(record: Recording, entry: Entry, **_: Any) -> None:
    reason = RetirementReason(entry.facts["reason"])
    if reason == RetirementReason.SAFETY_CONCERN:
        for share in _shares_of(entry):
            if not share.closed_at:
                close(record, share, Standing.RECALLED)
    tell_others(record, entry.subject, f"was retired. {reason.label}")


def _superseded(record: Recording, entry: Entry, **_: Any) -> None:
    tell_others(record, entry.subject, f"was superseded by {entry.facts['successor']}")


def _set_aside(record: Recording, entry: Entry, **_: Any) -> None:
    """A plant that turns a copy down at first sight casts no doubt on the original."""
    outcome = Outcome(entry.facts["outcome"])
    fragment = Fragment.with_ref(entry.workspace_id, entry.subject).get()
    if fragment.promoted_at or outcome == Outcome.HELD:
        tell_others(record, entry.subject, f"was {outcome.label.lower()}")


def _promoted(record: Recording, entry: Entry, **_: Any) -> None:
    """A renewal on the same terms is no news, or two plants would reopen each other's for ever."""
    fragment = Fragment.with_ref(entry.workspace_id, entry.subject).get()
    for earlier in fragment.reviews.filter(outcome__in=APPROVALS).order_by("-pk")[1:2]:
        before = {name: getattr(earlier.on_the_table, name) for name in (*news.COPIED, "layer")}
        if changed := proposals.differences(before, fragment.current.content):
            what = f"has a new revision, which changes its {', '.join(changed).replace('_', ' ')}"
            tell_others(record, entry.subject, what)
