"""The forms that a worker fills in to get in, and to be told of things."""

from typing import Any

from django import forms
from django.contrib.auth import authenticate, password_validation
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.people import signatures
from audit.refusals import Refusal, TooManyRequests
from metis_site.entry.models import BADGE_LIMIT
from metis_site.notifications.subscriptions import Service

_AS_TYPED = {"autocomplete": "off", "autocapitalize": "characters", "spellcheck": "false"}


def _badge_number(**attributes: Any) -> forms.CharField:
    widget = forms.TextInput(_AS_TYPED | attributes)
    return forms.CharField(label=_("Badge number"), max_length=BADGE_LIMIT, widget=widget)


def _pin(label: Any, **options: Any) -> forms.CharField:
    # As a one-time code, so that a shared browser does not offer to save it.
    widget = forms.PasswordInput({"autocomplete": "one-time-code", "inputmode": "numeric"})
    return forms.CharField(label=label, max_length=12, widget=widget, **options)


def _password(label: Any, purpose: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": purpose})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


class GuessForm(VerbForm):
    status = 200

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, TooManyRequests):
            self.status = refusal.status
        super().refuse(refusal)


class CodeForm(GuessForm):
    code = forms.CharField(label=_("Code"), max_length=40, widget=forms.TextInput(_AS_TYPED))


class FirstPasswordForm(GuessForm):
    code = forms.CharField(widget=forms.HiddenInput, required=False)
    pin = _pin(_("PIN"), help_text=_("The one that you chose for the tablet. Tell it to nobody."))
    new_password1 = _password(
        _("New password"),
        "new-password",
        help_text=_("Use 8 characters or more, and not only digits. Tell it to nobody."),
    )
    new_password2 = _password(_("The same password again"), "new-password")

    def clean_new_password1(self) -> str:
        typed: str = self.cleaned_data["new_password1"]
        password_validation.validate_password(typed)
        return typed

    def clean_new_password2(self) -> None:
        if self.cleaned_data["new_password2"] != self.data.get("new_password1"):
            raise forms.ValidationError(_("The two passwords are not the same."))


class PinForm(GuessForm):
    number = _badge_number(autofocus=True)
    pin = _pin(_("PIN"))


class BadgeForm(VerbForm):
    number = _badge_number()
    pin = _pin(_("New PIN"), help_text=_("Choose 6 to 12 digits. Tell them to nobody."))
    pin_again = _pin(_("The same PIN again"))
    password = _password(_("Your password"), "current-password")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if signatures.provider_of(scope.person(self.request)):
            del self.fields["password"]

    def clean_pin_again(self) -> None:
        if self.cleaned_data["pin_again"] != self.data.get("pin", "").strip():
            raise forms.ValidationError(_("The two PINs are not the same."))

    def clean_password(self) -> None:
        """Or whoever found a session left open could give themselves a lasting way in."""
        me, typed = scope.person(self.request), self.cleaned_data["password"]
        if authenticate(self.request, username=me.uri, password=typed) != me:
            raise forms.ValidationError(_("That is not your password."))


class ServiceForm(VerbForm):
    def __init__(self, request: Any, service: Service, **options: Any) -> None:
        is_posted = request.POST.get("service") == service.name
        super().__init__(request, bound=is_posted, auto_id=f"{service.name}_%s", **options)
        self.service = service
        if asked := service.asks_for:
            self.fields["recipient"] = forms.CharField(
                label=asked.label,
                help_text=asked.advice,
                max_length=100,
                widget=forms.TextInput({"type": asked.input_type, "autocapitalize": "none"}),
            )
