"""Forms for members, keys and policy."""

from typing import Any
from uuid import uuid4

from django import forms
from django.utils.translation import gettext_lazy as _

from audit.console.forms import VerbForm
from audit.models import ApiKey
from audit.people.keys import KeyMadeAlready
from audit.people.roles import Role
from audit.refusals import Refusal

_ROLES = {
    Role.WORKER: _("Worker: shares their own know-how"),
    Role.REVIEWER: _("Reviewer: votes in the Mission Group"),
    Role.ESCALATION: _("Quality lead: decides escalations"),
    Role.AUDITOR: _("Auditor: reads everything, changes nothing"),
    Role.ADMIN: _("Admin: manages members, keys and policy"),
    Role.AGENT: _("Agent: asks the gate"),
    Role.CAPTURE: _("Capture: records observations of workers"),
    Role.RELAY: _("Relay: passes on a worker's own answer"),
    Role.RECORDS: _("Records: a service that sends assets, terms, procedures, facts and cases"),
}


class MemberForm(VerbForm):
    uri = forms.CharField(
        label=_("Sign-in name"), help_text=_("human:NAME, agent:NAME or service:NAME")
    )
    display_name = forms.CharField(label=_("Name"), required=False)
    email = forms.EmailField(
        label=_("Email"),
        required=False,
        help_text=_(
            "A new person sets their password with the link on the sign-in page. For a worker "
            "with no address, leave this empty and print an invitation."
        ),
    )
    roles = forms.MultipleChoiceField(
        label=_("Roles"), choices=_ROLES, widget=forms.CheckboxSelectMultiple, required=False
    )
    reason = forms.CharField(label=_("Reason for the change"), required=False)


class KeyForm(VerbForm):
    uri = forms.CharField(
        label=_("Holder"), help_text=_("Yourself or, if you are an admin, an agent or a service.")
    )
    label = forms.CharField(label=_("What it is for"), required=False)
    days = forms.IntegerField(
        label=_("Days until it expires"), required=False, help_text=_("Leave it empty for never.")
    )
    # A reload of the page that shows the key posts this again, and so makes no second key.
    form_id = forms.CharField(widget=forms.HiddenInput, initial=lambda: uuid4().hex, required=False)

    made_already: ApiKey | None = None

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, KeyMadeAlready):
            self.made_already = refusal.key
        super().refuse(refusal)

    def clean_uri(self) -> str:
        typed: str = self.cleaned_data["uri"]
        return typed if ":" in typed else f"human:{typed}"  # as at sign-in


class NamesField(forms.CharField):
    """A policy's list of names, typed with commas between them."""

    def __init__(self, like: forms.Field) -> None:
        super().__init__(label=like.label, help_text=like.help_text, required=False)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value
