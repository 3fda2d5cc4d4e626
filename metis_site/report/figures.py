"""Makes a period's report, from the daily counts and a few indexed queries."""

from collections import Counter
from datetime import date, datetime, time, timedelta
from statistics import median
from typing import Annotated, Any

from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field

from audit.chain import clock
from audit.chain.verification import verify_recent
from audit.doors.verbs import verb
from audit.models import Chain
from audit.people.actors import Actor
from audit.refusals import InvalidInput, Unavailable, quoted
from fragments import library, states
from fragments.models import Fragment
from metis_site.insight import counting
from metis_site.report import effect, results
from metis_site.report.coverage import asset_coverage
from metis_site.report.results import METHODS
from retrieval.escalations import OVERSEERS
from retrieval.models import Decision, Effect, Escalation, OutcomeReport
from retrieval.tool_calls import Call
from review.change_requests.models import ChangeRequest
from review.retirement import RetirementReason

LISTED = 10
SECONDS_OF_COUNTING = 15  # less than a proxy waits for a page
ANSWERS = ("served", "escalated", "withheld")
BANDS = {
    "5_minutes": timedelta(minutes=5),
    "15_minutes": timedelta(minutes=15),
    "1_hour": timedelta(hours=1),
    "8_hours": timedelta(hours=8),
    "longer": timedelta.max,
}

Span = tuple[datetime, datetime]


def read_day(given: Any) -> date:
    """Only ISO 8601 is taken, since 01/02/2027 could be either of two days."""
    try:
        day = date.fromisoformat(str(given).strip())
    except ValueError:
        raise ValueError(f"is {quoted(given)}; write a date such as 2027-03-31.") from None
    if not 1900 <= day.year <= 9000:
        raise ValueError(f"is in the year {day.year}; give one from 1900 to 9000.")
    return day


Day = Annotated[date, BeforeValidator(read_day), Field(description="It is part of the period.")]


@verb
def make_report(actor: Actor, /, *, first_day: Day, last_day: Day) -> results.Report:
    """What was captured, approved and used between two days, in the site's time zone."""
    actor.require(*OVERSEERS)
    check_period(first_day, last_day)
    chain = Chain.objects.get(pk=actor.workspace.pk)
    if left := counting.count_until(chain.pk, chain.length, SECONDS_OF_COUNTING):
        raise Unavailable(f"{left:,} entries are still to be counted; ask again to count more.")
    now, zone = clock.time_of(chain), timezone.get_default_timezone()
    span = datetime.combine(first_day, time.min, zone), datetime.combine(last_day, time.max, zone)
    so_far = counting.by_day(chain.pk, last=last_day)
    days = {day: counts for day, counts in so_far.items() if day >= first_day}
    total, ever = (sum(some.values(), Counter[str]()) for some in (days, so_far))

    def parts(name: str, kinds: Any) -> dict[str, int]:
        return {kind: total[f"{name}.{kind}"] for kind in kinds}

    captured, answers = parts("captured", ["workers", "agents"]), parts("retrieval", ANSWERS)
    retired = parts("retired", RetirementReason.values)
    return results.Report(
        workspace=chain.pk,
        name=actor.workspace.name,
        first_day=first_day,
        last_day=last_day,
        time_zone=str(zone),
        made_at=now,
        captured=sum(captured.values()),
        captured_from=captured,
        promoted=total["promoted"],
        renewed=total["renewed"],
        rejected=total["set_aside.rejected"],
        retired=sum(retired.values()),
        retired_by_reason=retired,
        superseded=total["superseded"],
        withdrawn=total["withdrawn"],
        expired=total["expired"],
        in_use_now=library.count_servable(chain.pk),
        retrievals=sum(answers.values()),
        retrievals_by_answer=answers,
        retrievals_by_day=[
            results.Day(day=day, **got)
            for day, counts in days.items()
            if any((got := {kind: counts[f"retrieval.{kind}"] for kind in ANSWERS}).values())
        ],
        tool_calls=parts("tool_call", [*Call, "refused"]),
        outcomes=parts("outcome", Effect.values),
        most_helpful=_most_helpful(chain.pk, span),
        effects=effect.summary(chain.pk),
        change_requests=total["change_requests"],
        escalations=_escalations(chain.pk, span, total),
        coverage=asset_coverage(chain.pk),
        gaps=results.Gaps(
            opened=total["gaps_opened"],
            closed=total["gaps_closed"],
            open_at_the_end=ever["gaps_opened"] - ever["gaps_closed"],
        ),
        due_for_review=_due(chain.pk, now),
        chain=_checked(actor, chain, ever["unreadable"]),
        methods={name: str(method) for name, method in METHODS.items()},
    )


def check_period(first_day: date, last_day: date) -> None:
    if first_day > last_day:
        raise InvalidInput(f"The period ends on {last_day}, before it begins; swap the dates.")


def _escalations(workspace_id: str, span: Span, total: Counter[str]) -> results.Escalations:
    first = Decision.objects.filter(workspace=workspace_id, first=1, decided_at__range=span)
    waits = [end - start for start, end in first.values_list("escalation__opened_at", "decided_at")]
    seconds = [wait.total_seconds() for wait in waits]
    banded = Counter(next(name for name, most in BANDS.items() if wait <= most) for wait in waits)
    undecided = Escalation.objects.filter(workspace=workspace_id, decided_through=0)
    return results.Escalations(
        opened=total["escalations"],
        decided=len(waits),
        answered_by_rulings=undecided.filter(
            answered_by__isnull=False, closed_at__range=span
        ).count(),
        waiting_now=Escalation.objects.filter(workspace=workspace_id, closed_at=None).count(),
        median_seconds_to_decide=round(median(seconds)) if waits else None,
        longest_seconds_to_decide=round(max(seconds)) if waits else None,
        decided_within={name: banded[name] for name in BANDS},
    )


def _most_helpful(workspace_id: str, span: Span) -> list[results.HelpfulFragment]:
    reports = OutcomeReport.objects.filter(workspace=workspace_id, reported_at__range=span)
    counted = reports.values_list("fragment").annotate(
        helped=Count("pk", filter=Q(effect=Effect.HELPED)),
        harmed=Count("pk", filter=Q(effect=Effect.HARMED)),
    )
    best = list(counted.filter(helped__gt=0).order_by("-helped", "fragment")[:LISTED])
    fragments = Fragment.objects.select_related("revision").in_bulk([row[0] for row in best])
    requests = ChangeRequest.objects.filter(fragment__in=fragments).order_by("number")
    latest = {request.fragment_id: request.ref for request in requests}
    return [
        results.HelpfulFragment(
            fragment_id=fragments[pk].ref,
            category=fragments[pk].current.category,
            helped=helped,
            harmed=harmed,
            change_request=latest.get(pk),
        )
        for pk, helped, harmed in best
    ]


def _due(workspace_id: str, now: datetime) -> results.DueForReview:
    soon, later = now + timedelta(days=30), now + timedelta(days=90)
    due = Fragment.objects.filter(
        workspace=workspace_id,
        state__in=[*states.IN_USE, states.State.EXPIRED],
        usable_until__lte=later,
    )
    counts = due.aggregate(
        overdue=Count("pk", filter=Q(usable_until__lte=now)),
        within_30_days=Count("pk", filter=Q(usable_until__gt=now, usable_until__lte=soon)),
        within_90_days=Count("pk", filter=Q(usable_until__gt=soon)),
    )
    soonest = due.select_related("revision").order_by("usable_until", "number")[:LISTED]
    return results.DueForReview(
        **counts,
        soonest=[
            results.DueFragment(
                fragment_id=one.ref,
                category=one.current.category,
                due=timezone.localdate(one.usable_until),
            )
            for one in soonest
        ],
    )


def _checked(actor: Actor, chain: Chain, unreadable: int) -> results.ChainCheck:
    checked, checked_from = verify_recent(actor)
    errors = checked.errors[:LISTED]
    if unreadable:
        errors.append(_("Entries that could not be read, and are not counted: %s.") % unreadable)
    return results.ChainCheck(
        verified=checked.verified and not unreadable,
        entries=chain.length,
        head=chain.head,
        checked_from=checked_from,
        errors=errors,
    )
