"""Turns a row's cells into a verb's arguments, undoing what spreadsheets do to them."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

from audit.doors.files import parse_json
from audit.refusals import InvalidInput, quoted
from fragments.conditions import fields
from fragments.formats.values import (
    Order,
    WrittenDate,
    decimal_marks,
    moment_in,
    with_decimal_point,
)
from metis_site.loading.columns import MORE_CONTENT, READING_PREFIX
from metis_site.loading.formats.grids import TypedCell, UnreadableCell

# Reads a table's dates. It never guesses between the day and the month.

DATED = ("date", *fields.DATES)
_ZONE = re.compile(r"|Z|UTC|[+-][\d:]{2,5}")


class Dates:
    """Show it every row first: one 31/03/2026 settles the order for its whole column."""

    def __init__(self, order: Order | None = None) -> None:
        self._order = order
        self._evident: dict[str, set[Order]] = defaultdict(set)
        self._latest_typed_day: dict[str, int] = defaultdict(int)

    def see(self, cells: dict[str, Any]) -> None:
        for name in DATED:
            cell = cells.get(name)
            if isinstance(cell, TypedCell):
                day = getattr(cell.value, "day", 0)
                self._latest_typed_day[name] = max(self._latest_typed_day[name], day)
            elif isinstance(cell, str) and (moment := moment_in(cell)):
                self._evident[name].update(filter(None, [moment.date.evident_order]))

    def typed(self, name: str, value: Any) -> Any:
        """A spreadsheet set to the other order swaps the dates that it can, and leaves the rest."""
        if not isinstance(value, date):
            raise InvalidInput("is a time of day, and not a date.", field=name)
        if self._evident[name] and self._latest_typed_day[name] <= 12 and value.day != value.month:
            raise InvalidInput(
                f"is {value:%Y-%m-%d}, but other dates in its column stayed text, so the "
                "spreadsheet may have swapped its day and month; load the original export.",
                field=name,
            )
        return value.date() if name == "date" and isinstance(value, datetime) else value

    def read(self, name: str, text: str) -> str | None:
        """As ISO 8601. A case keeps only its day, as written."""
        text = " ".join(text.split())
        if re.fullmatch(r"0+[./-]0+[./-]0+( [0:]+)?|0{8}", text):  # how databases write no date
            return None
        if not (moment := moment_in(text)) or not _ZONE.fullmatch(zone := moment.zone.upper()):
            raise _no_date(name, text)
        try:
            day = moment.date.read(self._order_of(name, text, moment.date)).isoformat()
        except ValueError:
            raise _no_date(name, text) from None
        if name == "date" or moment.time is None:
            return day
        return f"{day}T{moment.time.isoformat()}{zone.replace('UTC', 'Z')}"

    def _order_of(self, name: str, text: str, written: WrittenDate) -> Order:
        if self._order or not written.has_either_order:
            return self._order or "day-first"
        orders = {written.evident_order} if written.evident_order else self._evident[name]
        if len(written.year) == 2 and self._evident[name] != {"month-first"}:
            doubt = "whose year could be first or last"
        elif len(orders) == 1:
            return next(iter(orders))
        elif int(written.day) == int(written.month) or int(written.day) > 12:
            return "day-first"  # either gives the same
        else:
            doubt = "which could be day or month first"
        raise InvalidInput(
            f"is {text}, {doubt}; write it as YYYY-MM-DD, or give the order of dates (--dates).",
            field=name,
        )


def _no_date(name: str, text: str) -> InvalidInput:
    hint = (
        "format the column as dates"
        if re.fullmatch(r"\d{5}([.,]\d+)?", text)
        else "write it as YYYY-MM-DD"
    )
    return InvalidInput(f"is {quoted(text)}, which is not a date; {hint}.", field=name)


# Reads a whole row.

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


def gather_content(
    cells: dict[str, Any], headings: Mapping[str, str], plain: Callable[[str], str]
) -> None:
    """Makes one content of its columns. If there are several, each is named by its heading."""
    names = [name for name in headings if name == "content" or MORE_CONTENT.fullmatch(name)]
    if len(names) > 1:
        names.sort(key=lambda name: (len(name), name))
        given = ((name, cells.pop(name, None)) for name in names)
        texts = ((headings[name], _words(name, raw, plain)) for name, raw in given)
        cells["content"] = "\n".join(f"{heading}: {text}" for heading, text in texts if text)
    elif type(cells.get("content")) is str:
        cells["content"] = plain(cells["content"])


def _words(name: str, raw: Any, plain: Callable[[str], str]) -> str:
    if isinstance(raw, UnreadableCell | dict | list):
        raise InvalidInput(getattr(raw, "problem", "must be text."), field=name)
    return "" if raw is None else plain(_value("content", str(raw), Dates()) or "")


def _add(context: dict[str, Any], name: str, value: Any) -> None:
    if context.setdefault(name, value) != value:
        raise InvalidInput("is given twice, by itself and in context; give it once.", field=name)


def _alternatives(value: Any) -> Any:
    return value.split("|") if isinstance(value, str) and "|" in value else value


def _value(name: str, raw: Any, dates: Dates) -> Any:
    if isinstance(raw, UnreadableCell):
        raise InvalidInput(raw.problem, field=name)
    if isinstance(raw, TypedCell):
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
