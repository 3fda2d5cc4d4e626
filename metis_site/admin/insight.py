"""The insight page."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.plain_pages import ConsolePage, register_page
from audit.people.roles import READERS
from metis_site.insight import figures
from retrieval.admin.trial import trial_query
from retrieval.escalations import OVERSEERS


@register_page
class InsightPage(ConsolePage):
    name, route, title = "insight", "metis_site/tally/", _("Insight")
    seen_by = OVERSEERS

    def get(self, request: HttpRequest) -> HttpResponse:
        workspace, mine = self.chosen_workspace()
        shown = figures.of_workspace(workspace.pk)
        shown["gaps"] = [
            (gap, trial_query(workspace, {**gap.situation, "risk_class": "low"}))
            for gap in shown["gaps"]
        ]
        return self.show(
            "insight/insight.html",
            workspace=workspace,
            workspaces=mine,
            may_read=scope.holds(request, workspace.pk, *READERS),
            **shown,
        )
