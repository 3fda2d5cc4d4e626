"""Turns a row's cells into a verb's arguments, undoing what spreadsheets do to them."""

import re
from typing import Any

from audit.inputs.files import parse_json
from audit.refusals import InvalidInput, quoted
from fragments.conditions import fields
from fragments.formats.values import decimal_marks, with_decimal_point
from metis_site.loading.columns import READING_PREFIX
from metis_site.loading.dates import DATED, Dates
from metis_site.loading.formats.grids import Typed, Unreadable

PROSE = {"content", "work_as_done", "work_as_imagined", "title", "display_name"}
_AS_WRITTEN = {"description", "revision"}  # revision 1.0 is not revision 1
_LISTS = {"roles", "aliases", "parents"}
_JSON = {"context", fields.ENVIRONMENT, fields.EXCLUSIONS}
_NOTHING = {"", "-", "\u2013", "\u2014", "n/a", "null"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|N/D|NV|[A-ZÀ-Ý¡¿][A-ZÀ-Ý/0_]{2,}[!?]|#+)|Err:5\d\d")


def arguments(cells: dict[str, Any], dates: Dates, *, has_context: bool) -> dict[str, Any]:
    """Refusals start with the field, as a verb's do."""
    values = {
        name: value
        for name, raw in cells.items()
        if (value := _value(name, raw, dates)) is not None
    }
    if not has_context:
        return values
    context = values.pop("context", {})
    readings = values.pop(fields.ENVIRONMENT, None)
    if not isinstance(context, dict) or not isinstance(readings or {}, dict):
        raise InvalidInput("must be an object of fields and values.", field="context")
    readings = dict(readings or {})
    for name in list(values):
        if name.startswith(READING_PREFIX):
            readings[name.removeprefix(READING_PREFIX)] = values.pop(name)
        elif name in fields.EVERY:
            _add(context, name, _alternatives(values.pop(name)))
    if readings:
        _add(context, fields.ENVIRONMENT, readings)
    return {**values, "context": context}


def _add(context: dict[str, Any], name: str, value: Any) -> None:
    if context.setdefault(name, value) != value:
        raise InvalidInput("is given twice, by itself and in context; give it once.", field=name)


def _alternatives(value: Any) -> Any:
    return value.split("|") if isinstance(value, str) and "|" in value else value


def _value(name: str, raw: Any, dates: Dates) -> Any:
    if isinstance(raw, Unreadable):
        raise InvalidInput(raw.problem, field=name)
    if isinstance(raw, Typed):
        if isinstance(raw.value, bool):
            return raw.value
        if name not in DATED:
            raise InvalidInput(
                "was turned into a date or time; format the column as text.", field=name
            )
        return dates.typed(name, raw.value)
    if isinstance(raw, int | float) and not isinstance(raw, bool):
        raw = str(int(raw)) if abs(raw) < 1e15 and raw == int(raw) else str(raw)
    if not isinstance(raw, str):
        return raw
    text = raw.replace("\u00a0", " ").strip()
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise InvalidInput(f"holds the spreadsheet error {text}; correct the cell.", field=name)
    if not text or (name not in PROSE and text.lower() in _NOTHING):
        return None
    if name in PROSE or name in _AS_WRITTEN:
        return text
    if name in _JSON or (name.startswith(READING_PREFIX) and text[0] in "{["):
        return parse_json(text, name)
    if name in DATED:
        return dates.read(name, text)
    if name.startswith(READING_PREFIX):
        return _reading(name, text)
    if name in _LISTS:
        parts = [
            part.strip()
            for part in re.split(_separator(name, text), text.lower() if name == "roles" else text)
        ]
        return [_identifier(name, part) for part in parts if part]
    return _identifier(name, text)


def _separator(name: str, text: str) -> str:
    """A comma inside a name, as in 1,2-diol, separates nothing."""
    return r"[;|\n]" if re.search(r"[;|\n]", text) else "," if name == "roles" else r",(?!\d)"


def _identifier(name: str, text: str) -> str:
    """An id that a spreadsheet took for a number, or that someone kept it from taking for one."""
    if parts := re.fullmatch(r"(\d)(?:[.,](\d+))?[eE]\+(\d\d?)", text):
        digits, length = parts[1] + (parts[2] or ""), int(parts[3]) + 1
        if len(digits) < length or digits[length:].strip("0"):
            raise InvalidInput(
                f"is {text}, which lost digits; format the column as text.", field=name
            )
        return digits[:length]
    if re.fullmatch(r"[1-9]\d{0,2}([ ,.'\u202f]\d{3})+", text):
        raise InvalidInput(
            f"is {quoted(text)}, which looks like a number with its thousands marked; "
            f'remove the marks, or write ="{text}" to keep them.',
            field=name,
        )
    for pattern in (r'="(.*)"', r"'(\d.*)", r"(\d+)[.,]0"):
        if inner := re.fullmatch(pattern, text):
            return inner[1]
    return text


def _reading(name: str, text: str) -> str:
    proven, doubtful = decimal_marks([text])
    if "," in doubtful:
        raise InvalidInput(
            f"is {quoted(text)}, whose comma may mark thousands or decimals; use a point.",
            field=name,
        )
    return with_decimal_point(text, proven.pop()) if proven else text
