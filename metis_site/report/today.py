"""How things stand today, shown under the report. It has workers' words, so no file holds it."""

from collections import Counter
from statistics import median
from typing import Any

from django.db.models import Count
from django.utils.translation import gettext as _

from fragments import states
from fragments.models import Fragment
from fragments.states import Layer, State
from fragments.taxonomy import DOMAINS
from metis_site.insight import counting
from metis_site.insight.models import Tally
from metis_site.report.page import Chart, in_words
from retrieval.models import EscalatedFragment, Escalation
from review.models import Review

LISTED = 10
LATEST = 500


def of_workspace(workspace_id: str) -> dict[str, Any]:
    tally, _uncounted = counting.advance(workspace_id)
    return {
        "domains": _domains(tally),
        "time_to_review": _time_to_review(workspace_id),
        "unused": list(counting.still_unserved(tally)[:LISTED]),
        "escalating": _most_escalating(workspace_id),
        "gaps": list(counting.recent_gaps(workspace_id)[:LISTED]),
    }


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


def _time_to_review(workspace_id: str) -> str:
    reviews = Review.objects.filter(workspace=workspace_id, closed_at__isnull=False)
    spans = reviews.exclude(outcome="").order_by("-closed_at").values_list("opened_at", "closed_at")
    seconds = [(end - start).total_seconds() for start, end in spans[:LATEST] if end]
    return in_words(round(median(seconds))) if seconds else ""


def _most_escalating(workspace_id: str) -> list[tuple[Fragment, int]]:
    latest = Escalation.objects.filter(workspace=workspace_id).order_by("-number")[:LATEST]
    items = EscalatedFragment.objects.filter(escalation__in=latest.values("pk"))
    counted = items.values_list("revision__fragment").annotate(count=Count("pk"))
    most = dict(counted.order_by("-count", "revision__fragment")[:LISTED])
    fragments = Fragment.objects.select_related("revision").in_bulk(most)
    return [(fragments[pk], count) for pk, count in most.items()]
