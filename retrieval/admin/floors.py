"""Risk floors in the console: adding one, and approving its removal."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsoleAdmin
from audit.doors.plain_words import as_labels
from audit.doors.verbs import declared_input, parse
from audit.people.roles import Role
from fragments.admin.condition_editor import ConditionsField
from fragments.conditions.fields import RISK_CLASSES
from fragments.conditions.sentences import sentences
from retrieval import escalations, floors
from retrieval.models import RiskFloor
from retrieval.scenarios import previews


class FloorForm(VerbForm):
    conditions = ConditionsField(label=_("Conditions"), refuses_blanks=True)
    at_least = forms.ChoiceField(
        label=_("The risk there is at least"),
        choices=[(risk, risk.capitalize()) for risk in RISK_CLASSES[1:]],
        initial="high",
    )
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)


@admin.register(RiskFloor)
class RiskFloorAdmin(ConsoleAdmin):
    seen_by = escalations.OVERSEERS
    added_by = (Role.REVIEWER,)
    purpose = _("The least risk class of some situations, whatever an agent says.")
    when_empty = _("There is no risk floor, so each agent's own word sets the risk.")
    search_fields = ["conditions"]
    list_display = ["__str__", "where", "at_least", "standing"]
    list_display_links = ["__str__", "where"]

    @admin.display(description=_("conditions"))
    def where(self, row: RiskFloor) -> Any:
        return as_labels(" ".join(sentences(row.conditions))) or _("In every situation.")

    @admin.display(description=_("standing"))
    def standing(self, row: RiskFloor) -> Any:
        if not row.is_in_force:
            return _("Removed")
        return _("In force; removal proposed") if row.removal_approved_by else _("In force")

    def add(self, request: HttpRequest) -> HttpResponse:
        form, warnings = FloorForm(request), list[str]()
        form.keep_workspace()

        def preview_or_add() -> floors.FloorStatus | previews.Preview:
            """A floor is hard to take back, so one that may be a slip is shown first."""
            workspace, arguments = (
                form.cleaned_data["workspace"],
                form.given("conditions", "at_least"),
            )
            given = dict(parse(declared_input(floors.add_floor), arguments))
            preview = previews.of_adding_floor(workspace.pk, **given)
            warnings[:] = floors.warnings_of(workspace.pk, given["conditions"])
            mark = salted_digest(workspace.pk, [given, preview.lines])
            if (preview.broken or warnings) and form.cleaned_data["previewed"] != mark:
                form.data = typed = request.POST.copy()
                typed["previewed"] = mark
                return preview
            return floors.add_floor(scope.actor_in(request, workspace), **given)

        outcome = form.attempt(preview_or_add)
        if isinstance(outcome, floors.FloorStatus):
            return self.done(request, _("%(ref)s is in force.") % {"ref": outcome.floor_id})
        return self.show(
            request,
            "retrieval/floor_form.html",
            _("Add a risk floor"),
            form=form,
            button=_("Add it all the same") if outcome else _("Add it"),
            intro=_(
                "It applies at once. Removing or weakening it later takes a quorum of reviewers."
            ),
            preview=outcome,
            warnings=warnings,
        )

    def detail(self, request: HttpRequest, row: RiskFloor) -> HttpResponse:
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        form.ask_for_signature(_("Signing records your name, and that you approve the removal."))

        def act() -> floors.FloorStatus:
            if "keep" in request.POST:
                return floors.keep_floor(actor, floor_id=row.ref)
            return floors.remove_floor(form.signed(actor), floor_id=row.ref)

        if status := form.attempt(act):
            return self.done(request, status.standing, row)
        return self.show(
            request,
            "retrieval/floor.html",
            _("%(ref)s: at least %(risk)s risk") % {"ref": row.ref, "risk": row.at_least},
            form=form,
            floor=floors.status_of(row),
            where=self.where(row),
            preview=row.is_in_force and previews.of_removing_floor(row.workspace_id, row.ref),
            may_act=row.is_in_force and scope.holds(request, row.workspace_id, *self.added_by),
        )
