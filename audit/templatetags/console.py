"""Tags that every page may use."""

from typing import Any

from django import template
from django.http import HttpRequest

from audit.chain import ledger, verification
from audit.console import pages, scope
from audit.models import Chain
from audit.people.roles import READERS

register = template.Library()
register.filter("page_url", pages.page_url)
register.filter("has_console", scope.has_console)

GLANCED_AT = 200


@register.inclusion_tag("audit/health_panel.html", takes_context=True)
def chain_health(context: template.Context) -> dict[str, Any]:
    request: HttpRequest = context["request"]
    chains = Chain.objects.filter(pk__in=scope.workspace_ids(request, *scope.CONSOLE_ROLES))
    return {
        "chains": [
            {
                "workspace": chain.workspace,
                "length": chain.length,
                "checked": min(chain.length, GLANCED_AT),
                "links_hold": verification.newest_links_hold(chain, GLANCED_AT),
                "ledger_is_level": ledger.is_level(chain.pk),
                "may_read": scope.holds(request, chain.pk, *READERS),
            }
            for chain in chains.select_related("workspace").order_by("workspace__name")
        ]
    }
