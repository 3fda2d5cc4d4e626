"""The form that both the console and the worker's pages use to contest a fragment."""

from django import forms
from django.utils.translation import gettext_lazy as _

from audit.console.forms import VerbForm, paragraph
from review.models import ContestAction


class ContestForm(VerbForm):
    action = forms.ChoiceField(
        label=_("What is the matter?"),
        widget=forms.RadioSelect,
        choices=[
            (ContestAction.CHALLENGE, _("I doubt that it is right")),
            (ContestAction.CORRECT, _("It needs correcting")),
            (ContestAction.SUPERSEDE, _("There is a better way now")),
            (ContestAction.RE_ELICIT, _("Its contributor should be asked again")),
        ],
    )
    rationale = paragraph(_("Your reason"))
    proposed_correction = paragraph(_("What it should say instead, if you know"), required=False)
