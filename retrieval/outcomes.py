"""What came of guidance. An agent reports it, and reviewers decide what it is worth."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from pydantic import Field

from audit.chain import bulk
from audit.chain.recording import Recording, recording
from audit.doors.arguments import Id, Note, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.models import Entry, Policy
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments import evidence
from fragments.lifecycle import access
from fragments.models import CountedCase, Fragment
from retrieval import events, rulings
from retrieval.answer.consultation import Verdict
from retrieval.models import Effect, OutcomeReport, Serving
from retrieval.tool_calls import Call
from review import reviews
from review.models import Cause, Review, VoidReason
from review.sharing import link


class Reported(Result):
    recorded: bool
    review_opened: Annotated[bool, Field(description="It opened a review, or joined an open one.")]


class ReportedOutcome(Result):
    outcome_id: str
    fragment_id: str
    recorded_at_seq: int
    outcome: Effect
    note: str
    reported_at: datetime
    accepted: Annotated[bool | None, Field(description="Null until a reviewer has weighed it.")]
    reason: str


@verb
def report_outcome(
    actor: Actor,
    /,
    *,
    recorded_at_seq: Annotated[Offset, Field(description="From the retrieval that served it.")],
    fragment_id: Id,
    outcome: Annotated[
        Literal["harmed", "helped", "no_effect", "not_used"],
        Field(description="harmed sends it back to the reviewers."),
    ],
    note: Annotated[Note | None, Field(description="What happened. Name no worker.")] = None,
) -> Reported:
    """Say what came of a fragment that a retrieval served to the caller, once."""
    with recording(actor) as record:
        actor.require(Role.AGENT)
        fragment = _served(actor, fragment_id, recorded_at_seq)
        if fragment.reports.filter(seq=recorded_at_seq).exists():
            raise Conflict(
                f"You have reported on {fragment.ref} at entry {recorded_at_seq} already. If it "
                "has since done harm, tell the person you work for, who can contest it."
            )
        effect = Effect(outcome)
        if effect == Effect.HELPED and _was_held(actor, recorded_at_seq):
            effect = Effect.WHILE_HELD
        if effect == Effect.HARMED:
            rulings.end_releases(record, fragment)
        review = _put_in_doubt(record, fragment, effect)
        report = OutcomeReport.objects.create(
            workspace=actor.workspace,
            fragment=fragment,
            seq=recorded_at_seq,
            effect=effect,
            note="" if fragment.erased_at else note or "",  # it could bring erased words back
            reported_at=record.now,
        )
        record.event(
            events.OUTCOME_REPORTED,
            fragment.ref,
            report=report.ref,
            retrieval=recorded_at_seq,
            outcome=effect.value,
            review=review.ref if review else None,
        )
        if effect == Effect.HARMED:
            link.tell_others(record, fragment.ref, "was reported to have done harm")
    return Reported(recorded=True, review_opened=review is not None)


@verb
def list_outcomes(
    actor: Actor, /, *, fragment_id: Id, offset: Offset = 0, limit: PageSize = 100
) -> list[ReportedOutcome]:
    """What agents reported of a fragment, newest first."""
    actor.require(*READERS)
    reports = access.find_fragment(actor, fragment_id).reports.order_by("-number")
    return [_described(report) for report in reports[page(offset, limit)]]


@verb
def weigh_outcome(
    actor: Actor,
    /,
    *,
    outcome_id: Id,
    accept: bool,
    reason: Annotated[Note | None, Field(description="Needed to dismiss a report of harm.")] = None,
) -> ReportedOutcome:
    """Accept an outcome into the evidence, or dismiss it. Confidence follows at promotion."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        report = OutcomeReport.with_ref(actor.workspace.pk, outcome_id).first()
        if report is None:
            raise NotFound(f"There is no outcome {quoted(outcome_id)}; list a fragment's outcomes.")
        fragment = evidence.open_to(actor, report.fragment.ref)
        if not report.is_evidence:
            raise Conflict(f"{report.ref} is {report.effect}; only helped and harmed are evidence.")
        if report.effect == Effect.HARMED and not (accept or reason):
            raise InvalidInput("is missing; say why the harm does not count.", field="reason")
        if report.accepted != accept:
            case = {"workspace": actor.workspace, "fragment": fragment, "outcome_id": report.ref}
            CountedCase.objects.filter(**case).delete()
            if accept:
                CountedCase.objects.create(**case, supports=report.effect == Effect.HELPED)
            report.accepted, report.reason = accept, reason or ""
            report.save()
            record.event(events.OUTCOME_WEIGHED, fragment.ref, report=report.ref, accepted=accept)
    return _described(report)


def totals(fragment: Fragment) -> dict[Effect, int]:
    counted = dict(fragment.reports.values_list("effect").annotate(Count("pk")))
    return {effect: counted[effect] for effect in Effect if effect in counted}


def use_in_figures(fragment: Fragment) -> dict[str, int]:
    """Adds a fragment's use to the evidence of a change request."""
    counted = totals(fragment)
    return {"served": fragment.servings.count(), **{e.value: counted.get(e, 0) for e in Effect}}


def most_pressing(fragment: Fragment) -> QuerySet[OutcomeReport]:
    """Harm comes first, as it does in the alphabet, and then what nobody has weighed."""
    reports = fragment.reports.exclude(effect=Effect.NOT_USED)
    return reports.alias(weighed=Q(accepted__isnull=False)).order_by("effect", "weighed", "-number")


def briefing_notes(review: Review) -> list[str]:
    """Adds a fragment's outcomes to the reviewers' briefing."""
    said = ", ".join(f"{count} {effect}" for effect, count in totals(review.fragment).items())
    harms = most_pressing(review.fragment).filter(effect=Effect.HARMED)[:10]
    return [f"Outcomes reported: {said}."] * bool(said) + [f"{r}, harmed: {r.note}" for r in harms]


def harm_in_review() -> Exists:
    """Filters reviews by a report of harm that nobody has dismissed, and no quorum has seen."""
    since = OutcomeReport.objects.filter(
        fragment=OuterRef("fragment"),
        effect=Effect.HARMED,
        reported_at__gte=OuterRef("fragment__promoted_at"),
    )
    return Exists(since.exclude(accepted=False))


def erase_notes(record: Recording, fragment: Fragment, **_: Any) -> None:
    bulk.erase_all(record, fragment.reports.exclude(note="", reason=""), "note", "reason")


def _served(actor: Actor, fragment_id: str, seq: int) -> Fragment:
    servings = Serving.objects.filter(
        fragment__in=Fragment.with_ref(actor.workspace.pk, fragment_id),
        seq=seq,
        requester=actor.participant,
    )
    for serving in servings:
        return serving.fragment
    raise NotFound(
        f"Entry {seq} did not serve you {quoted(fragment_id)}; give the recorded_at_seq of the "
        "retrieval that did."
    )


def _was_held(actor: Actor, seq: int) -> bool:
    """Whether that answer told the agent not to go on, or was to a call that did not run."""
    facts = Entry.objects.get(workspace=actor.workspace, seq=seq).facts
    is_held = Verdict(facts.get("verdict", Verdict.GO)).holds_work  # old entries have no verdict
    return is_held or facts.get("call", Call.RAN) != Call.RAN


def _put_in_doubt(record: Recording, fragment: Fragment, effect: Effect) -> Review | None:
    if effect == Effect.HARMED or (effect == Effect.NO_EFFECT and _completes_a_run(fragment)):
        return reviews.doubt(record, fragment, Cause.OUTCOME, VoidReason.OUTCOME)
    return None


def _completes_a_run(fragment: Fragment) -> bool:
    """A run starts afresh after a promotion, after any help or harm, and after each run."""
    if not fragment.in_use:
        return False
    since = fragment.reports.filter(reported_at__gte=fragment.promoted_at)
    if last := since.filter(effect__in=[Effect.HELPED, Effect.HARMED]).order_by("number").last():
        since = since.filter(number__gt=last.number)
    length = since.filter(effect=Effect.NO_EFFECT).count() + 1
    return length % Policy.of(fragment.workspace_id).no_effect_run == 0


def _described(report: OutcomeReport) -> ReportedOutcome:
    return ReportedOutcome.from_row(
        report,
        outcome_id=report.ref,
        fragment_id=report.fragment.ref,
        recorded_at_seq=report.seq,
        outcome=report.effect,
    )
