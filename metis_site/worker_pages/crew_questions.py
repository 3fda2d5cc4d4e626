"""A worker's pages for questions to the crew: choosing which to get, and answering one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.chain.recording import recording
from audit.console import scope
from audit.console.forms import paragraph
from audit.people.actors import Actor
from audit.people.roles import Role
from fragments.admin.editor import ConditionsField
from fragments.admin.questions import WithConditions
from fragments.discovery import crew
from fragments.models import Question
from metis_site.worker_pages import unsent
from metis_site.worker_pages.forms import ConsentForm, WorkerForm
from metis_site.worker_pages.pages import done, show, worker_page

_PLACES = {
    "area": (_("Areas"), _("Another area")),
    "line": (_("Lines"), _("Another line")),
    "equipment_family": (_("Kinds of machine"), _("Another kind of machine")),
}


class PlacesForm(WorkerForm):
    def __init__(self, request: HttpRequest, offered: dict[str, list[str]], **options: Any) -> None:
        super().__init__(request, **options)
        for name, (label, another) in _PLACES.items():
            if offered[name]:
                self.fields[name] = forms.MultipleChoiceField(
                    label=label,
                    choices=[(value, value.replace("_", " ")) for value in offered[name]],
                    widget=forms.CheckboxSelectMultiple,
                    required=False,
                )
            self.fields[f"other_{name}"] = forms.CharField(label=another, required=False)

    def arguments(self) -> dict[str, list[str]]:
        given = self.cleaned_data
        return {
            name: [*given.get(name, ()), *filter(None, [given[f"other_{name}"].strip("- ")])]
            for name in _PLACES
        }


class ReplyForm(WithConditions, ConsentForm):
    account = paragraph(_("What do you do, and what tells you to?"), rows=5)
    context = ConditionsField(label=_("Where it applies"))


@worker_page
def places(request: HttpRequest) -> HttpResponse:
    if not (mine := scope.workspaces(request, Role.WORKER)):
        raise PermissionDenied
    workspace = get_object_or_404(mine, pk=request.GET.get("workspace", mine[0].pk))
    actor = scope.actor_in(request, workspace)
    form = PlacesForm(request, crew.places_to_offer(actor), initial=dict(crew.show_places(actor)))
    if form.attempt(lambda: crew.choose_places(actor, **form.arguments())):
        return done(request, gettext("Saved. Questions about what you chose will appear here."))
    shown = {
        "title": gettext("What can we ask you about?"),
        "workspace": workspace,
        "workspaces": mine,
    }
    return render(request, "my/places.html", {"form": form, **shown})


@worker_page
def answer(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Question, pk=pk, workspace__in=scope.workspace_ids(request, Role.WORKER))
    question = crew.waiting_for(scope.person(request)).filter(pk=pk).first()
    if question is None:
        return _too_late(request)
    actor = scope.actor_in(request, question.workspace)
    if "pass" in request.POST:
        crew.pass_question(actor, question_id=question.ref)
        return done(request, gettext("It is off your list. Nobody is told."))
    form = ReplyForm(request, initial={"context": question.conditions})
    if form.attempt(lambda: _share(actor, question, form)):
        return done(request, gettext("Thank you. It is kept, and you can withdraw it at any time."))
    return show(
        request, "question", gettext("A question to the crew"), question=question, form=form
    )


def _share(actor: Actor, question: Question, form: ReplyForm) -> crew.Replied:
    given = form.given("account", "attribution", "context")
    with recording(actor):
        kept = crew.answer_question(actor, question_id=question.ref, consent="granted", **given)
        form.settle_readers(actor, str(kept.fragment_id))
    return kept


def _too_late(request: HttpRequest) -> HttpResponse:
    """A question can close while someone types, and their words must not be lost with it."""
    if unsent.typed_in(request.POST):
        return unsent.hand_back(
            request, gettext("That question has closed, so this was not saved.")
        )
    messages.warning(request, gettext("That question no longer waits for you."))
    return redirect("my:home")
