"""Console pages for the subjects of access tokens."""

from functools import partial

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import VerbForm
from audit.console.pages import ConsoleAdmin
from audit.models import TokenSubject
from audit.people import subjects
from audit.people.roles import MEMBER_READERS, Role


class SubjectForm(VerbForm):
    subject = forms.CharField(
        label=_("Subject"), help_text=_("The sub claim of the tokens, as the provider writes it.")
    )
    uri = forms.CharField(label=_("Member"), help_text=_("Such as agent:line-3."))


@admin.register(TokenSubject)
class TokenSubjectAdmin(ConsoleAdmin):
    seen_by, added_by = MEMBER_READERS, (Role.ADMIN,)
    purpose = _("Which member each access token from the sign-on provider acts as.")
    when_empty = _("No subject is mapped, so only API keys are accepted.")
    list_display = ["subject", "member", "standing", "created_at", "workspace"]
    list_select_related = ["participant", "workspace"]
    search_fields = ["subject", "participant__uri"]

    @admin.display(description=_("member"), ordering="participant__uri")
    def member(self, row: TokenSubject) -> str:
        return row.participant.uri

    @admin.display(description=_("state"))
    def standing(self, row: TokenSubject) -> str:
        return subjects.described(row).state

    def add(self, request: HttpRequest) -> HttpResponse:
        form = SubjectForm(request)
        form.choose_workspace(scope.workspaces(request, Role.ADMIN))
        if mapped := form.attempt(
            lambda: subjects.map_subject(
                scope.actor_in(request, form.cleaned_data["workspace"]),
                **form.given("subject", "uri"),
            )
        ):
            return self.done(request, _("Its tokens now act as %(uri)s.") % {"uri": mapped.uri})
        return self.show_form(request, form, _("Map a subject to a member"), _("Map it"))

    def detail(self, request: HttpRequest, row: TokenSubject) -> HttpResponse:
        actor, form = scope.actor_in(request, row.workspace), VerbForm(request)
        may_end = not row.ended_at and scope.holds(request, row.workspace_id, Role.ADMIN)
        unmap = partial(subjects.unmap_subject, actor, subject=row.subject)
        if may_end and form.attempt(unmap) is not None:
            return self.done(request, _("Its tokens no longer work in this workspace."))
        shown = {"row": row, "state": self.standing(row), "form": form, "may_end": may_end}
        return self.show(
            request, "audit/subject.html", row.subject, subtitle=row.workspace, **shown
        )
