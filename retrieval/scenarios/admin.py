"""Scenarios in the console: saving one, and the validation record."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from audit.chain import clock
from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsoleAdmin, ConsolePage, page_url, register_page
from audit.doors.verbs import parse
from audit.models import Workspace
from audit.people.roles import Role
from fragments.admin.condition_editor import SituationField
from fragments.tags import summary
from retrieval.admin.trial import RiskField, trial_query
from retrieval.escalations import OVERSEERS
from retrieval.scenarios import running, saving
from retrieval.scenarios.models import Scenario
from retrieval.scenarios.running import ScenarioInput

_ESCALATES = {"yes": _("Yes"), "no": _("No"), "": _("Do not check this")}


class AskedForm(VerbForm):
    """The situation, in the query string, as "Try the gate" sends it."""

    context = SituationField()
    risk_class = RiskField()
    role = forms.CharField(required=False)


class ScenarioForm(VerbForm):
    name = forms.CharField(label=_("Name"), help_text=_("Say what it shows. Name no worker."))
    served = forms.CharField(
        label=_("Served"),
        required=False,
        help_text=_("The ids of all the fragments that must be served. Leave it empty for none."),
    )
    escalates = forms.ChoiceField(
        label=_("Must it go to a person?"),
        choices=list(_ESCALATES.items()),
        required=False,
        widget=forms.RadioSelect,
    )
    replace = forms.BooleanField(label=_("Replace a scenario of the same name"), required=False)

    def clean_served(self) -> list[str]:
        return list(self.cleaned_data["served"].replace(",", " ").replace("|", " ").split())


def saving_url(workspace: Workspace, context: dict[str, Any], role: str, **more: str) -> str:
    query = f"{trial_query(workspace, context)}&{urlencode({'role': role, **more})}"
    return f"{reverse('admin:retrieval_scenario_add')}?{query}"


@admin.register(Scenario)
class ScenarioAdmin(ConsoleAdmin):
    seen_by = OVERSEERS
    added_by = (Role.REVIEWER,)
    purpose = _("Situations, each with the answer that the gate must keep giving.")
    when_empty = _("None yet. Reviewers save them from “Try the gate”, or from an escalation.")
    list_display = ["ref", "name", "situation", "serves", "goes_to_a_person"]
    list_display_links = ["ref", "name"]
    ordering = ["pk"]
    search_fields = ["name", "served", "context"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).filter(Scenario.KEPT)

    @admin.display(description=_("situation"))
    def situation(self, row: Scenario) -> str:
        return summary(row.context)

    @admin.display(description=_("must serve"))
    def serves(self, row: Scenario) -> Any:
        return ", ".join(row.served) or _("Nothing")

    @admin.display(description=_("goes to a person"))
    def goes_to_a_person(self, row: Scenario) -> Any:
        return {True: _("Yes"), False: _("No"), None: _("Not checked")}[row.escalates]

    def add(self, request: HttpRequest) -> HttpResponse:
        if "risk_class" not in request.GET:
            return redirect("admin:try_gate")
        workspace = scope.here(request)
        asked = AskedForm(request, data=request.GET)

        def ask() -> tuple[ScenarioInput, Any]:
            context = asked.cleaned_data["context"] | asked.given("risk_class")
            blank = {"name": "-", "served": [], "context": context}
            given = parse(ScenarioInput, blank | asked.given("role"))
            return given, running.answer_now(workspace.pk, given.context, given.role)

        if not (tried := asked.attempt(ask)):  # that page says what is wrong with the situation
            return redirect(f"{reverse('admin:try_gate')}?{request.GET.urlencode()}")
        given, answer = tried
        initial = {
            "name": request.GET.get("name", ""),
            "replace": bool(request.GET.get("name")),
            "served": ", ".join(answer.served),
            # A ruling lapses, so what it makes of an escalation is not worth expecting.
            "escalates": "" if answer.rulings else "yes" if answer.escalates else "no",
        }
        form, actor = ScenarioForm(request, initial=initial), scope.actor_in(request, workspace)
        if saved := form.submit(
            saving.save_scenario, actor, context=given.context, role=given.role
        ):
            row = Scenario.with_ref(workspace.pk, saved.scenario_id).get()
            return self.done(request, _("%(ref)s is saved.") % {"ref": row.ref}, row)
        return self.show(
            request,
            "retrieval/scenario_form.html",
            _("Save a scenario"),
            form=form,
            button=_("Save it"),
            asked=given,
            answer=answer,
        )

    def detail(self, request: HttpRequest, row: Scenario) -> HttpResponse:
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if form.attempt(lambda: saving.remove_scenario(actor, scenario_id=row.ref)):
            return self.done(request, _("%(ref)s is removed.") % {"ref": row.ref})
        (tested,) = running.run(row.workspace_id, [row], clock.now(row.workspace_id))
        may_act = scope.holds(request, row.workspace_id, *self.added_by)
        may_save = may_act and tested.context
        return self.show(
            request,
            "retrieval/scenario.html",
            row.title,
            form=form,
            scenario=row,
            tested=tested,
            may_act=may_act,
            saving_url=may_save and saving_url(row.workspace, row.context, row.role, name=row.name),
        )


@register_page
class ValidationPage(ConsolePage):
    name, route, title = "validation_record", "retrieval/validation/", _("Validation record")
    seen_by = OVERSEERS

    def get(self, request: HttpRequest) -> HttpResponse:
        workspace = scope.here(request)
        record = running.run_scenarios(scope.actor_in(request, workspace))
        urls = {row.ref: page_url(row) for row in Scenario.kept_in(workspace.pk)}
        return self.show(
            "retrieval/validation.html",
            record=record,
            scenarios=[(one, urls.get(str(one.scenario_id))) for one in record.scenarios],
            workspace=workspace,
        )
