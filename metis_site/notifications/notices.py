"""Who is told of which event, and what. No notice holds a title, an account or a rationale."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from django.urls import reverse

from audit.chain.checkpoints import Checkpoint
from audit.chain.digests import timestamp
from audit.doors.pages import page_url
from audit.models import Entry, Participant
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments.conditions.sentences import label
from fragments.lookup import free_text
from fragments.lookup.known_names import names_of
from fragments.models import Fragment, Interview, MemoryItem, WaitingChange, Whisper
from fragments.stores.models import Store
from metis_site.notifications.models import Digest, Kind
from metis_site.notifications.subscriptions import reachable
from retrieval import recall, stop_reach
from retrieval.closures.models import Closure
from retrieval.models import Escalation, RiskFloor, Stop
from review import reviews
from review.change_requests.models import ChangeRequest, Standing
from review.models import Cause, Contest, ContestAction, Review, VoidReason
from review.retirement import RetirementReason

RECEIPTS_MAILED = 200
PROCEDURES_NAMED = 20


@dataclass
class Notice:
    kind: Kind
    subject: str
    path: str
    details: dict[str, Any] = field(default_factory=dict)
    urgent: bool = False
    audience: dict[Participant, str] = field(default_factory=dict)  # each with their own page

    @property
    def digest(self) -> str:
        """Which digest its mail may wait for. It is empty for mail that never waits."""
        if not self.urgent:
            return Digest.UPDATES
        may_wait = self.details.get("risk_class") not in (None, "critical")
        return Digest.ESCALATIONS if may_wait else ""

    def to(self, people: Iterable[Participant | None], path: str | None = None) -> "Notice":
        for person in filter(None, people):
            self.audience.setdefault(person, path or self.path)
        return self


def notices_of(entry: Entry) -> list[Notice]:
    found = [_BY_ACTION[entry.action](entry)] if entry.action in _BY_ACTION else []
    if entry.sender.startswith("human:pseudonym-") and "relayed_by" in entry.facts:
        found.append(_relayed(entry))
    return [notice for notice in found if notice]


def _escalation(entry: Entry) -> Notice:
    escalation = Escalation.with_ref(entry.workspace_id, entry.subject).get()
    request = escalation.undecided().first() or escalation.requests.latest("number")
    items = escalation.items.select_related("revision__fragment")
    unknown = free_text.fields_in(names_of(entry.workspace_id), request.context)
    details: dict[str, Any] = {
        "risk_class": escalation.risk_class,
        "situation": free_text.without(request.context, unknown),
        "reasons": {item.revision.fragment.ref: item.reasons for item in items},
    }
    is_answered = entry.action == "escalation.answered"  # by rulings that said does_not_apply
    kind = Kind.ESCALATION_DECIDED if is_answered else Kind(entry.action)
    notice = Notice(kind, escalation.ref, page_url(escalation), details, urgent=True)
    if notice.kind == Kind.ESCALATION_DECIDED:  # for webhooks only
        details["outcome"] = "does_not_apply" if is_answered else entry.facts.get("meaning")
        details["action"] = entry.facts.get("action")
        return notice
    details["holds_work"] = escalation.holds_work
    # People hear of the others in the daily digest.
    return _to_the_leads(entry, notice) if escalation.holds_work else notice


def _to_the_leads(entry: Entry, notice: Notice) -> Notice:
    leads = reachable(holders(entry.workspace_id, Role.ESCALATION))
    notice.to(leads)
    if notice.kind == Kind.ESCALATION_RAISED or not leads:
        # Admins cannot decide. What they can do is see that somebody is able to.
        notice.to(
            holders(entry.workspace_id, Role.ADMIN), reverse("admin:audit_membership_changelist")
        )
    return notice


def _digest(entry: Entry) -> Notice:
    def line(ref: str) -> str:
        escalation = Escalation.with_ref(entry.workspace_id, ref).get()
        if escalation.holds_work:
            return f"{ref} holds work up, at {escalation.risk_class} risk."
        items = escalation.items.select_related("revision__fragment").order_by("pk")
        refs = ", ".join(item.revision.fragment.ref for item in items[:3])
        differed = sorted({label(field) for item in items for field, *_ in item.differences})
        return f"{ref} asks whether {refs} applies with another {' or '.join(differed)}."

    facts = entry.facts
    details = {
        "reason": f"Open escalations: {facts['open']}. Nobody waits on those that only ask",
        "findings": [*map(line, facts["holding"] + facts["questions"])],
    }
    path = reverse("admin:retrieval_escalation_changelist")
    return _to_the_leads(entry, Notice(Kind.ESCALATION_DIGEST, "Daily digest", path, details))


def _stop(entry: Entry) -> Notice:
    """The leads and whoever placed it hear of each step, but for their own acts."""
    stop = Stop.with_ref(entry.workspace_id, entry.subject).get()
    until = stop.lifted_at or stop.ends_at
    lasting = f"until {until:%Y-%m-%d %H:%M} UTC" if until else "until a quality lead lifts it"
    details = {
        "reason": f"It is for work where {stop_reach.in_words(stop.scope)}, {lasting}",
        "scope": stop.scope,
        "until": timestamp(until) if until else None,
        "escalation": stop.escalation.ref if stop.escalation else None,
    }
    notice = Notice(Kind(entry.action), stop.ref, page_url(stop), details, urgent=True)
    _to_the_leads(entry, notice).to(
        holders(entry.workspace_id, Role.REVIEWER).filter(pk=stop.placed_by_id)
    )
    notice.audience = {
        one: path for one, path in notice.audience.items() if one.uri != entry.sender
    }
    return notice


def _floor_removal(entry: Entry) -> Notice:
    floor = RiskFloor.with_ref(entry.workspace_id, entry.subject).get()
    details = {"reason": "The removal of a risk floor waits for the quorum"}
    others = holders(entry.workspace_id, Role.REVIEWER).exclude(uri__in=entry.facts["reviewers"])
    return Notice(Kind.REVIEW_WAITING, floor.ref, page_url(floor), details).to(others)


def _lifted(entry: Entry) -> Notice:
    """For webhooks only: a system that was told of a decision must hear when it is ended."""
    escalation = Escalation.with_ref(entry.workspace_id, entry.subject).get()
    details = {"rulings": dict(entry.facts["rulings"])}
    return Notice(
        Kind.ESCALATION_LIFTED, escalation.ref, page_url(escalation), details, urgent=True
    )


def _whisper(entry: Entry) -> Notice:
    whisper = Whisper.with_ref(entry.workspace_id, entry.facts["whisper"]).get()
    notice = Notice(Kind.WHISPER_WAITING, whisper.ref, reverse("my:whisper", args=[whisper.pk]))
    return notice.to([whisper.worker])


def _share_offered(entry: Entry) -> Notice:
    worker = Fragment.with_ref(entry.workspace_id, entry.subject).get().consent.worker
    return Notice(Kind.SHARE_OFFERED, entry.facts["share"], reverse("my:home")).to([worker])


def _interview_draft(entry: Entry) -> Notice | None:
    interview = Interview.with_ref(entry.workspace_id, entry.subject).get()
    if interview.interviewer_id is None:  # they made it themselves, and are looking at it
        return None
    worker = holders(entry.workspace_id, Role.WORKER).filter(folded_uri=interview.worker)
    return Notice(Kind.DRAFT_WAITING, interview.ref, reverse("my:home")).to(worker)


def _review_opened(entry: Entry) -> Notice | None:
    if entry.facts["cause"] in (Cause.CONTEST, Cause.RENEWAL, Cause.OUTCOME):
        return None  # each has a notice of its own
    return _for_reviewers(entry, Kind.REVIEW_WAITING, reason=str(Cause(entry.facts["cause"]).label))


def _change_proposed(entry: Entry) -> Notice:
    change = WaitingChange.with_ref(entry.workspace_id, entry.subject).get()
    widened = ", ".join(entry.facts["widens"])
    details = {"reason": f"A change to terms or assets waits for the quorum. It widens {widened}"}
    if change.kind in ("procedures", "procedure_policy"):
        details = {"reason": "A change to a procedure, or to their policy, waits for the quorum"}
    notice = Notice(Kind.REVIEW_WAITING, change.ref, page_url(change), details)
    return notice.to(holders(entry.workspace_id, Role.REVIEWER).exclude(uri=entry.sender))


def _procedure_changed(entry: Entry) -> Notice | None:
    if entry.facts["store"] != Store.PROCEDURAL:
        return None
    label, is_removed = MemoryItem._meta.label_lower, entry.action == "memory.removed"
    ids = [row for model, row, *_ in entry.facts["changes"] if model == label]
    rows: Any = MemoryItem.history.filter(history_type="-") if is_removed else MemoryItem.objects
    sources = sorted(rows.filter(id__in=ids).values_list("source", flat=True))
    named = ", ".join(sources[:PROCEDURES_NAMED])
    if (others := len(sources) - PROCEDURES_NAMED) > 0:
        named += f", and {others} more"
    details = {"reason": f"{'Removed' if is_removed else 'Saved'} by {entry.sender}: {named}"}
    path = reverse("admin:fragments_procedure_changelist")
    if len(ids) == 1 and not is_removed:  # its page shows the words that changed
        path = reverse("admin:fragments_procedure_change", args=ids)
    notice = Notice(Kind.PROCEDURE_CHANGED, f"Entry {entry.seq}", path, details)
    return notice.to(holders(entry.workspace_id, Role.REVIEWER).exclude(uri=entry.sender))


def _approvals_voided(entry: Entry) -> Notice | None:
    reason = VoidReason(entry.facts["reason"])
    if reason in (
        VoidReason.CLOSED,
        VoidReason.CONTESTED,
        VoidReason.OUTCOME,
        VoidReason.REFERRED,
        VoidReason.REPEATED,
    ):
        return None
    return _for_reviewers(entry, Kind.REVIEW_WAITING, reason=f"Approvals are void: {reason.label}")


def _bad_outcome(entry: Entry) -> Notice | None:
    if "review" not in entry.facts:
        return None
    said = (
        "It did harm" if entry.facts["outcome"] == "harmed" else "It has had no effect for a while"
    )
    return _for_reviewers(entry, Kind.DOUBTED, reason=f"{said}. If in use, it stays so until held")


def _review_decided(entry: Entry) -> Notice:
    review = Review.with_ref(entry.workspace_id, entry.facts["review"]).get()
    details = {"outcome": review.outcome, "reason": str(review.get_outcome_display())}
    notice = Notice(Kind.REVIEW_DECIDED, entry.subject, page_url(review), details)
    voters = review.votes.values("reviewer")
    notice.to(holders(entry.workspace_id, Role.REVIEWER).filter(pk__in=voters))
    consent = review.fragment.given_consent
    objectors = (contest.pseudonym.participant for contest in review.contests.all())
    return notice.to([consent.worker if consent else None, *objectors], reverse("my:home"))


def _recall(entry: Entry) -> Notice | None:
    if entry.facts["reason"] != RetirementReason.SAFETY_CONCERN:
        return None
    fragment = Fragment.with_ref(entry.workspace_id, entry.subject).get()
    count = fragment.servings.count()
    which = slice(max(count - RECEIPTS_MAILED, 0), count)
    newest = recall.receipts(fragment, which, with_free_text=False)
    details = {
        "reason": f"Times served: {count}. The page has them all, with what it said",
        "receipts": [
            f"{r.at:%Y-%m-%d %H:%M} UTC, {r.agent}, revision {r.revision}: {r.situation}"
            for r in newest
        ],
    }
    path = reverse("admin:recall_fragment", args=[fragment.pk])
    return Notice(Kind.RECALL, fragment.ref, path, details, urgent=True).to(
        holders(entry.workspace_id, Role.ESCALATION)
    )


def _change_requested(entry: Entry) -> Notice:
    """For webhooks only, since a document's owner works in another system."""
    request = ChangeRequest.with_ref(entry.workspace_id, entry.facts["request"]).get()
    details = {"procedure": request.procedure, "fragment": entry.subject}
    return Notice(Kind.CHANGE_REQUESTED, request.ref, page_url(request), details)


def _absorbed(entry: Entry) -> Notice | None:
    if entry.facts["standing"] != Standing.ABSORBED:
        return None
    request = ChangeRequest.with_ref(entry.workspace_id, entry.facts["request"]).get()
    said = f"What was shared is now in {request.procedure}. Thank you"
    details = {"reason": said, "procedure": request.procedure}
    consent = request.fragment.given_consent
    notice = Notice(Kind.ABSORBED, entry.subject, page_url(request), details)
    return notice.to([consent.worker if consent else None], reverse("my:home"))


def _altered(entry: Entry) -> Notice:
    details = {"reason": "The gate is withholding it. Run `metis audit verify` to see what differs"}
    notice = Notice(Kind.ALTERED, entry.subject, reverse("admin:index"), details, urgent=True)
    return notice.to(holders(entry.workspace_id, Role.ADMIN))


def _gate_closed(entry: Entry) -> Notice:
    """Leads reopen the gate, and reviewers and admins redo most of what its findings list."""
    closure = Closure.with_ref(entry.workspace_id, entry.subject).get()
    reason = f"{closure.get_cause_display()}. A quality lead or the operator can reopen the gate"
    details = {"reason": reason, "findings": closure.findings}
    notice = Notice(Kind.GATE_CLOSED, closure.ref, page_url(closure), details, urgent=True)
    for role in (Role.ESCALATION, Role.REVIEWER, Role.ADMIN):
        notice.to(holders(entry.workspace_id, role))
    return notice


def _gate_reopened(entry: Entry) -> Notice:
    """For webhooks only: a system that was told of a closure must hear when it ends."""
    closure = Closure.with_ref(entry.workspace_id, entry.subject).get()
    return Notice(Kind.GATE_REOPENED, closure.ref, page_url(closure), urgent=True)


def of_checkpoint(checkpoint: Checkpoint) -> Notice:
    details = {
        "reason": "Keep the attachment away from the server, for `metis audit verify --checkpoint`",
        "checkpoint": checkpoint.as_json(),
    }
    notice = Notice(
        Kind.CHECKPOINT, f"{checkpoint.length} entries", reverse("admin:index"), details
    )
    return notice.to(holders(checkpoint.workspace, Role.AUDITOR))


def _relayed(entry: Entry) -> Notice:
    facts = entry.facts
    said = facts.get("kind") or f"{facts['response']}, with consent {facts['consent']}"
    ref = facts.get("contest") or facts["whisper"]
    row: Any = (Contest if "contest" in facts else Whisper).with_ref(entry.workspace_id, ref).get()
    details = {"reason": said.replace("_", " ").capitalize(), "relayed_by": row.relayed_by.uri}
    notice = Notice(Kind.RELAYED, ref, reverse("my:home"), details)
    return notice.to(Participant.objects.filter(pseudonym__uri=entry.sender))


def _for_reviewers(entry: Entry, kind: Kind, **details: str) -> Notice:
    fragment = Fragment.with_ref(entry.workspace_id, entry.subject).get()
    notice = Notice(kind, fragment.ref, page_url(reviews.find_open(fragment) or fragment), details)
    contributor = fragment.consent.worker if fragment.given_consent else None
    return notice.to(p for p in holders(entry.workspace_id, Role.REVIEWER) if p != contributor)


_BY_ACTION: dict[str, Callable[[Entry], Notice | None]] = {
    "escalation.opened": _escalation,
    "escalation.chased": _escalation,
    "escalation.raised": _escalation,
    "escalation.decided": _escalation,
    "escalation.answered": _escalation,
    "escalation.lifted": _lifted,
    "escalation.digested": _digest,
    "stop.placed": _stop,
    "stop.reminded": _stop,
    "stop.ending": _stop,
    "stop.ended": _stop,
    "stop.lifted": _stop,
    "risk_floor.removal_approved": _floor_removal,
    "fragment.retired": _recall,
    "change_request.raised": _change_requested,
    "change_request.closed": _absorbed,
    "record.integrity_failed": _altered,
    "gate.closed": _gate_closed,
    "gate.still_closed": _gate_closed,
    "gate.reopened": _gate_reopened,
    "outcome.reported": _bad_outcome,
    "whisper.asked": _whisper,
    "share.offered": _share_offered,
    "interview.drafted": _interview_draft,
    "review.opened": _review_opened,
    "review.change_proposed": _change_proposed,
    "memory.saved": _procedure_changed,
    "memory.removed": _procedure_changed,
    "review.referred": _review_opened,
    "review.approvals_voided": _approvals_voided,
    "fragment.promoted": _review_decided,
    "fragment.set_aside": _review_decided,
    "fragment.contested": lambda entry: _for_reviewers(
        entry, Kind.CONTESTED, reason=str(ContestAction(entry.facts["kind"]).label)
    ),
    "fragment.withdrawn": lambda entry: _for_reviewers(entry, Kind.WITHDRAWN),
    "fragment.renewal_due": lambda entry: _for_reviewers(
        entry, Kind.RENEWAL_DUE, reason=f"Unless renewed, it stops on {entry.facts['until'][:10]}"
    ),
    "fragment.expired": lambda entry: _for_reviewers(
        entry, Kind.EXPIRED, reason="Agents no longer get it, until it is renewed"
    ),
}
