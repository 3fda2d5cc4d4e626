"""The interviewer's forms."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import VerbForm, paragraph
from audit.inputs import files
from audit.people.models import sign_in_name
from audit.people.roles import Role
from audit.refusals import InvalidInput, Refusal
from fragments import taxonomy
from fragments.admin.editor import ConditionsField
from fragments.conditions.validation import clean_conditions
from fragments.discovery.interviews import formats
from fragments.discovery.interviews.access import INTERVIEWERS
from fragments.llm import model_drafts

SPEAKERS_LISTED = 30


class StartForm(VerbForm):
    worker = forms.CharField(
        label=_("Worker"),
        help_text=_("Their sign-in name. Ask them to check that it then shows on their own page."),
    )
    topic = paragraph(_("What it is about (optional)"), rows=2, required=False)
    context = ConditionsField(label=_("Where it applies"))

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        initial = {"topic": request.GET.get("topic"), "workspace": request.GET.get("workspace")}
        super().__init__(request, initial={k: v for k, v in initial.items() if v}, **options)
        self.initial["context"] = _linked_conditions(request.GET.get("context") or "{}")
        workspaces = scope.workspaces(request, *INTERVIEWERS)
        self.choose_workspace(workspaces)
        if all(scope.holds(request, workspace.pk, Role.CAPTURE) for workspace in workspaces):
            # Only the capture role may see who the workers are.
            choices = [("", _("Choose…")), *scope.worker_choices(request)]
            self.fields["worker"] = forms.ChoiceField(label=_("Worker"), choices=choices)

    def clean_worker(self) -> str:
        return sign_in_name(self.cleaned_data["worker"])


class TranscriptForm(StartForm):
    file = forms.FileField(
        label=_("File"), required=False, help_text=_("Text, DOCX or VTT, as from Teams or Zoom.")
    )
    transcript = paragraph(_("Or paste the transcript"), rows=6, required=False)
    speaker = forms.CharField(
        label=_("Speaker"),
        required=False,
        help_text=_("The worker's name in the transcript. Leave it empty to be shown the names."),
    )
    model_may_read = forms.BooleanField(
        label=_("The worker agrees that this site's model reads it, to suggest passages"),
        required=False,
    )
    field_order = ["worker", "file", "transcript", "speaker"]

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request, files=request.FILES or None)
        if not model_drafts.is_set_up():
            del self.fields["model_may_read"]

    def clean_file(self) -> None:
        """Its text goes in the box, so that nobody has to choose the file again after a refusal."""
        if file := self.cleaned_data["file"]:
            try:
                text = formats.text_of(file.read(formats.FILE_LIMIT + 1), file.name)
            except Refusal as refusal:
                raise forms.ValidationError(str(refusal)) from None
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["transcript"] = text

    def clean_transcript(self) -> str:
        """If the form comes back, its speakers are there to choose from."""
        text: str = self.cleaned_data["transcript"]
        names = dict.fromkeys(one.speaker for one in formats.speeches(text[: formats.TEXT_LIMIT]))
        if 1 < len(names) <= SPEAKERS_LISTED:
            speaker = self.fields["speaker"]
            speaker.widget = forms.RadioSelect(choices=[(name, name) for name in names])
            speaker.help_text = ""
        return text

    def arguments(self) -> dict[str, Any]:
        names = [name for name in self.argument_names if name != "file"]
        return self.given(*names) | {"transcript": self.cleaned_data["transcript"]}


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
        help_text=_("It is added to the passage, and becomes proposed exclusions."),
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
