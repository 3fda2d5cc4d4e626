"""Tags for showing fragments."""

from typing import Any

from django import template
from django.utils.formats import get_format
from django.utils.text import capfirst
from django.utils.translation import gettext

from fragments import library
from fragments.conditions import sentences
from fragments.llm import model_drafts
from fragments.models import Fragment
from fragments.models.capture import CategorySource

register = template.Library()
register.filter("summary", sentences.summary)


@register.filter("sentences")
def in_sentences(conditions: dict[str, Any]) -> list[str]:
    """In the page's language."""
    voice = sentences.Voice(gettext, get_format("DECIMAL_SEPARATOR"))
    return sentences.sentences(conditions, voice)


@register.filter
def described(situation: dict[str, Any]) -> str:
    return capfirst(sentences.in_full(situation))


@register.filter
def hundredths(points: int) -> str:
    return f"{points / 100:.2f}"


@register.inclusion_tag("fragments/origin_panel.html")
def origin_panel(fragment: Fragment) -> dict[str, Any]:
    origin = library.provenance(fragment)
    return {
        "consent": fragment.given_consent,
        "origin": origin,
        "category_source": CategorySource(origin.category_source).label if origin else "",
        "remarks": fragment.whispers.exclude(remark="").values_list("remark", flat=True),
    }


@register.inclusion_tag("fragments/draft_panel.html")
def draft_panel(fragment: Fragment) -> dict[str, Any]:
    drafts = fragment.drafts.filter(revision=fragment.agreed)
    if fragment.erased_at:
        return {}
    return {"draft": drafts.first(), "failure": model_drafts.failure_on(fragment.agreed)}
