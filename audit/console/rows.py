"""A form field of repeated rows, such as conditions or constraints. It works without scripts."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from django import forms

Row = dict[str, str]


@dataclass(frozen=True)
class Column:
    name: str
    label: Any
    choices: dict[str, Any] | None = None  # a text box if there are none


class RowsWidget(forms.Widget):
    template_name = "console/rows.html"
    use_fieldset = True

    def __init__(self, columns: tuple[Column, ...], add_label: Any) -> None:
        super().__init__()
        self.columns, self.add_label = columns, add_label

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        rows: list[Row] = [*(value or []), {}]
        cells = [[(column, row.get(column.name, "")) for column in self.columns] for row in rows]
        return {"name": name, "rows": cells, "add_label": self.add_label}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Row]:
        """An emptied row is how one is removed. It stays here, as the next may depend on it."""
        names = [column.name for column in self.columns]
        cells = zip_longest(*(data.getlist(f"{name}-{column}") for column in names), fillvalue="")
        rows = [dict(zip(names, map(str.strip, row), strict=True)) for row in cells]
        while rows and self.is_empty(rows[-1]):
            rows.pop()
        return rows

    def is_empty(self, row: Row) -> bool:
        return not any(row[column.name] for column in self.columns if column.choices is None)

    def id_for_label(self, id_: str) -> str:
        return ""


class RowsField(forms.Field):
    columns: tuple[Column, ...]
    add_label: Any

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=RowsWidget(self.columns, self.add_label), required=False, **options)
