"""What the gate adds to Home and to the pages of fragments, reviews and changes."""

from typing import Any

from django import template
from django.http import HttpRequest
from django.utils import timezone

from audit.doors import scope
from audit.doors.panels import panel
from audit.models import Workspace
from audit.people.roles import Role
from fragments.models import Fragment, WaitingChange
from retrieval import escalations, outcomes, rulings, stop_reach
from retrieval.answer import reach
from retrieval.escalation.admin import with_summaries
from retrieval.escalation.queue import without_a_lead
from retrieval.models import Escalation, Request, RiskFloor
from retrieval.scenarios import previews
from retrieval.scenarios.admin import saving_url
from review.models import Review

register = template.Library()

LISTED = 8

register.filter("where_it_holds", rulings.where)
register.filter("scope_in_words", stop_reach.in_words)


@register.simple_tag
def url_to_save(asked: Request, workspace: Workspace) -> str:
    """At the risk class that the agent gave, so that the scenario tests any floor too."""
    context = {**asked.context, "risk_class": asked.risk_asked or asked.context["risk_class"]}
    return saving_url(workspace, context, asked.role)


@panel("home", "retrieval/home_panel.html", order=40)
def before_reviews(request: HttpRequest) -> dict[str, Any] | None:
    """A quality lead sees escalations first. Everyone else sees reviews first."""
    return _waiting(request) if scope.workspace_ids(request, Role.ESCALATION) else None


@panel("home", "retrieval/home_panel.html", order=60)
def after_reviews(request: HttpRequest) -> dict[str, Any] | None:
    return None if scope.workspace_ids(request, Role.ESCALATION) else _waiting(request)


def _waiting(request: HttpRequest) -> dict[str, Any]:
    mine = scope.workspace_ids(request, *escalations.OVERSEERS)
    waiting = Escalation.objects.filter(workspace__in=mine, closed_at=None)
    reviewed, me = scope.workspace_ids(request, Role.REVIEWER), scope.person(request).uri
    floors = RiskFloor.objects.filter(RiskFloor.IN_FORCE, workspace__in=reviewed)
    proposed = floors.exclude(removal_approved_by=[]).order_by("pk")
    return {
        "oversees": bool(mine),
        "escalations": with_summaries(waiting).order_by(*Escalation.queue_order())[:LISTED],
        "count": waiting.count(),
        "removals": [one for one in proposed if me not in one.removal_approved_by],
        "unattended": without_a_lead(scope.workspaces(request, *scope.CONSOLE_ROLES)),
    }


@panel("fragment.side", "retrieval/use_panel.html", order=10)
@panel("dossier", "retrieval/use_panel.html", order=20)
def use_of(fragment: Fragment) -> dict[str, Any]:
    last = fragment.servings.order_by("seq").last()
    return {
        "fragment": fragment,
        "count": fragment.servings.count(),
        "last": last and timezone.localdate(last.at),
    }


@panel("fragment.side", "retrieval/outcomes_panel.html", order=20)
@panel("dossier", "retrieval/outcomes_panel.html", order=30)
@panel("review.main", "retrieval/outcomes_panel.html", order=20)
def outcomes_of(fragment: Fragment, may_act: bool = False) -> dict[str, Any]:
    return {
        "fragment": fragment,
        "totals": outcomes.totals(fragment),
        "reports": outcomes.most_pressing(fragment)[:LISTED],
        "may_act": may_act,
    }


@panel("review.side", "retrieval/reach_panel.html", order=10)
def reach_of(review: Review) -> dict[str, Any] | None:
    return None if review.closed_at else {"reach": reach.of_review(review)}


@panel("review.side", "retrieval/review_scenarios.html", order=20)
def scenarios_in_review(review: Review) -> dict[str, Any]:
    if review.closed_at:
        return {}
    approved, set_aside = previews.of_review(review)
    return {"approved": approved, "set_aside": set_aside}


@panel("retire", "retrieval/broken_panel.html", order=10)
def scenarios_without(fragment: Fragment) -> dict[str, Any]:
    return {"preview": previews.of_removing(fragment)}


@panel("change.preview", "retrieval/broken_panel.html", order=10)
def scenarios_under_edits(
    proposed: tuple[str, str, previews.Edits] | None = None,
) -> dict[str, Any]:
    """`proposed` has a workspace's id, the kind of rows, and the rows as they would be."""
    return {"preview": proposed and previews.of_edits(*proposed)}


@panel("change", "retrieval/broken_panel.html", order=10)
def scenarios_under_change(change: WaitingChange) -> dict[str, Any]:
    if change.closed_at or change.out_of_band:
        return {}
    edits = {key: after for key, _before, after in change.edits}
    return {"preview": previews.of_edits(change.workspace_id, change.kind, edits)}
