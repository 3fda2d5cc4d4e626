"""The worker's forms, in plain words."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from audit.console.forms import VerbForm, paragraph
from fragments.conditions import fields
from fragments.conditions.values import normalise
from fragments.models.fragment import Attribution
from fragments.taxonomy import plain_choices


class ConsentForm(VerbForm):
    attribution = forms.ChoiceField(
        label=_("How should reviewers see you?"),
        widget=forms.RadioSelect,
        choices=Attribution.choices,
        initial=Attribution.ROLE,
    )
    consent = forms.BooleanField(
        label=_("I agree that these words are kept and used in this way"),
        error_messages={"required": _("Tick this to agree. Nothing is kept without it.")},
    )


class AnswerForm(ConsentForm):
    corrected_text = paragraph(
        _("The words"), rows=5, help_text=_("Change anything that is not how you would say it.")
    )

    def arguments(self, asked_about: str) -> dict[str, Any]:
        words = self.cleaned_data["corrected_text"]
        unchanged = words.split() == asked_about.split()
        return {
            "response": "confirm" if unchanged else "correct",
            "corrected_text": None if unchanged else words,
            "consent": "granted",
            "attribution": self.cleaned_data.get("attribution"),
        }


class OfferForm(ConsentForm):
    account = paragraph(_("What do you do, and what tells you to?"), rows=5)
    work_as_imagined = paragraph(
        _("What does the procedure say? (optional)"), rows=2, required=False
    )
    category = forms.ChoiceField(
        label=_("Which is it most like? (optional)"),
        choices=[("", _("Not sure")), *plain_choices()],
        required=False,
    )
    equipment_family = forms.CharField(label=_("Kind of machine"), required=False)
    line = forms.CharField(label=_("Line"), required=False)
    product_family = forms.CharField(label=_("Product"), required=False)
    operating_mode = forms.CharField(label=_("When, such as start-up"), required=False)

    @property
    def where(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name in fields.NAMED]

    def arguments(self) -> dict[str, Any]:
        # People type a dash in a box that does not apply.
        filled = (field.name for field in self.where if normalise(self.cleaned_data[field.name]))
        context = self.given(*filled)
        chosen = ["category"] if self.cleaned_data.get("category") else []
        words = self.given("account", "work_as_imagined", "attribution", *chosen)
        return {**words, "context": context}
