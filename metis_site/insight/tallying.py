"""Counts new entries into the totals, off the gate's path: in the sweep, or for the page."""

import hashlib
import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from audit.db.upkeep import writers_queue
from audit.models import Chain, Entry, Workspace
from fragments.conditions.values import as_list, normalise
from fragments.models import Fragment
from fragments.models.fragment import FragmentQuerySet
from metis_site.insight.models import Gap, Tally
from retrieval import broker
from retrieval.gate import Reason
from retrieval.models import Serving

BATCH = 500
IN_ONE_SWEEP = 100
UNSERVED_KEPT = 50
KEPT = timedelta(days=90)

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


def catch_up(workspace: Workspace) -> None:
    for _ in range(IN_ONE_SWEEP):
        if not advance(workspace.pk)[1]:
            return


def advance(workspace_id: str) -> tuple[Tally, int]:
    """Count one batch. Returns the totals, and how many entries are still to be counted."""
    tally = Tally.objects.filter(pk=workspace_id).first() or Tally(workspace_id=workspace_id)
    start, length = tally.length, Chain.objects.get(pk=workspace_id).length
    if start >= length:
        return tally, 0
    tally.length = min(start + BATCH, length)
    entries = Entry.objects.filter(workspace=workspace_id, seq__range=(start, tally.length - 1))
    asked = entries.filter(action__in=[action.name for action in broker.ANSWERS])
    retrievals = list(asked.only("text", "at").order_by("seq"))
    _count_days(tally, retrievals)
    fragments = Fragment.objects.filter(workspace=workspace_id)
    have_changed = not start or entries.filter(action__startswith="fragment.").exists()
    if have_changed:
        grouped = fragments.values_list("revision__category", "state").annotate(Count("pk"))
        tally.by_category = list(grouped)
    if have_changed or still_unserved(tally).count() < len(tally.unserved):
        tally.unserved = list(_unserved(fragments).values_list("pk", flat=True)[:UNSERVED_KEPT])
    with writers_queue(f"tallies of {workspace_id}"), transaction.atomic():
        Tally.objects.bulk_create([Tally(workspace_id=workspace_id)], ignore_conflicts=True)
        names = ("length", "by_day", "by_category", "unserved")
        columns = {name: getattr(tally, name) for name in names}
        if Tally.objects.filter(pk=workspace_id, length=start).update(**columns):  # or another did
            _count_gaps(workspace_id, retrievals, afresh=not start)
    return tally, length - tally.length


def still_unserved(tally: Tally) -> QuerySet[Fragment]:
    return _unserved(Fragment.objects.filter(pk__in=tally.unserved)).select_related("revision")


def _unserved(fragments: FragmentQuerySet) -> QuerySet[Fragment]:
    served = Serving.objects.filter(fragment=OuterRef("pk"))
    return fragments.servable().filter(~Exists(served)).order_by("state", "usable_until")


def _count_days(tally: Tally, retrievals: list[Entry]) -> None:
    for entry in retrievals:
        facts, day = entry.facts, str(timezone.localdate(entry.at))
        got = "escalated" if "escalation" in facts else "served" if facts["served"] else "withheld"
        counts = tally.by_day.setdefault(day, {})
        counts[got] = counts.get(got, 0) + 1
    oldest = str(timezone.localdate() - KEPT)
    tally.by_day = {day: counts for day, counts in tally.by_day.items() if day >= oldest}


def _count_gaps(workspace_id: str, retrievals: list[Entry], *, afresh: bool) -> None:
    stored = Gap.objects.filter(workspace=workspace_id)
    (stored if afresh else stored.filter(last_at__lt=timezone.now() - KEPT)).delete()
    keyed = [(*kind_of(entry.facts["context"]), entry) for entry in retrievals]
    touched = stored.filter(key__in={key for key, _, _ in keyed})
    gaps = {gap.key: gap for gap in touched}
    touched.delete()
    for key, situation, entry in keyed:
        if entry.facts["served"] or KNOWN.intersection(entry.facts["withheld"]):
            gaps.pop(key, None)
        elif situation:
            if key not in gaps:
                gaps[key] = Gap(workspace_id=workspace_id, key=key, situation=situation)
            gaps[key].count += 1
            gaps[key].last_at = entry.at
    Gap.objects.bulk_create(gaps.values())


def kind_of(context: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    situation = {name: context[name] for name in GAP_FIELDS if name in context}
    alike = {name: sorted(map(normalise, as_list(value))) for name, value in situation.items()}
    return hashlib.sha256(json.dumps(alike).encode()).hexdigest()[:32], situation
