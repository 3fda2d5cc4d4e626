"""Console pages for patterns from logs, and for questions to the crew."""

import json
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin
from audit.people.roles import READERS
from fragments import wording
from fragments.admin.condition_editor import ConditionsField
from fragments.conditions.validation import clean_conditions
from fragments.discovery import patterns, questions
from fragments.models import Pattern, Question


@admin.register(Pattern)
class PatternAdmin(ConsoleAdmin):
    seen_by = patterns.SEEN_BY
    actions_on_one = ("erase",)
    purpose = _(
        "What logs show people doing, and when. None says who does it, or that it is right."
    )
    when_empty = _("No pattern has been found yet. Use “Find patterns in a log”.")
    search_fields = ["action", "conditions"]
    list_display = ["ref", "sentence", "found_at"]
    list_display_links = ["ref", "sentence"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).exclude(action="")

    @admin.display(description=_("pattern"))
    def sentence(self, row: Pattern) -> str:
        return wording.sentence(row)

    def detail(self, request: HttpRequest, row: Pattern) -> HttpResponse:
        return self.show(
            request,
            "discovery/pattern.html",
            _("Pattern %s") % row.ref,
            pattern=row,
            questions=row.questions.order_by("-number"),
            may_act=scope.holds(request, row.workspace_id, *patterns.ASKERS),
        )

    def erase(self, request: HttpRequest, row: Pattern) -> HttpResponse:
        self.require(request, row, *patterns.ASKERS)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        if form.attempt(lambda: patterns.erase_pattern(actor, pattern_id=row.ref)):
            return self.done(request, _("%s is erased.") % row.ref)
        intro = _(
            "%s Its conditions and chart go for good. Questions about it are closed, and their "
            "words are erased too. Their answers stay."
        )
        return self.show_form(
            request,
            form,
            _("Erase %s?") % row.ref,
            _("Erase it"),
            intro=intro % wording.sentence(row),
            is_drastic=True,
        )


class WithConditions(VerbForm):
    """For a form with a `ConditionsField` called `context`."""

    def clean_context(self) -> Any:
        editor: Any = self.fields["context"]
        if editor.has_unseen_reading(self.data, "context"):
            raise forms.ValidationError(_("Check how these rows will be read, and send it again."))
        return self.cleaned_data["context"]


class QuestionForm(WithConditions):
    pattern_id = forms.CharField(widget=forms.HiddenInput, required=False)
    topic_id = forms.CharField(widget=forms.HiddenInput, required=False)
    text = paragraph(
        _("The question"), help_text=_("Ask what people do and what tells them to. Name nobody.")
    )
    context = ConditionsField(
        label=_("Where it applies"),
        help_text=_(
            "It goes to workers who chose this area, line or kind of machine, or with none of "
            "those, to all who chose anything. Answers start with these conditions."
        ),
    )
    enough = forms.IntegerField(label=_("Answers that close it"), initial=questions.ENOUGH)
    days = forms.IntegerField(label=_("Days until it lapses"), initial=questions.DAYS)


@admin.register(Question)
class QuestionAdmin(ConsoleAdmin):
    seen_by, added_by = patterns.SEEN_BY, patterns.ASKERS
    actions_on_one = ("close",)
    purpose = _("Nobody can see who was asked, or who did not answer.")
    when_empty = _("No question has been asked yet. “Where to ask” suggests some.")
    search_fields = ["text", "conditions"]
    list_display = ["ref", "text", "standing", "progress", "asked_at"]
    list_display_links = ["ref"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return questions.counted(super().get_queryset(request)).select_related("workspace")

    @admin.display(description=_("standing"))
    def standing(self, row: Question) -> Any:
        return row.state_at(timezone.now()).label

    @admin.display(description=_("answers"))
    def progress(self, row: Any) -> Any:
        return _("%(answer_count)s of %(enough)s") % vars(row)

    def add(self, request: HttpRequest) -> HttpResponse:
        drafted: dict[str, Any] = request.GET.dict()
        with suppress(ValueError, RecursionError):
            drafted["context"] = clean_conditions(json.loads(drafted.pop("context", "{}")))
        form = QuestionForm(request, initial=drafted)
        form.keep_workspace()
        if asked := form.submit(questions.ask_question):
            row = Question.with_ref(form.cleaned_data["workspace"].pk, asked.question_id).get()
            return self.done(request, _("%s is open.") % row.ref, row)
        intro = _("It counts against each worker's budget. You will not see who was asked.")
        return self.show_form(request, form, _("Ask the crew"), _("Ask"), intro=intro)

    def detail(self, request: HttpRequest, row: Question) -> HttpResponse:
        actor = scope.actor_in(request, row.workspace)
        may_read = scope.holds(request, row.workspace_id, *READERS)
        return self.show(
            request,
            "discovery/question.html",
            _("Question %s") % row.ref,
            question=row,
            report=questions.show_question(actor, question_id=row.ref),
            answers=[
                (fragment, fragment.reviews.filter(closed_at=None).first() or fragment)
                for fragment in (questions.answers_to(row) if may_read else ())
            ],
            may_read=may_read,
            may_act=scope.holds(request, row.workspace_id, *self.added_by),
        )

    def close(self, request: HttpRequest, row: Question) -> HttpResponse:
        self.require(request, row, *self.added_by)
        form, actor = VerbForm(request), scope.actor_in(request, row.workspace)
        form.fields["erase"] = forms.BooleanField(label=_("Erase its words too"), required=False)
        if form.submit(questions.close_question, actor, question_id=row.ref):
            return self.done(request, _("%s is closed.") % row.ref, row)
        intro = _("Workers will no longer see it. The answers so far stay with the reviewers.")
        return self.show_form(request, form, _("Close %s?") % row.ref, _("Close it"), intro=intro)
