"""The interviews on a worker's page."""

from collections import defaultdict
from typing import Any

from django import template

from audit.console import scope
from fragments.discovery.interviews.access import given_by
from fragments.discovery.interviews.drafts import waiting_for

register = template.Library()


@register.inclusion_tag("my/interviews_panel.html", takes_context=True)
def my_interviews(context: template.Context) -> dict[str, Any]:
    me, drafts = scope.person(context["request"]), defaultdict(list)
    for draft in waiting_for(me):
        drafts[draft.interview_id].append(draft)
    given = given_by(me).defer("turns").select_related("interviewer", "workspace").order_by("-pk")
    listed = [(interview, drafts[interview.pk]) for interview in given]
    return {
        "to_do": [(one, waiting) for one, waiting in listed if waiting or _is_under_way(one)],
        "kept": [one for one, waiting in listed if not (waiting or _is_under_way(one))],
    }


def _is_under_way(interview: Any) -> bool:
    return not (interview.is_transcript or interview.finished_at)
