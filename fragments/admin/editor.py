"""The condition editor: a row for each thing that must, or must not, hold."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from audit.console.rows import Column, Row, RowsField
from fragments.conditions import fields
from fragments.conditions.matching import flattened, nested
from fragments.conditions.ranges import BOUND_WORDS, Range
from fragments.conditions.sentences import label
from fragments.conditions.values import as_list

READING = "reading"
_LOOKS_LIKE_A_LIST = re.compile(r"[,;|]|\sor\s")
_VALUE = Column("value", _("Value"))
_READING = Column("reading", _("Which reading"))
_TESTS = {
    "": _("is"),
    "min": _("at least"),
    "above": _("above"),
    "max": _("at most"),
    "below": _("below"),
}


def _field_column(names: tuple[str, ...], *, readings: bool) -> Column:
    choices: dict[str, Any] = {"": _("Choose…"), **{name: capfirst(label(name)) for name in names}}
    return Column("field", _("Field"), choices | ({READING: _("A reading…")} if readings else {}))


class ConditionsField(RowsField):
    add_label = _("Add a condition")
    columns: tuple[Column, ...] = (
        Column(
            "kind",
            _("Kind"),
            {"only": _("Only when"), "never": _("Never when"), "and": _("…and when")},
        ),
        _field_column(fields.NAMED, readings=True),
        _READING,
        Column("test", _("Comparison"), _TESTS),
        _VALUE,
        Column("end", _("Upper end"), {"max": _("and at most"), "below": _("and below")}),
        Column("limit", _("Limit")),
        Column("unit", _("Unit")),
    )

    def to_python(self, value: Any) -> dict[str, Any]:
        tests: dict[str, list[Any]] = {}
        exclusions: list[dict[str, list[Any]]] = []
        into = tests
        for row in value or []:
            if row.get("kind") == "never":
                exclusions.append(into := {})
            if self.widget.is_empty(row):
                continue
            if row.get("kind") not in ("never", "and"):
                into = tests
            elif into is tests:
                raise ValidationError(_("“…and when” must follow a “Never when” row."))
            into.setdefault(_name(row), []).append(_value(row))
        exclusions = [exclusion for exclusion in exclusions if exclusion]
        context = nested(_unwrapped(tests))
        if exclusions:
            context[fields.EXCLUSIONS] = [_unwrapped(exclusion) for exclusion in exclusions]
        return context

    def prepare_value(self, value: Any) -> list[Row]:
        if not isinstance(value, Mapping):
            return list(value or [])
        rows = [{"kind": "only", **row} for row in _rows(flattened(value))]
        for exclusion in value.get(fields.EXCLUSIONS, ()):
            for place, row in enumerate(_rows(exclusion)):
                rows.append({"kind": "and" if place else "never", **row})
        return rows


class SituationField(ConditionsField):
    add_label = _("Add a field")
    columns = (
        _field_column(tuple(n for n in fields.NAMED if n != "risk_class"), readings=True),
        _READING,
        _VALUE,
    )


class IdentityField(ConditionsField):
    add_label = _("Add a field")
    columns = (
        _field_column(tuple(n for n in fields.NAMED if n in fields.IDENTITY), readings=False),
        _VALUE,
    )


def _name(row: Row) -> str:
    name = row.get("reading", "") if row["field"] == READING else row["field"]
    if not name:
        raise ValidationError(_("Say which field or reading “%(value)s” is for.") % row)
    return name


def _value(row: Row) -> Any:
    """Cells that the page hides for this kind of row are ignored."""
    if row["field"] != READING or row.get("test") not in BOUND_WORDS:
        return _text(row["value"])
    bounds = {row["test"]: row["value"], "unit": row["unit"] or None}
    if row["test"] in ("min", "above") and row["limit"]:
        bounds[row["end"]] = row["limit"]
    return bounds


def _text(typed: str) -> str:
    """A list typed as one value would match nothing, and so exclude nothing."""
    if len(typed) > 2 and typed[0] == typed[-1] == '"':
        return typed[1:-1]
    if re.fullmatch(r"-?\d+,\d+[^,;|\d]*", typed):
        raise ValidationError(_("Write “%s” with a point, or give each value its own row.") % typed)
    if _LOOKS_LIKE_A_LIST.search(typed):
        said = _("Give “%s” one row for each value, or put it in quotation marks if it is one.")
        raise ValidationError(said % typed)
    return typed


def _unwrapped(values: dict[str, list[Any]]) -> dict[str, Any]:
    return {name: some[0] if len(some) == 1 else some for name, some in values.items()}


def _rows(flat: Mapping[str, Any]) -> Iterator[Row]:
    for name, given in flat.items():
        where = {"field": name} if name in fields.NAMED else {"field": READING, "reading": name}
        for value in as_list(given):
            if isinstance(value, str):
                needs_quotes = _LOOKS_LIKE_A_LIST.search(value) or value.startswith('"')
                yield {**where, "value": f'"{value}"' if needs_quotes else value}
                continue
            span = Range.of(value)
            cells = (part for bound in span.bounds for part in bound)
            yield {
                **where,
                **dict(zip(("test", "value", "end", "limit"), cells, strict=False)),
                "unit": span.unit,
            }
