"""Console pages for the changes that wait for the quorum."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.pages import ConsoleAdmin, OpenFilter, page_url
from audit.doors.panels import LISTED, Task, Waiting, waiting
from audit.doors.plain_words import as_labels, name_in
from audit.people.roles import READERS, Role
from audit.refusals import StaleView
from fragments import changes
from fragments.models import WaitingChange
from fragments.quorum import submission


class ApprovalForm(VerbForm):
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(request, **options)
        self.ask_for_signature(
            _("Signing records your name, the time, and that you approve this change.")
        )


@admin.register(WaitingChange)
class WaitingChangeAdmin(ConsoleAdmin):
    purpose = _("Changes to terms, assets and procedures that wait for the quorum, oldest first.")
    when_empty = _("No change is waiting. One that needs no quorum applies at once.")
    actions_on_one = ("reject",)
    list_display = ["change", "summary", "proposer", "opened_at", "ending"]
    list_display_links = ["change", "summary"]
    list_filter = [OpenFilter]
    list_select_related = ["proposed_by"]
    ordering = ["pk"]

    @admin.display(description=_("change"))
    def change(self, row: WaitingChange) -> str:
        return row.ref

    @admin.display(description=_("what it does"))
    def summary(self, row: WaitingChange) -> str:
        return as_labels(submission.summary(row))

    @admin.display(description=_("proposed by"))
    def proposer(self, row: WaitingChange) -> str:
        return name_in(row.proposed_by, row.workspace_id)

    def detail(self, request: HttpRequest, row: WaitingChange) -> HttpResponse:
        if request.method == "POST":
            self.require(request, row, Role.REVIEWER)
        actor, form = scope.actor_in(request, row.workspace), ApprovalForm(request)
        try:
            if approved := form.submit(changes.approve_change, actor, change_id=row.ref):
                return self.done(request, approved.note, row)
        except StaleView as stale:
            messages.error(request, str(stale))
            return redirect(page_url(row))
        report = changes.show_change(actor, change_id=row.ref)
        form.initial["seen"] = report.version
        may_act = report.state == "waiting" and actor.holds(Role.REVIEWER)
        has_approved = actor.uri in report.approved_by and len(report.approved_by) < report.quorum
        return self.show(
            request,
            "fragments/change.html",
            row.ref,
            change=row,
            report=report,
            form=form,
            may_approve=may_act and report.version and not has_approved,
            reject_url=may_act and page_url(row, "reject"),
        )

    def reject(self, request: HttpRequest, row: WaitingChange) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if rejected := form.attempt(lambda: changes.reject_change(actor, change_id=row.ref)):
            return self.done(request, rejected.note)
        title = _("Reject %(change)s?") % {"change": row.ref}
        intro = _("This is dropped, with its approvals so far: %s") % self.summary(row)
        return self.show_form(request, form, title, _("Reject it"), intro=intro, is_drastic=True)


@waiting(_("Edits to approve"), "admin:fragments_waitingchange_changelist", order=40)
def waiting_changes(request: HttpRequest) -> Waiting:
    mine = scope.workspace_ids(request, *READERS)
    rows = WaitingChange.objects.filter(workspace__in=mine, closed_at=None)
    return rows.count(), [
        Task(
            one.workspace_id,
            page_url(one),
            f"{one.ref}: {as_labels(submission.summary(one))}",
            _("Proposed by %s") % name_in(one.proposed_by, one.workspace_id),
        )
        for one in rows.select_related("proposed_by").order_by("pk")[:LISTED]
    ]
