"""Forms that end in a verb, and show its refusal beside the field it names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeVar

from django import forms
from django.db.models import QuerySet
from django.forms.utils import ErrorDict
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.doors import scope
from audit.doors.language import is_english
from audit.doors.plain_words import for_a_page
from audit.doors.verbs import declared_input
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

    def submit(
        self, verb: Callable[..., Outcome], actor: Actor | None = None, /, **more: Any
    ) -> Outcome | None:
        """Attempt a verb with the fields that are named as its arguments, signed if it asks."""
        names = declared_input(verb).model_fields.keys() & self.argument_names
        return self.attempt(
            lambda: verb(self.signed(actor or self.actor), **self.given(*names), **more)
        )

    @property
    def actor(self) -> Actor:
        """The person, in the workspace that a valid form names."""
        return scope.actor_in(self.request, self.cleaned_data["workspace"])

    def add_error(self, field: str | None, error: Any) -> None:
        said = for_a_page(error, self.workspace_id) if isinstance(error, str) else error
        super().add_error(field, said)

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

    def keep_workspace(self) -> None:
        """Have a console form act in the chosen workspace, whatever another tab chooses later."""
        self.workspace_id = scope.here(self.request).pk
        self.choose_workspace(Workspace.objects.filter(pk=self.workspace_id))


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

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.clean(self.prepare_value(initial)) != self.clean(data)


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


# A form field of repeated rows, such as conditions or constraints. It works without scripts.
#
# Without scripts, a row's buttons send the form with `redraw`, and the server only draws it again.
# The value is FIELD:remove:ROW, FIELD:choose:ROW:VALUE, or nothing.

REDRAW = "redraw"

Row = dict[str, str]


@dataclass(frozen=True)
class Column:
    name: str  # empty if the field has this column alone
    label: Any
    choices: dict[str, Any] | None = None  # a text box if there are none
    suggests: str = ""  # what to look up as the person types


@dataclass(frozen=True)
class Note:
    """What the page says under one row."""

    text: Any
    offers: Mapping[str, str] = field(default_factory=dict)  # values to choose, with their labels
    is_warning: bool = True


class RowsWidget(forms.Widget):
    template_name = "console/rows.html"
    use_fieldset = True
    field: "RowsField"
    telling_choices: tuple[str, ...] = ()  # columns in which a choice alone makes a row count

    def __init__(self, columns: tuple[Column, ...], add_label: Any) -> None:
        super().__init__()
        self.columns, self.add_label = columns, add_label

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        blank = dict.fromkeys((column.name for column in self.columns), "")
        rows = [blank | row for row in value or []]
        faults = self.field.faults(rows) | self.field.refused
        notes = self.field.notes(rows) | faults
        if self.add_label or not rows:
            rows.append(blank)
        return {
            "name": name,
            "rows": [
                {
                    "cells": [(c, _input_name(name, c), row[c.name]) for c in self.columns],
                    "note": notes.get(place),
                    "is_faulty": place in faults,
                }
                for place, row in enumerate(rows)
            ],
            "add_label": self.add_label,
            "suggestions_url": self.field.suggestions_url(),
        }

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Row]:
        """An emptied row counts as removed. It stays here, as the next may depend on it."""
        names = [column.name for column in self.columns]
        cells = zip_longest(*(data.getlist(_input_name(name, c)) for c in self.columns))
        rows = [{n: (v or "").strip() for n, v in zip(names, row, strict=True)} for row in cells]
        self._press(data.get(REDRAW, ""), name, rows)
        while rows and self.is_empty(rows[-1]):
            rows.pop()
        return rows

    def remove(self, rows: list[Row], place: int) -> None:
        del rows[place]

    def is_empty(self, row: Row) -> bool:
        typed = (column.name for column in self.columns if column.choices is None)
        return not any(row[name] for name in (*typed, *self.telling_choices))

    def id_for_label(self, id_: str) -> str:
        return ""

    def _press(self, button: str, name: str, rows: list[Row]) -> None:
        for place, row in enumerate(rows):
            if button == f"{name}:remove:{place}":
                return self.remove(rows, place)
            if button.startswith(choosing := f"{name}:choose:{place}:"):
                row |= {c.name: button.removeprefix(choosing) for c in self.columns if c.suggests}
        return None


class RowsField(forms.Field):
    columns: tuple[Column, ...]
    add_label: Any  # None for a field of one row
    form: Any  # the `VerbForm` that it is in

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=RowsWidget(self.columns, self.add_label), required=False, **options)
        self.refused: dict[int, Note] = {}

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        self.form, self.widget.field = form, self
        return super().get_bound_field(form, field_name)

    def clean(self, value: Any) -> Any:
        if self.faults(value or []):
            raise forms.ValidationError(_("Please see the note below."))
        return super().clean(value)

    def faults(self, rows: list[Row]) -> dict[int, Note]:
        """By position, what is wrong with a row. Any fault stops the form."""
        return {}

    def notes(self, rows: list[Row]) -> dict[int, Note]:
        """By position, what the person should know of a row. It stops nothing."""
        return {}

    def suggestions_url(self) -> str:
        return ""

    def refuse_item(self, rows: list[Row], item: int, problem: str) -> None:
        """Show a verb's refusal at a row. The verb was given only the rows that are not empty."""
        filled = [place for place, row in enumerate(rows) if not self.widget.is_empty(row)]
        self.refused = {place: Note(problem) for place in filled[item : item + 1]}


def _input_name(name: str, column: Column) -> str:
    return f"{name}-{column.name}" if column.name else name
