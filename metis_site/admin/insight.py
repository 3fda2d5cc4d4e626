"""The insight page."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.pages import ConsoleAdmin
from audit.people.roles import READERS
from metis_site.insight import figures
from metis_site.insight.models import Tally
from retrieval.admin.trial import trial_query
from retrieval.escalations import OVERSEERS


@admin.register(Tally)
class InsightAdmin(ConsoleAdmin):
    seen_by = OVERSEERS

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return Tally.objects.none()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        workspace, mine = self.chosen_workspace(request)
        shown = figures.of_workspace(workspace.pk)
        shown["gaps"] = [
            (gap, trial_query(workspace, {**gap.situation, "risk_class": "low"}))
            for gap in shown["gaps"]
        ]
        return self.show(
            request,
            "insight/insight.html",
            _("Insight"),
            has_list=False,
            workspace=workspace,
            workspaces=mine,
            may_read=scope.holds(request, workspace.pk, *READERS),
            **shown,
        )
