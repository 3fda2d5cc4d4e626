"""The interviewer's pages. Each shows only the interviews that this person holds."""

import hashlib
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from audit.doors import files, scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import ConsolePage, register_page
from audit.people.models import sign_in_name
from audit.people.roles import Role
from audit.refusals import InvalidInput, Refusal
from fragments import model_help, taxonomy
from fragments.admin.condition_editor import ConditionsField
from fragments.conditions.validation import clean_conditions
from fragments.discovery import interviews
from fragments.interviewing import transcripts
from fragments.interviewing.access import INTERVIEWERS, InterviewRecord, led_by
from fragments.interviewing.steps import step_page
from fragments.models import Interview

LABELS_LISTED = 200
_PARTS = {
    "speaker": _("The worker"),
    "other": _("Someone else: drop it"),
    "just_words": _("Just words: the speaker before goes on"),
}


class StartForm(VerbForm):
    worker = forms.CharField(
        label=_("Worker"),
        help_text=_("Their sign-in name. Ask them to check that it then shows on their own page."),
    )
    topic = paragraph(_("What it is about (optional)"), rows=2, required=False)
    context = ConditionsField(label=_("Where it applies"))

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(request, initial={"topic": request.GET.get("topic")}, **options)
        self.initial["context"] = _linked_conditions(request.GET.get("context") or "{}")
        self.keep_workspace()
        if scope.holds(request, self.workspace_id, Role.CAPTURE):
            # Only the capture role may see who the workers are.
            choices = [("", _("Choose…")), *scope.worker_choices(request)]
            self.fields["worker"] = forms.ChoiceField(label=_("Worker"), choices=choices)

    def clean_worker(self) -> str:
        return sign_in_name(self.cleaned_data["worker"])


class TranscriptForm(StartForm):
    file = forms.FileField(
        label=_("File"), required=False, help_text=_("As Teams, Zoom, WhisperX or Word saves it.")
    )
    transcript = paragraph(_("Or paste the transcript"), rows=6, required=False)
    model_may_read = forms.BooleanField(
        label=_("The worker agrees that this site's model reads it, to suggest passages"),
        required=False,
    )
    field_order = ["worker", "file", "transcript"]

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request, files=request.FILES or None)
        if not model_help.is_set_up():
            del self.fields["model_may_read"]
        self.labels: dict[str, str] = {}  # by the name of its field

    def clean_file(self) -> None:
        """Its text goes in the box, so that nobody has to choose the file again after a refusal."""
        if file := self.cleaned_data["file"]:
            try:
                text = transcripts.text_of(file.read(transcripts.FILE_LIMIT + 1), file.name)
            except Refusal as refusal:
                raise forms.ValidationError(str(refusal)) from None
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["transcript"] = text

    def clean(self) -> dict[str, Any]:
        """Nothing is kept until the interviewer has seen each label, and said whose it is."""
        try:
            found = transcripts.read(self.cleaned_data["transcript"][: transcripts.TEXT_LIMIT])
        except (KeyError, Refusal):
            return self.cleaned_data  # the field or the verb gives the cause
        usual = dict.fromkeys(found.stray_labels, "just_words")
        if usual:
            usual[transcripts.UNKNOWN] = "speaker"
        labels = found.labels[:LABELS_LISTED]
        if [one.label for one in labels] in ([], [transcripts.UNKNOWN]):
            return self.cleaned_data
        self.data, is_new = self.data.copy(), False  # type: ignore[attr-defined]
        for one in labels:
            # The name comes from the label, so that no answer is carried over to another file's.
            name = f"label_{hashlib.sha256(one.label.encode()).hexdigest()[:12]}"
            self.labels[name] = one.label
            self.fields[name] = forms.ChoiceField(
                label=f"{one.label} ({one.count})", choices=_PARTS, widget=forms.RadioSelect
            )
            self.fields[name].help_text = format_html("“{}”", one.first_words)
            if self.data.get(name) not in _PARTS:
                self.data[name], is_new = usual.get(one.label, "other"), True
        if is_new or not self._labels_of("speaker"):
            raise forms.ValidationError(_("Say below which labels are the worker."))
        return self.cleaned_data

    def arguments(self) -> dict[str, Any]:
        names = [name for name in self.argument_names if name not in ("file", *self.labels)]
        parts = {part: self._labels_of(part) for part in ("speaker", "just_words")}
        return self.given(*names) | parts | {"transcript": self.cleaned_data["transcript"]}

    def _labels_of(self, part: str) -> list[str]:
        return [label for name, label in self.labels.items() if self.data[name] == part]


class PassageForm(VerbForm):
    words = paragraph(
        _("The passage"),
        rows=8,
        help_text=_("Cut it down to the know-how, and take out any names. Keep to their words."),
    )
    when_not = paragraph(
        _("When not to do it, if they said (optional)"),
        rows=2,
        required=False,
        help_text=_("It is added to the passage, for reviewers to read."),
    )
    category = forms.ChoiceField(
        label=_("Category"),
        choices=[("", _("Leave it to the worker")), *taxonomy.described_choices()],
        required=False,
    )


def _linked_conditions(text: str) -> dict[str, Any]:
    try:
        return clean_conditions(files.parse_json(text, "The link's context"))
    except ValueError as error:
        raise InvalidInput(f"The link's context {error}") from None


TURNS_SHOWN = 50


class InterviewerPage(ConsolePage):
    seen_by = INTERVIEWERS

    def post(self, request: HttpRequest, **path: Any) -> HttpResponse:
        response: HttpResponse = self.get(request, **path)  # type: ignore[attr-defined]
        return response

    def interview(self, pk: int) -> Interview:
        row = get_object_or_404(led_by(scope.person(self.request)), pk=pk)
        scope.enter(self.request, row.workspace_id)
        return row

    def open(self, form: StartForm, begun: InterviewRecord) -> HttpResponse:
        row = Interview.with_ref(form.cleaned_data["workspace"].pk, begun.interview_id).get()
        if row.interviewer is None:  # they named themselves
            return redirect("my:interview", row.pk)
        return redirect("admin:interview", row.pk)


@register_page
class StartPage(InterviewerPage):
    name, route, title = "start_interview", "fragments/interviews/", _("Interviews")

    def get(self, request: HttpRequest) -> HttpResponse:
        form = StartForm(request)
        if begun := form.submit(interviews.start):
            return self.open(form, begun)
        held = led_by(scope.person(request)).filter(workspace=scope.here(request)).defer("turns")
        return self.show("interviews/start.html", form=form, interviews=held.order_by("-pk"))


@register_page
class TranscriptPage(InterviewerPage):
    name, route = "bring_transcript", "fragments/interviews/transcript/"
    title = _("Bring in a transcript")

    def get(self, request: HttpRequest) -> HttpResponse:
        form = TranscriptForm(request)
        if begun := form.attempt(lambda: interviews.bring_in(form.actor, **form.arguments())):
            return self.open(form, begun)
        return self.show("interviews/bring_in.html", form=form)


@register_page
class InterviewPage(InterviewerPage):
    name, route = "interview", "fragments/interviews/<int:pk>/"

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        row = self.interview(pk)
        heading = {"title": _("Interview with %s") % row.worker.removeprefix("human:")}
        if row.is_transcript:
            return self._turns(row, **heading)
        step = step_page(request, row, leave_to="admin:start_interview")
        if isinstance(step, HttpResponse):
            return step
        return self.show("interviews/guided.html", **heading, **step)

    def _turns(self, row: Interview, **heading: Any) -> HttpResponse:
        actor = scope.actor_in(self.request, row.workspace)
        turns = interviews.list_turns(actor, interview_id=row.ref)
        suggested = [turn for turn in turns if turn.suggested]
        only_suggested = "suggested" in self.request.GET
        pages = Paginator(suggested if only_suggested else turns, TURNS_SHOWN)
        return self.show(
            "interviews/transcript.html",
            interview=row,
            page=pages.get_page(self.request.GET.get("page")),
            only_suggested=only_suggested,
            counts={"turns": len(turns), "suggested": len(suggested)},
            **heading,
        )


@register_page
class PassagePage(InterviewerPage):
    name, route = "mark_passage", "fragments/interviews/<int:pk>/mark/"

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        row = self.interview(pk)
        actor = scope.actor_in(request, row.workspace)
        turns = {str(one.turn): one for one in interviews.list_turns(actor, interview_id=row.ref)}
        if (turn := turns.get(request.GET.get("turn", "1"))) is None:
            raise Http404
        form = PassageForm(request, initial={"words": turn.said, "category": turn.suggested})
        listing = request.GET.copy()
        listing.pop("turn", None)
        back = f"{reverse('admin:interview', args=[pk])}?{listing.urlencode()}#turn-{turn.turn}"
        if form.submit(interviews.mark_passage, actor, interview_id=row.ref, turn=turn.turn):
            messages.success(request, _("It has gone to the worker, to confirm or correct."))
            return redirect(back)
        near = [turns[str(n)] for n in range(turn.turn - 1, turn.turn + 3) if str(n) in turns]
        title = _("Mark a passage")
        return self.show(
            "interviews/passage.html", title=title, form=form, turn=turn, near=near, back=back
        )


@register_page
class DiscardPage(InterviewerPage):
    name, route = "discard_interview", "fragments/interviews/<int:pk>/erase/"

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        row, form = self.interview(pk), VerbForm(request)
        actor = scope.actor_in(request, row.workspace)
        if erased := form.attempt(lambda: interviews.discard(actor, interview_id=row.ref)):
            messages.success(request, erased.note)
            return redirect("admin:start_interview")
        return self.show(
            "interviews/discard.html",
            title=_("Erase this interview?"),
            form=form,
            frame="console/page.html",
            back=reverse("admin:interview", args=[pk]),
        )
