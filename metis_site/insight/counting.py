"""Counts the chain's entries into running totals, for the report.

The sweep keeps the totals up, off the gate's path. A page or a report counts what is left.
"""

import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from audit.chain.recording import Recording
from audit.db.upkeep import writers_queue
from audit.models import Chain, Entry, Workspace
from fragments import events as fragment_events
from fragments.conditions.vocabulary import as_list, normalise
from fragments.lookup import free_text
from fragments.models import Fragment
from fragments.models.fragment import FragmentQuerySet
from metis_site.insight.models import DayCount, Gap, Tally
from retrieval import broker
from retrieval import events as retrieval_events
from retrieval.gate import Reason
from retrieval.models import Serving
from review import events as review_events

BATCH = 2_000
SECONDS_IN_ONE_SWEEP = 10
UNSERVED_KEPT = 50
RECENT = timedelta(days=90)  # a gap that nobody has met for this long is no longer shown

# A lot, a reading or a risk would split one gap into many. A role or a shift could mean a worker.
GAP_FIELDS = (
    "site",
    "area",
    "line",
    "equipment_family",
    "equipment_id",
    "product_family",
    "operating_mode",
    "trigger_context",
)
# A fragment gets as far as these checks only if its conditions match.
KNOWN = {Reason.EXCLUSION, Reason.NOT_EXACT, Reason.RISK}

Progress = Callable[[int, int], None]
Days = dict[date, Counter[str]]

_RETRIEVALS = {action.name for action in broker.ANSWERS}
_PROMOTED = review_events.FRAGMENT_PROMOTED.name
# What a fragment's first entry of this kind counts as, and what its later ones do.
_FIRST_AND_LATER = {
    fragment_events.FRAGMENT_CONFIRMED.name: ("captured.workers", "confirmed_again"),
    fragment_events.FRAGMENT_PROPOSED.name: ("captured.agents", "proposed_again"),
    _PROMOTED: ("promoted", "renewed"),
}
# What each of these counts as. The name is filled in from the entry's facts.
_NAMES = {
    review_events.FRAGMENT_RETIRED.name: "retired.{reason}",
    review_events.FRAGMENT_SET_ASIDE.name: "set_aside.{outcome}",
    review_events.FRAGMENT_SUPERSEDED.name: "superseded",
    review_events.FRAGMENT_WITHDRAWN.name: "withdrawn",
    review_events.FRAGMENT_EXPIRED.name: "expired",
    review_events.CHANGE_REQUEST_RAISED.name: "change_requests",
    retrieval_events.OUTCOME_REPORTED.name: "outcome.{outcome}",
    retrieval_events.ESCALATION_OPENED.name: "escalations",
    retrieval_events.TOOL_REFUSED.name: "tool_call.refused",
}


class _Event(NamedTuple):
    at: datetime
    action: str
    subject: str
    text: str
    seq: int


class _Question(NamedTuple):
    """A retrieval, as far as the gaps need it."""

    at: datetime
    key: str
    situation: dict[str, Any]
    was_known: bool


def catch_up(workspace: Workspace) -> None:
    count_until(workspace.pk, Chain.objects.get(pk=workspace.pk).length, SECONDS_IN_ONE_SWEEP)


def count_until(
    workspace_id: str,
    length: int,
    seconds: float | None = None,
    progress: Progress = lambda done, total: None,
) -> int:
    """Count the chain to this length, or for this long. Returns how many entries are left."""
    began, tally = time.monotonic(), _stored(workspace_id)
    while tally.length < length:
        if seconds is not None and time.monotonic() - began > seconds:
            return length - tally.length
        tally = _count_batch(tally, length)
        progress(tally.length, length)
    return 0


def advance(workspace_id: str) -> tuple[Tally, int]:
    """Count one batch, for a page. Returns the totals, and how many entries are left."""
    tally, length = _stored(workspace_id), Chain.objects.get(pk=workspace_id).length
    if tally.length < length:
        tally = _count_batch(tally, length)
    return tally, max(length - tally.length, 0)


def by_day(workspace_id: str, first: date = date.min, last: date = date.max) -> Days:
    rows = DayCount.objects.filter(workspace=workspace_id, day__range=(first, last))
    return {row.day: Counter(row.counts) for row in rows.order_by("day")}


def recent_gaps(workspace_id: str) -> QuerySet[Gap]:
    """The most often met come first."""
    recent = Gap.objects.filter(workspace=workspace_id, last_at__gte=timezone.now() - RECENT)
    return recent.order_by("-count")


def still_unserved(tally: Tally) -> QuerySet[Fragment]:
    return _unserved(Fragment.objects.filter(pk__in=tally.unserved)).select_related("revision")


def kind_of(context: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    situation = {name: context[name] for name in GAP_FIELDS if name in context}
    alike = {name: sorted(map(normalise, as_list(value))) for name, value in situation.items()}
    return hashlib.sha256(json.dumps(alike).encode()).hexdigest()[:32], situation


def forget_values(record: Recording, values: set[str], **_: Any) -> None:
    """A gap has a copy of its situation's free text."""
    for gap in Gap.objects.filter(workspace=record.workspace_id):
        if free_text.having(values, gap.situation):
            gap.delete()


def _stored(workspace_id: str) -> Tally:
    """Days that were counted in another time zone are of no use, so the count starts again."""
    ours = {"workspace_id": workspace_id, "time_zone": timezone.get_default_timezone_name()}
    return Tally.objects.filter(**ours).first() or Tally(**ours)


def _count_batch(tally: Tally, length: int) -> Tally:
    """Reads with no lock, and then stores the counts unless another process got there first."""
    workspace_id, start = tally.workspace_id, tally.length
    tally.length = min(start + BATCH, length)
    entries = Entry.objects.filter(workspace=workspace_id, seq__range=(start, tally.length - 1))
    days, questions = _read(workspace_id, start, entries)
    have_changed = not start or entries.filter(action__startswith="fragment.").exists()
    _survey_fragments(tally, have_changed=have_changed)
    with writers_queue(f"tallies of {workspace_id}"), transaction.atomic():
        Tally.objects.bulk_create([Tally(workspace_id=workspace_id)], ignore_conflicts=True)
        stored = Tally.objects.select_for_update().get(pk=workspace_id)
        if (stored.length if stored.time_zone == tally.time_zone else 0) != start:
            return _stored(workspace_id)
        if start == 0:
            DayCount.objects.filter(workspace=workspace_id).delete()
            Gap.objects.filter(workspace=workspace_id).delete()
        _count_gaps(workspace_id, questions, days)
        _add(workspace_id, days)
        tally.save()
    return tally


def _read(workspace_id: str, start: int, entries: QuerySet[Entry]) -> tuple[Days, list[_Question]]:
    counted = entries.filter(action__in=[*_RETRIEVALS, *_FIRST_AND_LATER, *_NAMES])
    events = [*map(_Event._make, counted.order_by("seq").values_list(*_Event._fields))]
    seen = _seen_before(workspace_id, start, events)
    days: Days = defaultdict(Counter)
    asked = {}
    for event in events:
        counts = days[_day_of(event.at)]
        try:
            facts = json.loads(event.text)["params"]["input"]
            counts[_name(event, facts, seen)] += 1
            if event.action == retrieval_events.RETRIEVAL_TOOL_CALL.name:
                counts[f"tool_call.{facts['call']}"] += 1
            if event.action in _RETRIEVALS:
                was_known = bool(facts["served"] or KNOWN.intersection(facts["withheld"]))
                kind_of(facts["context"])  # it must be readable
                asked[event.seq] = facts, event.at, was_known
        except (ValueError, LookupError, TypeError, AttributeError):
            counts["unreadable"] += 1  # only tampering does this, and the report says so
    free_text.put_back(workspace_id, {seq: facts for seq, (facts, *_) in asked.items()})
    questions = (_Question(at, *kind_of(f["context"]), known) for f, at, known in asked.values())
    return days, [question for question in questions if question.situation]


def _day_of(moment: datetime) -> date:
    return moment.astimezone(timezone.get_default_timezone()).date()


def _seen_before(workspace_id: str, start: int, events: list[_Event]) -> set[tuple[str, str]]:
    subjects = {event.subject for event in events if event.action in _FIRST_AND_LATER}
    # SQLite uses the partial index of subjects only if its condition is repeated.
    earlier = Entry.objects.filter(workspace=workspace_id, subject__in=subjects).exclude(subject="")
    found = earlier.filter(action__in=_FIRST_AND_LATER).values_list("action", "subject", "seq")
    return {(action, subject) for action, subject, seq in found if seq < start}


def _name(event: _Event, facts: dict[str, Any], seen: set[tuple[str, str]]) -> str:
    if event.action in _RETRIEVALS:
        got = "escalated" if "escalation" in facts else "served" if facts["served"] else "withheld"
        return f"retrieval.{got}"
    if event.action in _NAMES:
        return _NAMES[event.action].format_map(facts)
    first, later = _FIRST_AND_LATER[event.action]
    is_first = (event.action, event.subject) not in seen
    seen.add((event.action, event.subject))
    return first if is_first else later


def _survey_fragments(tally: Tally, *, have_changed: bool) -> None:
    fragments = Fragment.objects.filter(workspace=tally.workspace_id)
    if have_changed:
        grouped = fragments.values_list("revision__category", "state").annotate(Count("pk"))
        tally.by_category = list(grouped)
    if have_changed or still_unserved(tally).count() < len(tally.unserved):
        tally.unserved = list(_unserved(fragments).values_list("pk", flat=True)[:UNSERVED_KEPT])


def _unserved(fragments: FragmentQuerySet) -> QuerySet[Fragment]:
    served = Serving.objects.filter(fragment=OuterRef("pk"))
    return fragments.servable().filter(~Exists(served)).order_by("state", "usable_until")


def _count_gaps(workspace_id: str, questions: list[_Question], days: Days) -> None:
    touched = Gap.objects.filter(workspace=workspace_id, key__in={one.key for one in questions})
    gaps = {gap.key: gap for gap in touched}
    touched.delete()
    for at, key, situation, was_known in questions:
        if was_known:
            if gaps.pop(key, None):
                days[_day_of(at)]["gaps_closed"] += 1
            continue
        if key not in gaps:
            gaps[key] = Gap(workspace_id=workspace_id, key=key, situation=situation, last_at=at)
            days[_day_of(at)]["gaps_opened"] += 1
        gap = gaps[key]
        gap.count, gap.last_at = (gap.count + 1 if at - gap.last_at < RECENT else 1), at
    Gap.objects.bulk_create(gaps.values())


def _add(workspace_id: str, days: Days) -> None:
    stored = DayCount.objects.filter(workspace=workspace_id, day__in=days)
    for day, counts in stored.values_list("day", "counts"):
        days[day].update(counts)
    stored.delete()
    DayCount.objects.bulk_create(
        DayCount(workspace_id=workspace_id, day=day, counts=counts) for day, counts in days.items()
    )
