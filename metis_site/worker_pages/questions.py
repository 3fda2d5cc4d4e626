"""The page on which a worker answers a whisper."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from audit.console import scope
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict
from fragments import answering, capture
from fragments.lifecycle import colleagues, whispers
from fragments.models import Whisper
from fragments.models.capture import Purpose, Response
from metis_site.worker_pages import unsent
from metis_site.worker_pages.forms import AnswerForm, Readers, WorkerForm
from metis_site.worker_pages.pages import done, show, worker_page
from review import reviews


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
        if unsent.typed_in(request.POST):
            why = _("That is no longer open to you, so this was not saved.")
            return unsent.hand_back(request, why, status=403)
        form = WorkerForm(request, bound=False)
        return show(request, "whisper_after_leaving", row.question, form=form, whisper=row)

    form = _form(request, row)
    if form.attempt(lambda: _agree(actor, row, form)):
        return done(request, _("Thank you. It is kept, and you can withdraw it at any time."))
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
        sent_back=reviews.sent_back(row),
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
        return done(request, _("Thank you. It will not be used, unless you agree another time."))
    return done(request, _("Thank you. Nothing new was kept."))


def _closed(request: HttpRequest, row: Whisper) -> HttpResponse:
    kept = [row.about.agreed.account, row.remark] if row.consented and row.fragment else []
    if any(text.split() not in map(str.split, kept) for text in unsent.typed_in(request.POST)):
        return unsent.hand_back(request, _("That question has closed, so this was not saved."))
    messages.warning(request, _("That question was closed already, so nothing more was changed."))
    if kept:
        messages.warning(request, _("What you agreed to then is kept. You can withdraw it below."))
    return redirect("my:home")
