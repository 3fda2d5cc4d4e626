"""The steps of a guided interview, which the interviewer's page and the worker's page share."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.validators import MaxLengthValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.arguments import ACCOUNT_LIMIT, NOTE_LIMIT
from audit.doors.forms import VerbForm, paragraph
from fragments import taxonomy
from fragments.discovery import interviews
from fragments.interviewing import script
from fragments.interviewing.access import described
from fragments.models import Interview


class StepForm(VerbForm):
    def __init__(self, request: HttpRequest, question: script.Question, answers: dict) -> None:
        super().__init__(request, initial={"words": answers.get(question.name)})
        asked: dict[str, Any] = {"help_text": question.hint, "required": question.is_required}
        if question is script.KIND:
            self.fields["words"] = forms.ChoiceField(
                label=question.text, widget=forms.RadioSelect, choices=_kinds(answers), **asked
            )
        else:
            self.fields["words"] = paragraph(question.text, rows=6, **asked)
            self.fields["words"].validators.append(MaxLengthValidator(NOTE_LIMIT))


def step_page(request: HttpRequest, row: Interview, leave_to: str) -> HttpResponse | dict[str, Any]:
    """Where to go next, or else what interviews/steps.html needs."""
    asked = {question.name: question for question in script.questions(row.answers)}
    question = asked.get(request.GET.get("question", ""))
    # If the other person has just finished it, what was typed here is still shown, and refused.
    if question and (request.method == "POST" or not row.finished_at):
        return _ask(request, row, question, leave_to)
    # The question is in the address, so that an old tab cannot answer another one.
    actor = scope.actor_in(request, row.workspace)
    shown = described(row, actor)
    if resume_at := shown.next_question:
        return redirect(f"{request.path}?question={resume_at}")
    form = VerbForm(request, bound="finish" in request.POST)
    finished = form.attempt(lambda: interviews.finish(actor, interview_id=row.ref))
    if finished:
        return redirect(request.path)
    answers = [(asked[s.name], _in_words(asked[s.name], s.answer or "")) for s in shown.steps]
    return {"interview": row, "form": form, "answers": answers, "warning": _length_warning(row)}


def _ask(
    request: HttpRequest, row: Interview, question: script.Question, leave_to: str
) -> HttpResponse | dict[str, Any]:
    form, actor = StepForm(request, question, row.answers), scope.actor_in(request, row.workspace)
    is_stopping = "stop" in request.POST
    if is_stopping and not request.POST.get("words", "").strip():
        return _stop(request, leave_to)  # which is not to skip the question
    saved = form.submit(interviews.answer, actor, interview_id=row.ref, question=question.name)
    if saved:
        return _stop(request, leave_to) if is_stopping else redirect(request.path)
    asked = script.questions(row.answers)
    place = asked.index(question)
    return {
        "interview": row,
        "form": form,
        "question": question,
        "previous": asked[place - 1] if place else None,
        "place": place + 1,
        "length": script.LENGTH,
        "warning": _length_warning(row),
    }


def _length_warning(row: Interview) -> str:
    """Each answer may fit by itself, and their draft still be too long to share."""
    length = len(script.account_of(row.answers))
    if length < ACCOUNT_LIMIT * 3 / 4:
        return ""
    said = _(
        "Together, the answers have %(length)d characters, and at most %(limit)d can be shared. "
        "Keep the rest short, or go back and shorten one."
    )
    return said % {"length": length, "limit": ACCOUNT_LIMIT}


def _stop(request: HttpRequest, leave_to: str) -> HttpResponse:
    messages.success(request, _("Saved. You can carry on where you stopped."))
    return redirect(leave_to)


def _kinds(answers: dict[str, str]) -> list[Any]:
    """Those that the words so far hint at come first. None is ticked, since they are only hints."""
    so_far = (answers.get(one.name, "") for one in (script.INCIDENT, script.NOTICED, script.ACTION))
    likely, plain = taxonomy.likely_categories(". ".join(so_far)), dict(taxonomy.plain_choices())
    return [(kind, plain[kind]) for kind in dict.fromkeys([*map(str, likely), *plain])]


def _in_words(question: script.Question, answer: str) -> Any:
    return dict(taxonomy.plain_choices()).get(answer, "") if question is script.KIND else answer
