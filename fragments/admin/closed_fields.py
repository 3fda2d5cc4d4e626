"""Console pages for closing and reopening a field's vocabulary."""

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import VerbForm
from audit.console.pages import ConsoleAdmin
from audit.people.roles import Role
from fragments import closed_fields
from fragments.admin.waiting import say_what_waits
from fragments.models import ClosedField
from fragments.quorum.submission import preview

_MEANING = _(
    "In a closed field, a value that is no known term rules no exclusion out, so guidance with an "
    "exclusion on that field is withheld."
)


class CloseForm(VerbForm):
    field = forms.CharField(
        label=_("Field"), help_text=_("Such as operating_mode. Add all of its terms first.")
    )


@admin.register(ClosedField)
class ClosedFieldAdmin(ConsoleAdmin):
    purpose = _MEANING
    when_empty = _("No field is closed. Close one once the vocabulary lists all of its values.")
    added_by = (Role.REVIEWER,)
    list_display = ["field", "workspace"]
    list_select_related = ["workspace"]
    ordering = ["field", "pk"]

    def add(self, request: HttpRequest) -> HttpResponse:
        form = CloseForm(request)
        form.choose_workspace(scope.workspaces(request, Role.REVIEWER))

        def close() -> object:
            actor = scope.actor_in(request, form.cleaned_data["workspace"])
            return closed_fields.close_field(actor, **form.given("field"))

        if form.attempt(close):
            return self.done(request, _("It is closed, from the next retrieval on."))
        return self.show_form(request, form, _("Close a field"), _("Close it"), intro=_MEANING)

    def detail(self, request: HttpRequest, row: ClosedField) -> HttpResponse:
        if not scope.holds(request, row.workspace_id, Role.REVIEWER):
            return self.show_form(request, VerbForm(request), str(row), None, intro=_MEANING)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if outcome := form.attempt(lambda: closed_fields.reopen_field(actor, field=row.field)):
            if outcome.waiting:
                return say_what_waits(request, outcome.waiting)
            return self.done(request, _("It is open again."))
        reports = preview(actor, closed_fields.Closures(row.workspace_id), {row.field: None})
        return self.show(
            request,
            "fragments/previewed.html",
            _("Reopen %(field)s?") % {"field": row},
            form=form,
            intro=_MEANING,
            button=_("Reopen it"),
            is_drastic=True,
            reports=reports,
        )
