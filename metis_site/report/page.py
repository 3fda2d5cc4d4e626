"""A report as one page. It has no script, and fetches nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate
from math import ceil
from pathlib import Path
from typing import Any

from django.template.loader import render_to_string
from django.utils import formats, timezone
from django.utils.translation import gettext as _

from metis_site import release
from metis_site.report.results import Report
from review.retirement import RetirementReason

STYLESHEET = Path(__file__).parent.parent / "static" / "metis" / "report.css"
MOST_LABELS = 14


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
    """Stacked bars, in percentages that a template draws as SVG."""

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


def as_file(report: Report) -> str:
    """In ASCII, so that it reads the same however it is piped, mailed or saved."""
    css = STYLESHEET.read_text(encoding="utf-8")
    html = render_to_string("report/file.html", context(report) | {"css": css})
    return html.encode("ascii", "xmlcharrefreplace").decode()


def context(report: Report) -> dict[str, Any]:
    waits = report.escalations
    step, retrievals = _over_time(report)
    return {
        "report": report,
        "release": release(),
        "is_unfinished": report.last_day >= timezone.localdate(report.made_at),
        "retired": [
            (RetirementReason(reason).label, count)
            for reason, count in report.retired_by_reason.items()
            if count
        ],
        "retrievals": retrievals,
        "step": step,
        "label_every": ceil(len(retrievals.bars) / MOST_LABELS),
        "outcomes": _outcomes(report.outcomes),
        "waits": _waits(waits.decided_within),
        "median": in_words(waits.median_seconds_to_decide),
        "longest": in_words(waits.longest_seconds_to_decide),
        "coverage": _coverage(report),
    }


def _over_time(report: Report) -> tuple[str, Chart]:
    """The days to come are left out, and so is a long time before the first retrieval."""
    counted = {one.day: one for one in report.retrievals_by_day}
    today = timezone.localdate(report.made_at)
    last = max([min(report.last_day, today), report.first_day, *counted])
    first = report.first_day
    if min(counted, default=last) - first > timedelta(days=366):
        first = min(counted, default=last)
    length = (last - first).days + 1

    def label(day: date) -> str:
        if length > 5 * 366:
            return str(day.year)
        if length > 190:
            return formats.date_format(day, "M y")
        began = day if length <= 45 else max(day - timedelta(day.weekday()), first)
        return formats.date_format(began, "j M")

    series = {"served": _("Served"), "escalated": _("Escalated"), "withheld": _("Withheld")}
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for day in (first + timedelta(offset) for offset in range(length)):
        rows[label(day)].update({name: getattr(counted.get(day), name, 0) for name in series})
    steps = {45: _("day"), 190: _("week"), 5 * 366: _("month")}
    return next((s for most, s in steps.items() if length <= most), _("year")), Chart.of(
        series, rows
    )


def _outcomes(counts: dict[str, int]) -> Chart:
    series = {
        "helped": _("Helped"),
        "no_effect": _("No effect"),
        "not_used": _("Not used"),
        "while_held": _("Claimed for held work"),
        "harmed": _("Harmed"),
    }
    return Chart.of(series, {label: {name: counts[name]} for name, label in series.items()})


def _waits(counts: dict[str, int]) -> Chart:
    labels = {
        "5_minutes": _("Up to 5 minutes"),
        "15_minutes": _("5 to 15 minutes"),
        "1_hour": _("15 to 60 minutes"),
        "8_hours": _("1 to 8 hours"),
        "longer": _("Longer"),
    }
    return Chart.of({"decided": _("Decided")}, {labels[n]: {"decided": counts[n]} for n in labels})


def _coverage(report: Report) -> Chart:
    series = {"by_name": _("By name"), "by_family_only": _("By family only"), "lacking": _("None")}
    labels = {"critical": _("Critical"), "high": _("High")}
    rows = {
        labels[level]: {name: getattr(one, name) for name in series}
        for level, one in report.coverage.items()
    }
    return Chart.of(series, rows)


def in_words(seconds: int | None) -> str:
    if seconds is None:
        return "\u2013"
    for words, size, least in ((_("%.1f days"), 86_400, 2), (_("%.1f h"), 3_600, 2)):
        if seconds >= least * size:
            return words % (seconds / size)
    return _("%.0f min") % (seconds / 60) if seconds >= 60 else _("%s s") % seconds
