"""This app's panels, for the home page and for a fragment's page."""

from typing import Any

from django import template
from django.http import HttpRequest
from django.utils import timezone

from audit.console import scope
from audit.people.roles import Role
from fragments.models import Fragment
from retrieval import escalations, outcomes, rulings
from retrieval.admin.escalations import with_summaries
from retrieval.answer import reach
from retrieval.handover.checks import without_a_lead
from retrieval.models import Escalation, WorkAction
from review.models import Review

register = template.Library()

LISTED = 8

register.filter("where_it_holds", rulings.where)


@register.filter
def is_a_lead(request: HttpRequest) -> bool:
    return bool(scope.workspace_ids(request, Role.ESCALATION))


@register.inclusion_tag("retrieval/home_panel.html", takes_context=True)
def waiting_for_leads(context: template.Context) -> dict[str, Any]:
    request = context["request"]
    mine = scope.workspace_ids(request, *escalations.OVERSEERS)
    waiting = Escalation.objects.filter(workspace__in=mine, closed_at=None)
    return {
        "oversees": bool(mine),
        "escalations": with_summaries(waiting).order_by(*Escalation.QUEUE_ORDER)[:LISTED],
        "count": waiting.count(),
        "stops": rulings.in_force_in(mine).filter(outcome=WorkAction.STOP).order_by("-pk")[:LISTED],
        "unattended": without_a_lead(scope.workspaces(request, *scope.CONSOLE_ROLES)),
    }


@register.inclusion_tag("retrieval/use_panel.html")
def use_of(fragment: Fragment) -> dict[str, Any]:
    last = fragment.servings.order_by("seq").last()
    return {
        "fragment": fragment,
        "count": fragment.servings.count(),
        "last": last and timezone.localdate(last.at),
    }


@register.inclusion_tag("retrieval/outcomes_panel.html")
def outcomes_of(fragment: Fragment, may_act: bool = False) -> dict[str, Any]:
    return {
        "fragment": fragment,
        "totals": outcomes.totals(fragment),
        "reports": outcomes.most_pressing(fragment)[:LISTED],
        "may_act": may_act,
    }


@register.inclusion_tag("retrieval/reach_panel.html")
def reach_of(review: Review) -> dict[str, Any]:
    return {"reach": reach.of_review(review)}
