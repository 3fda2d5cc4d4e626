"""Contests in the console, and what a reviewer can do to a fragment outside a vote."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin, page_url
from audit.people.roles import READERS, Role
from fragments.models import Fragment
from review import contests, retirement, reviews
from review.contests import ContestForm
from review.models import Contest


class RetireForm(VerbForm):
    reason = forms.ChoiceField(
        label=_("Why"), widget=forms.RadioSelect, choices=retirement.RetirementReason.choices
    )
    note = paragraph(_("Note"), required=False, help_text=_("The worker can read it."))


class ReopenForm(VerbForm):
    reason = paragraph(_("Why look at it again?"))


_ON_A_FRAGMENT: dict[str, tuple[type[VerbForm], Callable[..., Any], Any, Any]] = {
    "contest": (
        ContestForm,
        contests.contest_fragment,
        _("Contest %(ref)s"),
        _("It goes to review, and approvals so far are void. If in use, it stays so meanwhile."),
    ),
    "reopen": (
        ReopenForm,
        reviews.open_review,
        _("Open a review of %(ref)s"),
        _("To renew, amend or hold it. If in use, it stays so meanwhile."),
    ),
    "retire": (
        RetireForm,
        retirement.retire,
        _("Retire %(ref)s"),
        _("Agents stop getting it at once. This cannot be undone."),
    ),
}


@admin.register(Contest)
class ContestAdmin(ConsoleAdmin):
    purpose = _("Objections and withdrawals, newest first. Each objection is decided in a review.")
    when_empty = _("Nobody has contested a fragment.")
    search_fields = ["rationale"]
    list_display = ["fragment", "action", "why", "standing", "raised_at"]
    list_filter = ["action"]
    list_select_related = ["fragment", "review"]

    @admin.display(description=_("reason"))
    def why(self, row: Contest) -> str:
        return Truncator(row.rationale).chars(90)

    @admin.display(description=_("state"))
    def standing(self, row: Contest) -> Any:
        if row.review is None:
            return _("On record")
        return _("Decided") if row.review.closed_at else _("In review")

    def detail(self, request: HttpRequest, row: Contest) -> HttpResponse:
        return redirect(page_url(row.review or row.fragment) + "#contests")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.act_on_fragment)
        own = [
            path(f"fragment/<int:pk>/{name}/", view, {"name": name}, name=f"{name}_fragment")
            for name in _ON_A_FRAGMENT
        ]
        return own + super().get_urls()

    def act_on_fragment(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        readable = Fragment.objects.filter(workspace__in=scope.workspace_ids(request, *READERS))
        fragment = get_object_or_404(readable, pk=pk)
        self.require(request, fragment, Role.REVIEWER)
        scope.enter(request, fragment.workspace_id)
        form_class, verb, title, intro = _ON_A_FRAGMENT[name]
        form, actor = form_class(request), scope.actor_in(request, fragment.workspace)
        if form.attempt(lambda: verb(actor, fragment_id=fragment.ref, **form.given(*form.fields))):
            said = _("It is on record.")
            if name == "retire":
                said = _("It is on record. No agent will be given it again.")
            return self.done(request, said, reviews.find_open(fragment) or fragment)
        title %= {"ref": fragment.ref}
        return self.show(
            request,
            "review/retire.html" if name == "retire" else "console/form.html",
            title,
            form=form,
            button=title,
            fragment=fragment,
            intro=intro,
            subtitle=fragment.current.heading,
            is_drastic=name == "retire",
        )
