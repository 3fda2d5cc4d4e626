"""Turns the editor's rows into conditions, and conditions back into rows."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from audit.console.rows import Row
from fragments.conditions import fields
from fragments.conditions.ranges import BOUND_WORDS, LOWER, Range, clean_range
from fragments.conditions.soundness import leave_no_gap
from fragments.conditions.values import as_list

READING = "reading"
_LOOKS_LIKE_A_LIST = re.compile(r"[,;|]|\sor\s")


def is_a_comparison(row: Row) -> bool:
    return row["field"] == READING and row.get("test") in BOUND_WORDS


def name_in(row: Row) -> str:
    name = row.get("reading", "") if row["field"] == READING else row["field"]
    if not name:
        raise ValidationError(_("Say which field or reading “%(value)s” is for.") % row)
    return name


def value_in(row: Row) -> Any:
    """Cells that the page hides for this kind of row are ignored."""
    if not is_a_comparison(row):
        return _text(row["value"])
    bounds = {row["test"]: row["value"], "unit": row["unit"] or None}
    if row["test"] in ("min", "above") and row["limit"]:
        bounds[row["end"]] = row["limit"]
    return bounds


def as_typed(value: str) -> str:
    """What has to be in a row for it to mean this one value."""
    needs_quotes = _LOOKS_LIKE_A_LIST.search(value) or value.startswith('"')
    return f'"{value}"' if needs_quotes else value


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


def unwrapped(values: dict[str, list[Any]]) -> dict[str, Any]:
    joined = {name: _as_one_range(name, some) or some for name, some in values.items()}
    return {name: some[0] if len(some) == 1 else some for name, some in joined.items()}


def _as_one_range(name: str, values: list[Any]) -> list[Any] | None:
    """Rows of "at least 60" and "at most 80" mean both, since either would be every number."""
    if len(values) != 2 or not all(isinstance(value, dict) for value in values):
        return None
    first, second = sorted(values, key=lambda bounds: bounds.keys().isdisjoint(LOWER))
    try:
        lower, upper = (Range.of(clean_range(bounds, name)) for bounds in (first, second))
    except ValueError:
        return None  # the verb says what is wrong with it
    return [first | second] if lower.unit == upper.unit and leave_no_gap(lower, upper) else None


def rows_of(flat: Mapping[str, Any]) -> Iterator[Row]:
    for name, given in flat.items():
        where = {"field": name} if name in fields.NAMED else {"field": READING, "reading": name}
        for value in as_list(given):
            if isinstance(value, str):
                yield {**where, "value": as_typed(value)}
                continue
            span = Range.of(value)
            cells = (part for bound in span.bounds for part in bound)
            yield {
                **where,
                **dict(zip(("test", "value", "end", "limit"), cells, strict=False)),
                "unit": span.unit,
            }
