"""Tags for showing fragments."""

from typing import Any

from django import template
from django.utils.text import capfirst

from audit.inputs.language import in_english
from fragments import library
from fragments.conditions import sentences
from fragments.llm import model_drafts
from fragments.lookup.voices import readers_voice
from fragments.models import Fragment
from fragments.models.capture import CategorySource
from fragments.taxonomy import Category

register = template.Library()
register.filter("summary", sentences.summary)


@register.filter("sentences")
def in_sentences(conditions: dict[str, Any]) -> list[str]:
    """In the page's language."""
    return sentences.sentences(conditions, readers_voice())


@register.filter
def read_title(title: str, conditions: dict[str, Any]) -> str:
    """The parts of a title that Metis drafted are put in the page's language."""
    first, colon, rest = title.partition(": ")
    with in_english():
        category = next((one for one in Category if str(one.label) == first), None)
    if category is None:
        return title
    if rest == sentences.summary(conditions):
        rest = sentences.summary(conditions, readers_voice())
    return f"{category.label}{colon}{rest}"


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
