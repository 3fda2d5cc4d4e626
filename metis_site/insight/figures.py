"""What the insight page shows. Each figure is of a running total, or of the latest rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate
from statistics import median
from typing import Any

from django.db.models import Count, QuerySet
from django.utils import formats, timezone
from django.utils.translation import gettext as _

from fragments import states
from fragments.models import Fragment
from fragments.states import Layer, State
from fragments.taxonomy import DOMAINS
from metis_site.insight import counting
from metis_site.insight.models import Tally
from retrieval.models import Decision, EscalatedFragment, Escalation
from review.models import Review

# Stacked bars, in percentages that a template draws as SVG. There is no script.


@dataclass(frozen=True)
class Part:
    series: str
    count: int
    start: str  # as text, which no locale will give a decimal comma
    size: str


@dataclass(frozen=True)
class Bar:
    label: str
    total: int
    parts: list[Part]


@dataclass(frozen=True)
class Chart:
    legend: list[tuple[str, str, int]]  # each series, its name and its total
    bars: list[Bar]
    longest: int

    @classmethod
    def of(cls, series: Mapping[str, str], rows: Mapping[str, Mapping[str, int]]) -> "Chart":
        table = {label: [row.get(one, 0) for one in series] for label, row in rows.items()}
        longest = max(map(sum, table.values()))

        def percent(count: int) -> str:
            return f"{100 * count / (longest or 1):.2f}"

        def bar(label: str, counts: list[int]) -> Bar:
            placed = zip(series, counts, accumulate([0, *counts]), strict=False)
            return Bar(
                label, sum(counts), [Part(s, n, percent(at), percent(n)) for s, n, at in placed]
            )

        legend = [
            (s, name, sum(row.get(s, 0) for row in rows.values())) for s, name in series.items()
        ]
        return cls(legend, [bar(*row) for row in table.items()], longest)


# What the insight page shows. Each figure is of a running total, or of the latest rows.

DAYS = 30
LISTED = 10
LATEST = 500


@dataclass(frozen=True)
class Waits:
    count: int
    median: str
    chart: Chart


def of_workspace(workspace_id: str) -> dict[str, Any]:
    tally, uncounted = counting.advance(workspace_id)
    reviews = Review.objects.filter(workspace=workspace_id, closed_at__isnull=False)
    decided = reviews.exclude(outcome="").order_by("-closed_at")
    decisions = Decision.objects.filter(workspace=workspace_id, first=1).order_by("-pk")
    unused = list(counting.still_unserved(tally)[: LISTED + 1])
    return {
        "uncounted": uncounted,
        "retrievals": _retrievals(workspace_id),
        "domains": _domains(tally),
        "to_review": _waits(decided.values_list("opened_at", "closed_at"), _review_bands()),
        "to_decide": _waits(
            decisions.values_list("escalation__opened_at", "decided_at"), _decision_bands()
        ),
        "unused": unused[:LISTED],
        "more_unused": len(unused) > LISTED,
        "escalating": _most_escalating(workspace_id),
        "gaps": list(counting.recent_gaps(workspace_id)[:LISTED]),
    }


def _retrievals(workspace_id: str) -> Chart:
    series = {"served": _("Served"), "escalated": _("Escalated"), "withheld": _("Withheld")}
    days = [timezone.localdate() - timedelta(ago) for ago in reversed(range(DAYS))]
    counts = defaultdict(Counter, counting.by_day(workspace_id, days[0]))
    rows = {
        formats.date_format(day, "j M"): {got: counts[day][f"retrieval.{got}"] for got in series}
        for day in days
    }
    return Chart.of(series, rows)


def _domains(tally: Tally) -> Chart:
    counts: dict[str, Counter[str]] = {domain.capitalize(): Counter() for domain in DOMAINS}
    domain_of = {c.value: domain.capitalize() for domain, some in DOMAINS.items() for c in some}
    for category, state, count in tally.by_category:
        if category in domain_of and state in {*State} - states.FINAL - {State.REJECTED}:
            counts[domain_of[category]][states.layer(State(state))] += count
    series = {
        Layer.CONTROLLED.value: _("Controlled"),
        Layer.ADVISORY.value: _("Advisory"),
        Layer.EVIDENCE.value: _("Evidence"),
    }
    return Chart.of(series, counts)


def _review_bands() -> dict[str, timedelta]:
    return {
        _("Under a day"): timedelta(days=1),
        _("1 to 3 days"): timedelta(days=3),
        _("3 to 7 days"): timedelta(days=7),
        _("1 to 4 weeks"): timedelta(weeks=4),
        _("Longer"): timedelta.max,
    }


def _decision_bands() -> dict[str, timedelta]:
    return {
        _("Under 5 minutes"): timedelta(minutes=5),
        _("5 to 15 minutes"): timedelta(minutes=15),
        _("15 to 60 minutes"): timedelta(hours=1),
        _("1 to 8 hours"): timedelta(hours=8),
        _("Longer"): timedelta.max,
    }


def _waits(spans: QuerySet[Any, Any], bands: dict[str, timedelta]) -> Waits:
    pairs: list[tuple[datetime, datetime]] = list(spans[:LATEST])
    waits = [end - start for start, end in pairs]
    banded = Counter(next(name for name, most in bands.items() if wait < most) for wait in waits)
    chart = Chart.of({"count": _("Decided")}, {name: {"count": banded[name]} for name in bands})
    return Waits(
        len(waits), _in_words(median(w.total_seconds() for w in waits or [timedelta()])), chart
    )


def _in_words(seconds: float) -> str:
    for words, size in (
        (_("%.1f days"), 86_400),
        (_("%.1f hours"), 3_600),
        (_("%.1f minutes"), 60),
    ):
        if seconds >= size:
            return words % (seconds / size)
    return _("under a minute")


def _most_escalating(workspace_id: str) -> list[tuple[Fragment, int]]:
    latest = Escalation.objects.filter(workspace=workspace_id).order_by("-number")[:LATEST]
    items = EscalatedFragment.objects.filter(escalation__in=latest.values("pk"))
    counted = items.values_list("revision__fragment").annotate(count=Count("pk"))
    most = dict(counted.order_by("-count", "revision__fragment")[:LISTED])
    fragments = Fragment.objects.select_related("revision").in_bulk(most)
    return [(fragments[pk], count) for pk, count in most.items()]
