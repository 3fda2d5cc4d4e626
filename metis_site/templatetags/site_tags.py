"""This app's panel for the home page."""

from typing import Any

from django import template

from audit.console import scope
from metis_site.notifications import outbox
from metis_site.notifications.admin import DeliveryAdmin

register = template.Library()


@register.inclusion_tag("mail/home_panel.html", takes_context=True)
def failing_messages(context: template.Context) -> dict[str, Any]:
    request = context["request"]
    return {
        "count": outbox.failing(*scope.workspace_ids(request, *scope.CONSOLE_ROLES)).count(),
        "may_look": bool(scope.workspace_ids(request, *DeliveryAdmin.seen_by)),
    }
