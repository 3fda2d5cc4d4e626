"""What the gate adds to Home and to the pages of fragments, reviews and changes."""

from typing import Any

from django import template
from django.http import HttpRequest
from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.pages import page_url
from audit.doors.panels import LISTED, Task, Waiting, panel, waiting
from audit.doors.plain_words import as_labels
from audit.models import Workspace
from audit.people.roles import READERS, Role
from fragments.models import Fragment, WaitingChange
from fragments.tags import summary
from retrieval import escalations, outcomes, rulings, stop_reach
from retrieval.answer import reach
from retrieval.escalation.admin import with_summaries
from retrieval.escalation.queue import without_a_lead
from retrieval.models import Escalation, Request, RiskFloor
from retrieval.scenarios import previews
from retrieval.scenarios.admin import saving_url
from review.models import Review

register = template.Library()


register.filter("where_it_holds", rulings.where)
register.filter("scope_in_words", stop_reach.in_words)


@register.simple_tag
def url_to_save(asked: Request, workspace: Workspace) -> str:
    """At the risk class that the agent gave, so that the scenario tests any floor too."""
    context = {**asked.context, "risk_class": asked.risk_asked or asked.context["risk_class"]}
    return saving_url(workspace, context, asked.role)


@panel("home.alarms", "retrieval/no_lead_panel.html", order=15)
def unattended(request: HttpRequest) -> dict[str, Any]:
    return {"unattended": without_a_lead(scope.workspaces(request, *scope.CONSOLE_ROLES))}


@waiting(_("Escalations"), "admin:retrieval_escalation_changelist", order=10)
def open_escalations(request: HttpRequest) -> Waiting:
    mine = scope.workspace_ids(request, *escalations.OVERSEERS)
    rows = Escalation.objects.filter(workspace__in=mine, closed_at=None)
    first: Any = with_summaries(rows).order_by(*Escalation.queue_order())[:LISTED]
    return rows.count(), [
        Task(
            one.workspace_id,
            page_url(one),
            f"{one.ref}: {summary(one.openers[0].context)}",
            _("Open for %s") % timesince(one.waiting_since),
            _why_escalated(one),
            is_urgent=one.is_high_risk,
        )
        for one in first
    ]


def _why_escalated(one: Escalation) -> Any:
    if one.is_high_risk:
        return _("%s risk") % one.risk_class.capitalize()
    if one.for_checks:
        return _("Checks")
    return _("Close match") if one.holds_work else _("Nobody waits")


@waiting(_("Risk floors to remove"), "admin:retrieval_riskfloor_changelist", order=50)
def floor_removals(request: HttpRequest) -> Waiting:
    reviewed, me = scope.workspace_ids(request, Role.REVIEWER), scope.person(request).uri
    floors = RiskFloor.objects.filter(RiskFloor.IN_FORCE, workspace__in=reviewed)
    proposed = floors.exclude(removal_approved_by=[]).order_by("pk")
    said = _("A colleague has approved removing it. It waits for you.")
    tasks = [
        Task(one.workspace_id, page_url(one), f"{one.ref}: {summary(one.conditions)}", said)
        for one in proposed
        if me not in one.removal_approved_by
    ]
    return len(tasks), tasks[:LISTED]


@waiting(_("Failing scenarios"), "admin:validation_record", order=60)
def failing_scenarios(request: HttpRequest) -> Waiting:
    tasks = [
        Task(pk, page_url(one.scenario), one.scenario.title, as_labels(" ".join(one.differences)))
        for pk in scope.workspace_ids(request, *READERS)
        for one in previews.failing(pk)
    ]
    return len(tasks), tasks[:LISTED]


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
