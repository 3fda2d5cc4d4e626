"""The condition editor: a row for each thing that must, or must not, hold."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.functional import lazy
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from audit.chain.digests import salted_digest
from audit.doors.forms import Column, Note, Row, RowsWidget
from audit.doors.plain_words import as_labels
from fragments.admin.pickers import _LOOKS_LIKE_A_LIST, NAMERS, SuggestingField, as_typed
from fragments.conditions import fields
from fragments.conditions.matching import flattened, nested
from fragments.conditions.ranges import BOUND_WORDS, LOWER, Range, clean_range
from fragments.conditions.sentences import label, sentences
from fragments.conditions.soundness import leave_no_gap
from fragments.conditions.validation import clean_conditions, clean_situation
from fragments.conditions.vocabulary import as_list, normalise
from fragments.lookup import completions
from fragments.wording import readers_phrasing

# Turns the editor's rows into conditions, and conditions back into rows.

READING = "reading"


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


# The form fields.

_VALUE = Column("value", _("Value"), suggests="value")
_READING = Column("reading", _("Which reading"))
_STRAY_AND = _("“…and when” must follow a “Never when” row.")
_TESTS = {
    "": _("is"),
    "min": _("at least"),
    "above": _("above"),
    "max": _("at most"),
    "below": _("below"),
}


def _field_name(name: str) -> str:
    return capfirst(label(name, readers_phrasing()))


def _field_column(names: tuple[str, ...], *, readings: bool) -> Column:
    choices: dict[str, Any] = {
        "": _("Choose…"),
        **{name: lazy(_field_name, str)(name) for name in names},
    }
    return Column("field", _("Field"), choices | ({READING: _("A reading…")} if readings else {}))


class _ContextField(SuggestingField):
    roles = NAMERS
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
                raise ValidationError(_STRAY_AND)
            into.setdefault(name_in(row), []).append(value_in(row))
        exclusions = [exclusion for exclusion in exclusions if exclusion]
        context = nested(unwrapped(tests))
        if exclusions:
            context[fields.EXCLUSIONS] = [unwrapped(exclusion) for exclusion in exclusions]
        return context

    def prepare_value(self, value: Any) -> list[Row]:
        if not isinstance(value, Mapping):
            return list(value or [])
        rows = [{"kind": "only", **row} for row in rows_of(flattened(value))]
        for exclusion in value.get(fields.EXCLUSIONS, ()):
            for place, row in enumerate(rows_of(exclusion)):
                rows.append({"kind": "and" if place else "never", **row})
        return rows

    def faults(self, rows: list[Row]) -> dict[int, Note]:
        """Each row is checked alone. The verb finds what is wrong only with several together."""
        found, is_excluding = {}, False
        for place, row in enumerate(rows):
            is_excluding |= row.get("kind") == "never"
            if self.widget.is_empty(row):
                continue
            is_excluding &= row.get("kind") in ("never", "and")
            try:
                if row.get("kind") == "and" and not is_excluding:
                    raise ValidationError(_STRAY_AND)
                test = {name_in(row): value_in(row)}
                self.check({fields.EXCLUSIONS: [test]} if is_excluding else nested(test))
            except ValidationError as error:
                found[place] = Note(error.message)
            except ValueError as error:
                found[place] = Note(_("This row %(fault)s") % {"fault": error})
        return found

    def check(self, context: dict[str, Any]) -> None:
        clean_conditions(context)

    def notes(self, rows: list[Row]) -> dict[int, Note]:
        """A misspelt value matches nothing, so it would serve nowhere, or exclude nothing."""
        typed: dict[str, dict[int, str]] = defaultdict(dict)
        faulty, workspace_ids = self.faults(rows), self.workspace_ids
        for place, row in enumerate(rows):
            if row["value"] and place not in faulty and not is_a_comparison(row):
                typed[normalise(name_in(row))][place] = value_in(row)
        notes: dict[int, Note] = {}
        for name, by_place in typed.items() if workspace_ids else ():
            unknown = completions.unknown(workspace_ids, name, by_place.values())
            notes |= {p: _unknown(v, unknown[v]) for p, v in by_place.items() if v in unknown}
        return notes


def _unknown(value: str, near: list[str]) -> Note:
    said = _("Neither the register nor the vocabulary has “%s”. Check its spelling.") % as_labels(
        value
    )
    offers = {as_typed(one): _("Use %s") % as_labels(one) for one in near}
    return Note(said, offers)


class _ConditionsWidget(RowsWidget):
    """Shows, under the rows, the sentences that the gate will make of them."""

    template_name = "fragments/conditions_editor.html"

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        reading = _as_the_gate_reads(value)
        return super().get_context(name, value, attrs) | {"reading": reading, "mark": _mark(value)}

    def remove(self, rows: list[Row], place: int) -> None:
        """The rest of an exclusion stays one of its own, or it would weaken the one above."""
        if rows.pop(place)["kind"] == "never":
            for row in rows[place:]:
                if row["kind"] == "and":
                    row["kind"] = "never"
                if row["kind"] == "never" or not self.is_empty(row):
                    break


class ConditionsField(_ContextField):
    def __init__(self, *, refuses_blanks: bool = False, **options: Any) -> None:
        """Otherwise a row whose value is emptied counts as removed, which widens the rest."""
        super().__init__(**options)
        self.widget = _ConditionsWidget(self.columns, self.add_label)
        self.widget.telling_choices = ("field",) * refuses_blanks

    def has_unseen_reading(self, data: Any, name: str) -> bool:
        """Whether rows were combined in a way that the page has not yet shown as a sentence.

        Two comparisons of one reading may mean both or either, which the rows alone do not say.
        """
        rows = self.widget.value_from_datadict(data, {}, name)
        compared = [normalise(row["reading"]) for row in rows if is_a_comparison(row)]
        return len(set(compared)) < len(compared) and data.get(f"{name}-shown") != _mark(rows)


class SituationField(_ContextField):
    add_label = _("Add a field")
    columns = (
        _field_column(tuple(n for n in fields.NAMED if n != "risk_class"), readings=True),
        _READING,
        _VALUE,
    )

    def check(self, context: dict[str, Any]) -> None:
        clean_situation({"risk_class": "low"} | context)


class ScopeField(_ContextField):
    """Values that must hold together, with no exclusions. A blank value is a fault."""

    add_label = _("Add a field")
    columns = (_field_column(fields.NAMED, readings=True), _READING, _VALUE)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.widget.telling_choices = ("field",)


class IdentityField(_ContextField):
    add_label = _("Add a field")
    columns = (
        _field_column(tuple(n for n in fields.NAMED if n in fields.IDENTITY), readings=False),
        _VALUE,
    )


def _as_the_gate_reads(rows: list[Row] | None) -> list[str]:
    blank = dict.fromkeys((column.name for column in _ContextField.columns), "")
    editor, whole = _ContextField(), [blank | row for row in rows or []]
    if editor.faults(whole):
        return [str(_("It cannot read them until the marked rows are corrected."))]
    try:
        return sentences(clean_conditions(editor.to_python(whole)), readers_phrasing())
    except ValueError as error:
        return [_("It cannot read them. This %(fault)s") % {"fault": error}]


def _mark(rows: list[Row] | None) -> str:
    return salted_digest("", _as_the_gate_reads(rows))
