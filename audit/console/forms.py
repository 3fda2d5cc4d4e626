"""Forms that end in a verb, and show its refusal beside the field it names."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.db.models import QuerySet
from django.forms.utils import ErrorDict
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.console import scope
from audit.console.rows import REDRAW, RowsField
from audit.inputs.language import is_english
from audit.models import Workspace
from audit.people import signatures
from audit.people.actors import Actor
from audit.refusals import Refusal, StaleView

Outcome = TypeVar("Outcome")


class VerbForm(forms.Form):
    """Fields are named as the verb's arguments. Limits and rules stay the verb's."""

    def __init__(self, request: HttpRequest, *, bound: bool = True, **options: Any) -> None:
        posted = request.POST if request.method == "POST" and bound else None
        super().__init__(options.pop("data", posted), label_suffix="", **options)
        self.request, self.asks_for_signature = request, False
        # Where suggestions are looked up. A form about one row sets it to that row's workspace.
        self.workspace_id: str = self.data.get("workspace") or request.GET.get("workspace", "")

    def full_clean(self) -> None:
        """A form that is only to be drawn again has no errors, and is never valid."""
        if REDRAW in self.data:
            self._errors, self.cleaned_data = ErrorDict(renderer=self.renderer), {}
        else:
            super().full_clean()

    def is_valid(self) -> bool:
        return super().is_valid() and REDRAW not in self.data

    def given(self, *names: str) -> dict[str, Any]:
        """These fields as arguments. One that was left empty is left out."""
        values = {name: self.cleaned_data[name] for name in names}
        return {name: None if value == "" else value for name, value in values.items()}

    def attempt(self, act: Callable[[], Outcome]) -> Outcome | None:
        """Act if the form is valid. None means that there is something to show the person."""
        if not self.is_valid():
            return None
        try:
            return act()
        except StaleView:
            raise  # the page has to show what changed
        except Refusal as refusal:
            self.refuse(refusal)
        return None

    def refuse(self, refusal: Refusal) -> None:
        name, item, *_rest = f"{refusal.field}.".split(".")
        if refusal.field and not is_english():  # what is wrong with a field is said only in English
            said = _(
                "Metis cannot keep this as it is written. Please type it again, in plain words."
            )
            self.add_error(name if name in self.fields else None, said)
        elif isinstance(field := self.fields.get(name), RowsField) and item.isdecimal():
            field.refuse_item(self[name].data, int(item), f"{_('This')} {refusal.problem}")
            self.add_error(name, _("Please see the note below."))
        elif name in self.fields and not self[name].is_hidden:
            label = str(self[name].label)
            is_a_name = len(label.split()) <= 3 and not label.endswith("?")
            self.add_error(name, f"{capfirst(label) if is_a_name else _('This')} {refusal.problem}")
        else:
            self.add_error(None, str(refusal))

    def ask_for_signature(self, meaning: Any) -> None:
        """Add what the person signs with. Someone who signs at the provider needs no field."""
        self.asks_for_signature = True
        fields = {"password": password_field, "code": code_field}
        for name in signatures.fields_for(scope.person(self.request)):
            self.fields[name] = fields[name](required=False, help_text=meaning)
            meaning = ""

    @property
    def signature_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in signatures.FIELDS if name in self.fields]

    def signed(self, actor: Actor) -> Actor:
        """The actor, having signed if this form asks for a signature."""
        if not self.asks_for_signature:
            return actor
        typed = {name: self.cleaned_data.get(name) for name in signatures.FIELDS}
        return signatures.signed(self.request, actor, **typed)

    def refuse_if_stale(self) -> None:
        """Refuses the form if someone else changed the row after this tab was opened."""
        mark = salted_digest("", self.initial)
        self.fields["based_on"] = forms.CharField(widget=forms.HiddenInput, initial=mark)
        if self.is_bound and self.data.get("based_on") != mark:
            said = _("Someone changed this after you opened it. Copy what you typed, and reload.")
            self.add_error(None, said)

    @property
    def argument_names(self) -> list[str]:
        return [name for name in self.fields if name not in ("workspace", "based_on")]

    def choose_workspace(self, among: QuerySet[Workspace]) -> None:
        """Add a first field for the workspace, hidden where there is no choice."""
        field = forms.ModelChoiceField(among, label=_("Workspace"))
        if len(among) == 1:
            field.widget, field.initial = forms.HiddenInput(), among[0]
        self.fields = {"workspace": field, **self.fields}


class FreshChoice(forms.RadioSelect):
    """Radio buttons that a browser does not restore on Back, when the page may have changed."""

    def __init__(self) -> None:
        super().__init__({"autocomplete": "off"})


class LinesField(forms.CharField):
    """A list, typed as one item on each line."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("help_text", _("One on each line."))
        super().__init__(widget=forms.Textarea({"rows": 3}), required=False, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


def paragraph(label: Any, *, rows: int = 3, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "translate": "no"})  # it holds someone's own words
    return forms.CharField(label=label, widget=widget, **options)


def password_field(**options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "current-password"})
    return forms.CharField(label=_("Your password"), strip=False, widget=widget, **options)


class _CodeInput(forms.TextInput):
    def format_value(self, value: Any) -> None:
        """A code works once, so a form that is drawn again does not offer the last one."""


def code_field(**options: Any) -> forms.CharField:
    widget = _CodeInput({"autocomplete": "one-time-code", "inputmode": "numeric", "class": "code"})
    label = _("Code from your authenticator app")
    return forms.CharField(label=label, max_length=20, widget=widget, **options)


def day(label: Any, **options: Any) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
    return forms.DateField(label=label, widget=widget, required=False, **options)
