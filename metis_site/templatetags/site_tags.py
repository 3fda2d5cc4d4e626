"""This app's panels for the home page."""

from typing import Any

from django import template
from django.db.models import Count, Q

from audit.console import scope
from audit.models import Chain
from audit.people.roles import Role
from metis_site.admin.deliveries import DeliveryAdmin
from metis_site.notifications import outbox
from metis_site.ops import first_run
from metis_site.ops.timekeeping import leaps

register = template.Library()


@register.inclusion_tag("mail/home_panel.html", takes_context=True)
def failing_messages(context: template.Context) -> dict[str, Any]:
    request = context["request"]
    failing = outbox.failing(*scope.workspace_ids(request, *scope.CONSOLE_ROLES))
    return {
        **failing.aggregate(count=Count("pk"), refused=Count("pk", filter=Q(refused=True))),
        "may_look": bool(scope.workspace_ids(request, *DeliveryAdmin.seen_by)),
    }


@register.inclusion_tag("timekeeping/home_panel.html", takes_context=True)
def doubtful_clocks(context: template.Context) -> dict[str, Any]:
    mine = scope.workspace_ids(context["request"], *scope.CONSOLE_ROLES)
    clocks = map(leaps.status_of, Chain.objects.filter(pk__in=mine).order_by("pk"))
    return {"clocks": [status for status in clocks if status.advice]}


@register.inclusion_tag("admin/first_run.html", takes_context=True)
def first_run_checklists(context: template.Context) -> dict[str, Any]:
    request, unfinished = context["request"], []
    for workspace in scope.workspaces(request, Role.ADMIN):
        steps = first_run.steps(workspace.pk)
        if (done := sum(step.is_done for step in steps)) < len(steps):
            may_load = scope.holds(request, workspace.pk, Role.REVIEWER)
            unfinished.append((workspace, steps, done, may_load))
    return {"unfinished": unfinished, "has_a_mail_server": first_run.has_a_mail_server()}
