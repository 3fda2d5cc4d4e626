"""The console's queue of the values that agents give and the plant does not know."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsoleAdmin, OpenFilter, labels_of
from audit.people.roles import Role
from fragments.lookup import known_names, unrecognised_queue
from fragments.lookup.known_names import names_of
from fragments.models import Asset, UnrecognisedValue
from fragments.quorum.submission import report_waiting_changes


class AliasForm(VerbForm):
    heading, button = _("It is another name for something known"), _("Make it an alias")
    of = forms.CharField(label=_("Known value"))


class TermForm(VerbForm):
    heading, button = _("It is something new"), _("Make it a term")
    kind_of = forms.CharField(label=_("What it is a kind of"), required=False)


class AssetForm(VerbForm):
    heading, button = _("It is a machine that the register lacks"), _("Make it an asset")
    equipment_family = forms.CharField(label=_("Equipment family"), required=False)
    line = forms.CharField(label=_("Line"), required=False)
    area = forms.CharField(label=_("Area"), required=False)
    site = forms.CharField(label=_("Site"), required=False)


class DismissalForm(VerbForm):
    heading, button = _("It is a mistake, or not worth naming"), _("Dismiss it")


_CHOICES: dict[str, tuple[type[VerbForm], Callable[..., Any]]] = {
    "alias": (AliasForm, unrecognised_queue.make_alias),
    "asset": (AssetForm, unrecognised_queue.make_asset),
    "term": (TermForm, unrecognised_queue.make_term),
    "dismiss": (DismissalForm, unrecognised_queue.dismiss_value),
}


@admin.register(UnrecognisedValue)
class UnrecognisedValueAdmin(ConsoleAdmin):
    purpose = _("Values that agents gave, and that the vocabulary and the register do not know.")
    when_empty = _("Agents have given no value that the plant does not know.")
    list_display = ["value", "field_name", "times", "last_seen"]
    list_filter = [OpenFilter]
    ordering = ["-times", "-last_seen", "pk"]
    search_fields = ["value", "field"]
    field_name = labels_of("field", _("field"))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        unrecognised_queue.catch_up(scope.enter_with(request, *self.seen_by))
        return super().changelist_view(request, extra_context)

    def detail(self, request: HttpRequest, row: UnrecognisedValue) -> HttpResponse:
        actor = scope.actor_in(request, row.workspace)
        nearest = known_names.nearest(names_of(row.workspace_id), row.field, row.value)
        offered = {}
        for name in self._choices(request, row):
            form_class, verb = _CHOICES[name]
            is_chosen = request.POST.get("choice") == name
            initial = {"of": nearest[0] if len(nearest) == 1 else ""}
            form = offered[name] = form_class(request, bound=is_chosen, initial=initial)

            def act(form: VerbForm = form, verb: Callable[..., Any] = verb) -> list[Any]:
                return [verb(actor, value_id=row.pk, **form.given(*form.fields))]

            for saved in form.attempt(act) or ():
                if saved is None:
                    return self.done(request, _("It is dismissed."))
                if saved.waiting:
                    return report_waiting_changes(request, saved.waiting)
                return self.done(request, _("It is saved, and the gate uses it from now on."))
        assets = Asset.objects.filter(workspace=row.workspace_id, equipment_id__in=nearest)
        described = dict(assets.values_list("equipment_id", "description"))
        return self.show(
            request,
            "fragments/unrecognised.html",
            row.value,
            row=row,
            nearest=[(name, described.get(name)) for name in nearest],
            choices=offered,
        )

    def _choices(self, request: HttpRequest, row: UnrecognisedValue) -> list[str]:
        if not scope.holds(request, row.workspace_id, Role.REVIEWER):
            return []
        new = "asset" if row.field == "equipment_id" else "term"
        return ["alias", new] if row.closed_at else ["alias", new, "dismiss"]
