"""Why the gate is closed, and the page on which a quality lead reopens it."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin
from audit.doors.panels import panel
from audit.models import Policy
from audit.people.roles import Role
from retrieval.closures import closing
from retrieval.closures.models import Closure


class ReopenForm(VerbForm):
    has_read = forms.BooleanField(label=_("I have read this list"))
    reason = paragraph(_("What has been done about it?"))


@admin.register(Closure)
class ClosureAdmin(ConsoleAdmin):
    seen_by = closing.SEEN_BY
    purpose = _("The times when the gate served nothing, and told every agent to wait.")
    when_empty = _("The gate has never been closed.")
    list_display = ["__str__", "cause", "closed_at", "reopened_at"]
    list_display_links = ["__str__", "cause"]

    def detail(self, request: HttpRequest, row: Closure) -> HttpResponse:
        form, actor = ReopenForm(request), scope.actor_in(request, row.workspace)
        if Policy.of(row.workspace_id).signed_decisions_only:
            form.ask_for_signature(_("Reopening the gate must be signed."))
        if status := form.submit(closing.reopen_gate, actor, closure_id=row.ref):
            return self.done(request, status.standing, row)
        return self.show(
            request,
            "retrieval/closure.html",
            f"{row.ref}: {row.get_cause_display()}",
            closure=row,
            form=form,
            button=_("Reopen the gate"),
            may_reopen=scope.holds(request, row.workspace_id, Role.ESCALATION),
        )


@panel("home.alarms", "retrieval/closures_panel.html", order=5)
def closures_in_force(request: HttpRequest) -> dict[str, Any]:
    mine = scope.workspace_ids(request, *closing.SEEN_BY)
    return {"closures": Closure.in_force_in(*mine).select_related("workspace")}
