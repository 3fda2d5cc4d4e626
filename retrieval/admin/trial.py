"""The "Try the gate" page."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsolePage, register_page
from audit.doors.plain_words import plain
from audit.models import Workspace
from audit.people.actors import LOCAL_AGENT
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments.admin.condition_editor import SituationField
from fragments.conditions.fields import RISK_CLASSES
from retrieval import trial


class RiskField(forms.ChoiceField):
    def __init__(self) -> None:
        choices = [(risk, risk.capitalize()) for risk in RISK_CLASSES]
        super().__init__(label=_("Risk"), choices=choices)


class TrialForm(VerbForm):
    context = SituationField(label=_("The situation"))
    risk_class = RiskField()
    role = forms.CharField(label=_("The role that the agent acts for, if it says"), required=False)
    agent = forms.ChoiceField(label=_("The agent that asks"), required=False)

    def __init__(self, request: HttpRequest, workspace: Workspace) -> None:
        super().__init__(request, data=request.GET if "risk_class" in request.GET else None)
        agents = {*holders(workspace.pk, Role.AGENT).values_list("uri", flat=True), LOCAL_AGENT}
        field: Any = self.fields["agent"]
        field.choices = [
            ("", _("One that has not asked before")),
            *((a, plain(a)) for a in sorted(agents)),
        ]


@register_page
class TrialPage(ConsolePage):
    name, route, title = "try_gate", "retrieval/gatetrial/", _("Try the gate")

    def get(self, request: HttpRequest) -> HttpResponse:
        workspace = scope.here(request)
        form = TrialForm(request, workspace)
        result = form.attempt(
            lambda: trial.try_gate(
                scope.actor_in(request, workspace),
                context=form.cleaned_data["context"] | form.given("risk_class"),
                **form.given("role", "agent"),
            )
        )
        presets = {name: trial_query(workspace, s) for name, s in trial.presets(workspace).items()}
        return self.show(
            "retrieval/trial.html",
            form=form,
            trial=result,
            presets=presets,
            may_save=scope.holds(request, workspace.pk, Role.REVIEWER),
            workspace=workspace,
        )


def trial_query(workspace: Workspace, situation: dict[str, Any]) -> str:
    """The query string that the form would send for a situation."""
    query, rest = QueryDict(mutable=True), dict(situation)
    query.update({"workspace": workspace.pk, "risk_class": rest.pop("risk_class")})
    for row in SituationField().prepare_value(rest):
        for column in SituationField.columns:
            query.appendlist(f"context-{column.name}", row.get(column.name, ""))
    return query.urlencode()
