"""Panels that say which saved scenarios a change would break, and links to save one."""

from typing import Any

from django import template

from audit.models import Workspace
from fragments.models import WaitingChange
from retrieval.admin.scenarios import saving_url
from retrieval.models import Request
from retrieval.scenarios import previews
from review.models import Review

register = template.Library()

PANEL = "retrieval/broken_panel.html"


@register.inclusion_tag("retrieval/review_scenarios.html")
def scenarios_in_review(review: Review) -> dict[str, Any]:
    if review.closed_at:
        return {}
    approved, set_aside = previews.of_review(review)
    return {"approved": approved, "set_aside": set_aside}


@register.inclusion_tag(PANEL)
def scenarios_under_edits(proposed: tuple[str, str, previews.Edits] | None) -> dict[str, Any]:
    """`proposed` has a workspace's id, the kind of rows, and the rows as they would be."""
    return {"preview": proposed and previews.of_edits(*proposed)}


@register.inclusion_tag(PANEL)
def scenarios_under_change(change: WaitingChange) -> dict[str, Any]:
    if change.closed_at or change.out_of_band:
        return {}
    edits = {key: after for key, _before, after in change.edits}
    return {"preview": previews.of_edits(change.workspace_id, change.kind, edits)}


@register.simple_tag
def url_to_save(asked: Request, workspace: Workspace) -> str:
    """At the risk class that the agent gave, so that the scenario tests any floor too."""
    context = {**asked.context, "risk_class": asked.risk_asked or asked.context["risk_class"]}
    return saving_url(workspace, context, asked.role)
