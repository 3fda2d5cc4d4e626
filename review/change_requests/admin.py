"""Change requests in the console. A request's page is what the procedure's owner is sent."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import (
    ConsoleAdmin,
    ConsolePage,
    OpenFilter,
    page_url,
    register_page,
)
from audit.doors.panels import panel
from audit.people.roles import Role
from fragments import evidence
from fragments.models import Fragment
from review import retirement, reviews
from review.change_requests import raising
from review.change_requests.models import ChangeRequest, Standing
from review.models import STANDING, Review


class RequestForm(VerbForm):
    procedure = forms.ChoiceField(label=_("Procedure"))
    proposal = paragraph(_("What should change in it?"), rows=5, help_text=_("Name no worker."))
    owner = forms.CharField(
        label=_("The document's owner"), required=False, help_text=_("A person or a department.")
    )

    def __init__(self, request: HttpRequest, fragment: Fragment) -> None:
        super().__init__(request)
        sources = evidence.procedures_in(fragment.workspace_id).order_by("source")
        linked = list(sources.filter(links__fragment=fragment).values_list("source", flat=True))
        others = sources.exclude(source__in=linked).values_list("source", flat=True)
        groups = {_("Linked to this fragment"): linked, _("Other procedures"): others}
        field: Any = self.fields["procedure"]
        field.initial = linked[0] if len(linked) == 1 else ""
        field.choices = [
            ("", _("Choose one") if linked or others else _("No procedure is loaded yet")),
            *((name, [(one, one) for one in some]) for name, some in groups.items() if some),
        ]


class CloseForm(VerbForm):
    reason = paragraph(_("Why is it closed?"))


class AbsorbForm(VerbForm):
    note = paragraph(_("Note"), required=False, help_text=_("Such as the step that now says it."))


@register_page
class RaisePage(ConsolePage):
    name, route = "request_change", "review/changerequest/raise/<int:pk>/"
    seen_by = (Role.REVIEWER,)

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        mine = Fragment.objects.filter(workspace__in=scope.workspace_ids(request, *self.seen_by))
        fragment = get_object_or_404(mine, pk=pk)
        scope.enter(request, fragment.workspace_id)
        form, actor = RequestForm(request, fragment), scope.actor_in(request, fragment.workspace)
        if raised := form.submit(raising.raise_request, actor, fragment_id=fragment.ref):
            row = ChangeRequest.with_ref(fragment.workspace_id, raised.request_id).get()
            said = _("%(ref)s is raised. Print this page, or save it as a PDF, for the owner.")
            messages.success(request, said % {"ref": row.ref})
            return redirect(page_url(row))
        return self.show(
            "console/form.html",
            title=_("Ask for %(ref)s to be written into a procedure") % {"ref": fragment.ref},
            subtitle=fragment.current.heading,
            intro=_("The request carries the approved words and their evidence. It stays in use."),
            form=form,
            button=_("Raise the request"),
        )

    post = get


@admin.register(ChangeRequest)
class ChangeRequestAdmin(ConsoleAdmin):
    purpose = _("Know-how that reviewers have asked to be written into a procedure.")
    when_empty = _("None is waiting. Raise one from the page of a fragment that keeps helping.")
    actions_on_one = ("close", "absorb")
    list_display = ["ref", "procedure", "fragment", "owner", "standing", "raised_at"]
    list_display_links = ["ref", "procedure"]
    list_filter = [OpenFilter]
    list_select_related = ["fragment"]
    search_fields = ["procedure", "owner"]

    def detail(self, request: HttpRequest, row: ChangeRequest) -> HttpResponse:
        is_reviewer = scope.holds(request, row.workspace_id, Role.REVIEWER)
        return self.show(
            request,
            "change_requests/request.html",
            _("%(ref)s: a request to change %(name)s") % {"ref": row.ref, "name": row.procedure},
            row=row,
            shown=raising.RequestedChange.of(row),
            approvals=row.wording.votes.filter(STANDING).order_by("pk"),
            review=reviews.find_open(row.fragment),
            may_close=is_reviewer and not row.closed_at,
            may_absorb=is_reviewer and row.standing == Standing.REVISED,
        )

    def close(self, request: HttpRequest, row: ChangeRequest) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        form, actor = CloseForm(request), scope.actor_in(request, row.workspace)
        if form.submit(raising.close_request, actor, request_id=row.ref):
            return self.done(request, _("%(ref)s is closed.") % {"ref": row.ref}, row)
        title, intro = _("Close %(ref)s") % {"ref": row.ref}, _("The fragment stays as it is.")
        return self.show_form(request, form, title, _("Close it"), intro=intro)

    def absorb(self, request: HttpRequest, row: ChangeRequest) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        form, actor = AbsorbForm(request), scope.actor_in(request, row.workspace)
        names = {"ref": row.fragment.ref, "name": row.procedure}
        if form.submit(
            retirement.retire,
            actor,
            fragment_id=row.fragment.ref,
            reason=retirement.RetirementReason.ABSORBED,
            request_id=row.ref,
        ):
            return self.done(request, _("%(ref)s is retired, as part of %(name)s.") % names, row)
        intro = _(
            "Do this only if %(name)s now says all that the fragment does, with its limits. Agents "
            "stop getting the fragment at once, and its contributor is told. This cannot be undone."
        )
        title = _("Retire %(ref)s as absorbed") % names
        return self.show(
            request,
            "review/retire.html",
            title,
            form=form,
            button=title,
            fragment=row.fragment,
            intro=intro % names,
            is_drastic=True,
        )


@panel("fragment.side", "change_requests/fragment_panel.html", order=30)
def change_requests_of(fragment: Fragment, may_act: bool = False) -> dict[str, Any]:
    return {
        "fragment": fragment,
        "requests": fragment.change_requests.order_by("-number"),
        "may_raise": may_act and fragment.in_use,
    }


@panel("review.main", "change_requests/offer_panel.html", order=10)
def absorption_offer(review: Review, may_act: bool = False) -> dict[str, Any]:
    answered = [] if review.closed_at else raising.answered(review.fragment)
    return {"requests": answered, "may_act": may_act}
