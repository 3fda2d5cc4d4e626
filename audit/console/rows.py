"""A form field of repeated rows, such as conditions or constraints. It works without scripts.

Without scripts, a row's buttons send the form with `redraw`, and the server only draws it again.
The value is FIELD:remove:ROW, FIELD:choose:ROW:VALUE, or nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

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
