"""Tags for showing the changes that wait for the quorum."""

from typing import Any

from django import template

from audit.console import scope
from audit.people.roles import READERS
from fragments.models import Fragment, WaitingChange
from fragments.quorum import results

register = template.Library()

ON_THE_HOME_PAGE = 8


@register.inclusion_tag("fragments/widening_panel.html")
def widening_panel(report: results.ChangeReport, *, every_edit: bool = False) -> dict[str, Any]:
    numbers = [Fragment.number_in(one.subject) for one in report.widens]
    rows = Fragment.objects.filter(workspace=report.workspace_id, number__in=numbers)
    by_ref = {fragment.ref: fragment for fragment in rows.select_related("revision")}
    edits = report.edits if every_edit else report.edits[: results.LISTED]
    return {
        "report": report,
        "edits": edits,
        "widened": [(one, by_ref.get(one.subject)) for one in report.widens],
    }


@register.inclusion_tag("fragments/home_panel.html", takes_context=True)
def waiting_changes(context: template.Context) -> dict[str, Any]:
    mine = scope.workspace_ids(context["request"], *READERS)
    waiting = WaitingChange.objects.filter(workspace__in=mine, closed_at=None)
    first = list(
        waiting.select_related("workspace", "proposed_by").order_by("pk")[:ON_THE_HOME_PAGE]
    )
    return {
        "count": waiting.count() if first else 0,
        "changes": [(change, results.summary(change)) for change in first],
    }
