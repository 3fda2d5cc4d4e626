"""Template filters and tags for showing fragments, conditions, patterns and changes."""

import json
from typing import Any
from urllib.parse import urlencode

from django import template
from django.core.paginator import Paginator
from django.urls import reverse
from django.utils.text import capfirst

from audit.doors import scope
from audit.doors.language import in_english
from audit.doors.plain_words import as_labels
from audit.people.roles import READERS
from fragments import library, model_help, wording
from fragments.conditions import sentences
from fragments.discovery import patterns
from fragments.models import Fragment, Pattern, Question
from fragments.models.capture import CategorySource
from fragments.quorum import submission
from fragments.taxonomy import Category
from fragments.wording import readers_phrasing

register = template.Library()
register.filter("percent", wording.percent)
register.filter("as_read", wording.as_read)
register.filter("field_label", sentences.label)
register.filter("pattern_sentence", wording.sentence)


@register.filter
def summary(context: dict[str, Any]) -> str:
    return sentences.summary(context, readers_phrasing())


@register.filter("sentences")
def in_sentences(conditions: dict[str, Any]) -> list[str]:
    """In the page's language."""
    return sentences.sentences(conditions, readers_phrasing())


@register.filter
def read_title(title: str, conditions: dict[str, Any]) -> str:
    """The parts of a title that Metis drafted are put in the page's language."""
    first, colon, rest = title.partition(": ")
    with in_english():
        category = next((one for one in Category if str(one.label) == first), None)
    if category is None:
        return title
    if rest == sentences.summary(conditions):
        rest = sentences.summary(conditions, readers_phrasing())
    return f"{category.label}{colon}{rest}"


@register.filter
def described(situation: dict[str, Any]) -> str:
    return capfirst(as_labels(sentences.in_full(situation)))


@register.filter
def hundredths(points: int) -> str:
    return f"{points / 100:.2f}"


@register.inclusion_tag("fragments/origin_panel.html")
def origin_panel(fragment: Fragment) -> dict[str, Any]:
    origin = library.provenance(fragment)
    return {
        "consent": fragment.given_consent,
        "origin": origin,
        "workspace_id": fragment.workspace_id,
        "category_source": CategorySource(origin.category_source).label if origin else "",
        "remarks": fragment.whispers.exclude(remark="").values_list("remark", flat=True),
    }


@register.inclusion_tag("fragments/draft_panel.html")
def draft_panel(fragment: Fragment) -> dict[str, Any]:
    drafts = fragment.drafts.filter(revision=fragment.agreed)
    if fragment.erased_at:
        return {}
    return {"draft": drafts.first(), "failure": model_help.failure_on(fragment.agreed)}


@register.simple_tag
def draft_query(workspace_id: str, conditions: dict[str, Any], **given: str | None) -> str:
    """For a link to a form that starts filled in."""
    filled = {name: value for name, value in given.items() if value}
    return urlencode({"workspace": workspace_id, "context": json.dumps(conditions), **filled})


@register.inclusion_tag("discovery/pattern_panel.html", takes_context=True)
def pattern_panel(context: template.Context, pattern: Pattern, ask: bool = False) -> dict[str, Any]:
    request, here = context["request"], pattern.workspace_id
    query = draft_query(
        here, pattern.context, pattern_id=pattern.ref, text=wording.question_about(pattern)
    )
    may_ask = ask and scope.holds(request, here, *patterns.ASKERS)
    return {
        "pattern": pattern,
        "covering": patterns.coverage_of(here, pattern.context),
        "may_read": scope.holds(request, here, *READERS),
        "ask_url": may_ask and f"{reverse('admin:fragments_question_add')}?{query}",
    }


@register.filter
def plot(around: list[dict[str, float]], before: int) -> dict[str, Any]:
    """A reading around an action, as SVG points in a box that is three windows wide and 1 high."""
    low, high = min(one["low"] for one in around), max(one["high"] for one in around)

    def line(name: str) -> list[str]:
        heights = ((high - one[name]) / (high - low or 1) for one in around)
        along = (2 + one["seconds"] / before for one in around)
        return [f"{x:.3f},{y:.3f}" for x, y in zip(along, heights, strict=True)]

    return {
        "low": f"{low:g}",
        "high": f"{high:g}",
        "start": wording.duration(2 * before),
        "band": " ".join(line("high") + line("low")[::-1]),
        "median": " ".join(line("median")),
    }


@register.inclusion_tag("discovery/answered_panel.html")
def answered_questions(fragment: Fragment) -> dict[str, Any]:
    asked = Question.objects.filter(answers__fragment=fragment).select_related("pattern")
    return {"questions": asked.order_by("number")}


@register.inclusion_tag("fragments/widening_panel.html")
def widening_panel(report: submission.ChangeReport, *, page: str | None = None) -> dict[str, Any]:
    numbers = [Fragment.number_in(one.subject) for one in report.widens]
    rows = Fragment.objects.filter(workspace=report.workspace_id, number__in=numbers)
    by_ref = {fragment.ref: fragment for fragment in rows.select_related("revision")}
    # One change may hold a whole register. Its own page gives `page`, to reach every edit.
    edits = Paginator(report.edits, submission.LISTED).get_page(page)
    return {
        "report": report,
        "edits": edits,
        "is_paged": page is not None,
        "widened": [(one, by_ref.get(one.subject)) for one in report.widens],
    }
