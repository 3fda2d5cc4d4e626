"""Counts the chain's entries by day, so that a report reads days and not entries.

The sweep keeps the counts up, off the gate's path. A report counts whatever is left.
"""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from audit.db.upkeep import writers_queue
from audit.models import Chain, Entry, Workspace
from fragments import events as fragment_events
from metis_site.insight import tallying
from metis_site.report.models import Bookmark, DayCount, OpenGap
from retrieval import broker
from retrieval import events as retrieval_events
from review import events as review_events

BATCH = 2_000
SECONDS_IN_ONE_SWEEP = 10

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
    retrieval_events.ESCALATION_ANSWERED.name: "escalations_answered",
}


class _Event(NamedTuple):
    at: datetime
    action: str
    subject: str
    text: str


def catch_up(workspace: Workspace) -> None:
    count_until(workspace.pk, Chain.objects.get(pk=workspace.pk).length, SECONDS_IN_ONE_SWEEP)


def count_until(
    workspace_id: str,
    length: int,
    seconds: float | None = None,
    progress: Progress = lambda done, total: None,
) -> int:
    """Count the chain to this length, or for this long. Returns how many entries are left."""
    began, zone = time.monotonic(), timezone.get_default_timezone_name()
    while (start := _counted(workspace_id, zone)) < length:
        if seconds is not None and time.monotonic() - began > seconds:
            return length - start
        _count_batch(workspace_id, zone, start, min(start + BATCH, length))
        progress(min(start + BATCH, length), length)
    return 0


def by_day(workspace_id: str, until: date) -> Days:
    rows = DayCount.objects.filter(workspace=workspace_id, day__lte=until).order_by("day")
    return {day: Counter(counts) for day, counts in rows.values_list("day", "counts")}


def _counted(workspace_id: str, zone: str) -> int:
    """Days that were counted in another time zone are of no use."""
    marks = Bookmark.objects.filter(pk=workspace_id, time_zone=zone)
    return marks.values_list("length", flat=True).first() or 0


def _count_batch(workspace_id: str, zone: str, start: int, stop: int) -> None:
    """Reads with no lock, and then stores the counts unless another process got there first."""
    entries = Entry.objects.filter(
        workspace=workspace_id,
        seq__range=(start, stop - 1),
        action__in=[*_RETRIEVALS, *_FIRST_AND_LATER, *_NAMES],
    )
    events = [*map(_Event._make, entries.order_by("seq").values_list(*_Event._fields))]
    seen = _seen_before(workspace_id, start, events)
    days: Days = defaultdict(Counter)
    asked: list[tuple[date, str, bool]] = []
    local = timezone.get_default_timezone()
    for event in events:
        day = event.at.astimezone(local).date()
        try:
            facts = json.loads(event.text)["params"]["input"]
            days[day][_name(event, facts, seen)] += 1
            asked += [(day, *one) for one in _gap_news(event, facts)]
        except (ValueError, LookupError, TypeError, AttributeError):
            days[day]["unreadable"] += 1  # only tampering does this, and the report says so

    with writers_queue(f"daily counts of {workspace_id}"), transaction.atomic():
        Bookmark.objects.bulk_create([Bookmark(pk=workspace_id)], ignore_conflicts=True)
        mark = Bookmark.objects.select_for_update().get(pk=workspace_id)
        if (mark.length if mark.time_zone == zone else 0) != start:
            return
        if start == 0:
            DayCount.objects.filter(workspace=workspace_id).delete()
            OpenGap.objects.filter(workspace=workspace_id).delete()
        _count_gaps(workspace_id, asked, days)
        _add(workspace_id, days)
        mark.length, mark.time_zone = stop, zone
        mark.save()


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


def _gap_news(event: _Event, facts: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """A retrieval's kind of situation, and whether anything was known, as Insight judges them."""
    if event.action in _RETRIEVALS:
        key, situation = tallying.kind_of(facts["context"])
        if situation:
            yield key, bool(facts["served"] or tallying.KNOWN.intersection(facts["withheld"]))


def _count_gaps(workspace_id: str, asked: list[tuple[date, str, bool]], days: Days) -> None:
    stored = OpenGap.objects.filter(workspace=workspace_id)
    were_open = set(
        stored.filter(key__in={key for _, key, _ in asked}).values_list("key", flat=True)
    )
    are_open = set(were_open)
    for day, key, was_known in asked:
        if was_known and key in are_open:
            are_open.remove(key)
            days[day]["gaps_closed"] += 1
        elif not was_known and key not in are_open:
            are_open.add(key)
            days[day]["gaps_opened"] += 1
    stored.filter(key__in=were_open - are_open).delete()
    OpenGap.objects.bulk_create(
        OpenGap(workspace_id=workspace_id, key=key) for key in are_open - were_open
    )


def _add(workspace_id: str, days: Days) -> None:
    stored = DayCount.objects.filter(workspace=workspace_id, day__in=days)
    for day, counts in stored.values_list("day", "counts"):
        days[day].update(counts)
    stored.delete()
    DayCount.objects.bulk_create(
        DayCount(workspace_id=workspace_id, day=day, counts=counts) for day, counts in days.items()
    )
