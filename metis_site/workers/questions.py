"""The pages on which a worker answers a whisper, or a question to the crew."""

import re
from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.chain.recording import recording
from audit.doors import scope
from audit.doors.forms import paragraph
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict
from fragments import answering, capture
from fragments.admin.condition_editor import ConditionsField
from fragments.conditions.fields import VALUE_LIMIT
from fragments.conditions.spelling import however_accented
from fragments.conditions.vocabulary import normalise
from fragments.discovery import crew
from fragments.discovery.admin import WithConditions
from fragments.lifecycle import colleagues, whispers
from fragments.models import Question, Whisper
from fragments.models.capture import Purpose, Response
from metis_site.workers import pages
from metis_site.workers.forms import AnswerForm, ConsentForm, Readers, WorkerForm
from metis_site.workers.pages import done, show, worker_page
from review import reviews

# The page on which a worker answers a whisper.


@worker_page
def whisper(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Whisper, pk=pk, pseudonym__participant=scope.person(request))
    waiting = whispers.waiting_for(scope.person(request)).filter(pk=pk)
    if not waiting.exists():
        return _closed(request, row)
    actor = scope.actor_in(request, row.workspace)
    if "dismiss" in request.POST:
        return _decline(request, actor, row)
    if not actor.holds(Role.WORKER):
        if pages.typed_in(request.POST):
            why = gettext("That is no longer open to you, so this was not saved.")
            return pages.restore_typed_words(request, why, status=403)
        form = WorkerForm(request, bound=False)
        return show(request, "whisper_after_leaving", row.question, form=form, whisper=row)

    form = _form(request, row)
    if form.attempt(lambda: _agree(actor, row, form)):
        return done(request, gettext("Thank you. It is kept, and you can withdraw it at any time."))
    if form.is_bound and not waiting.exists():
        return _closed(request, Whisper.objects.get(pk=pk))
    return show(
        request,
        "whisper",
        row.question,
        form=form,
        asked=capture.as_pending(row),
        terms=None if row.observation else row.asked_about,
        earlier=row.about.agreed.account if row.purpose == Purpose.REWORDING else "",
        earlier_conditions=row.about.current.conditions if row.fragment else None,
        sent_back=row.purpose == Purpose.RE_ELICITATION,
        vote=reviews.vote_behind(row),
    )


def _form(request: HttpRequest, row: Whisper) -> AnswerForm:
    form = AnswerForm(request, initial={"corrected_text": row.wording})
    if row.purpose == Purpose.CAPTURE:
        del form.fields["free_text"]  # no reviewer has said anything yet
    else:
        del form.fields["attribution"]  # chosen when they first consented
        given = colleagues.in_force([row.about]).get((row.about.pk, row.wording))
        form.initial["colleagues"] = Readers.of(given)
    return form


def _agree(actor: Actor, row: Whisper, form: AnswerForm) -> answering.Answered:
    with answering.answering_to(actor, row.ref):
        kept = answering.answer_whisper(actor, whisper_id=row.ref, **form.arguments(row.wording))
        form.settle_readers(actor, str(kept.fragment_id))
    return kept


def _decline(request: HttpRequest, actor: Actor, row: Whisper) -> HttpResponse:
    try:
        answering.answer_whisper(
            actor, whisper_id=row.ref, response=Response.DISMISS, consent="declined"
        )
    except Conflict:
        return _closed(request, Whisper.objects.get(pk=row.pk))
    if row.purpose == Purpose.RE_ELICITATION:
        return done(
            request, gettext("Thank you. It will not be used, unless you agree another time.")
        )
    return done(request, gettext("Thank you. Nothing new was kept."))


def _closed(request: HttpRequest, row: Whisper) -> HttpResponse:
    kept = [row.about.agreed.account, row.remark] if row.consented and row.fragment else []
    if any(text.split() not in map(str.split, kept) for text in pages.typed_in(request.POST)):
        return pages.restore_typed_words(
            request, gettext("That question has closed, so this was not saved.")
        )
    messages.warning(
        request, gettext("That question was closed already, so nothing more was changed.")
    )
    if kept:
        messages.warning(
            request, gettext("What you agreed to then is kept. You can withdraw it below.")
        )
    return redirect("my:home")


# A worker's pages for questions to the crew: choosing which to get, and answering one.

PLACES_LISTED = 12
_PLACES = {
    "area": (_("Areas"), _("Another area")),
    "line": (_("Lines"), _("Another line")),
    "equipment_family": (_("Kinds of machine"), _("Another kind of machine")),
}


class PlacesForm(WorkerForm):
    """It lists what is ticked, and a few more. In a large plant a search chooses which."""

    def __init__(self, request: HttpRequest, offered: dict[str, list[str]], **options: Any) -> None:
        super().__init__(request, **options)
        self.is_long = any(len(values) > PLACES_LISTED for values in offered.values())
        self.sought = self.data.get("q", "")[:VALUE_LIMIT]
        pattern = re.compile(however_accented(normalise(self.sought)))
        for name, (label, another) in _PLACES.items():
            ticked = request.POST.getlist(name) if self.is_bound else self.initial[name]
            matching = islice(filter(pattern.search, offered[name]), PLACES_LISTED)
            if listed := dict.fromkeys([*ticked, *matching]):
                self.fields[name] = forms.MultipleChoiceField(
                    label=label,
                    choices=[(value, value.replace("_", " ")) for value in listed],
                    widget=forms.CheckboxSelectMultiple,
                    required=False,
                )
            self.fields[f"other_{name}"] = forms.CharField(label=another, required=False)
        self.fields["weekly_notice"] = forms.BooleanField(
            label=_("Remind me once a week to look for questions"),
            help_text=_("Everyone who ticks this gets the same notice, asked or not."),
            required=False,
        )

    def arguments(self) -> dict[str, Any]:
        given = self.cleaned_data
        return self.given("weekly_notice") | {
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
    if pages.typed_in(request.POST):
        return pages.restore_typed_words(
            request, gettext("That question has closed, so this was not saved.")
        )
    messages.warning(request, gettext("That question no longer waits for you."))
    return redirect("my:home")
