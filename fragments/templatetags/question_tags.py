"""Tags for patterns, and for questions to the crew."""

import json
from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse

from audit.console import scope
from audit.people.roles import READERS
from fragments.conditions import sentences
from fragments.discovery import coverage, crew, patterns, wording
from fragments.models import Fragment, Pattern, Question

register = template.Library()
register.filter("percent", wording.percent)
register.filter("as_read", wording.as_read)
register.filter("field_label", sentences.label)
register.filter("pattern_sentence", wording.sentence)
register.simple_tag(crew.waiting_for, name="questions_for")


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
        "covering": coverage.of(here, pattern.context),
        "may_read": scope.holds(request, here, *READERS),
        "ask_url": may_ask and f"{reverse('admin:fragments_question_add')}?{query}",
    }


@register.inclusion_tag("discovery/answered_panel.html")
def answered_questions(fragment: Fragment) -> dict[str, Any]:
    asked = Question.objects.filter(answers__fragment=fragment).select_related("pattern")
    return {"questions": asked.order_by("number")}
