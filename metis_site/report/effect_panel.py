"""Whether it helped, on a fragment's page and in its reviews."""

from typing import Any

from django.http import HttpRequest

from audit.doors import scope
from audit.doors.panels import panel
from audit.people.roles import READERS
from fragments.models import Fragment
from metis_site.report.effect import of_fragment
from metis_site.report.fault_history import FaultHistory

ORDERS_LISTED = 200


@panel("fragment.main", "report/effect_panel.html", order=30)
@panel("review.main", "report/effect_panel.html", order=30)
def effect_of(request: HttpRequest, fragment: Fragment) -> dict[str, Any] | None:
    if not fragment.promoted_at or not scope.holds(request, fragment.workspace_id, *READERS):
        return None
    effect = of_fragment(fragment, FaultHistory(fragment.workspace_id)).concluded()
    if not effect.since:  # it has left use
        return None
    return {"effect": effect, "orders": effect.orders[:ORDERS_LISTED]}
