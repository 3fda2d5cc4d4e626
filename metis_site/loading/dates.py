"""Reads dates as exports write them. It never guesses between the day and the month."""

import re
from collections import defaultdict
from datetime import date, datetime
from typing import Any, Literal

from django.utils.dateparse import parse_time

from audit.refusals import InvalidInput, quoted
from fragments.conditions import fields
from metis_site.loading.formats.grids import Typed

Order = Literal["day-first", "month-first"]
ORDERS: tuple[Order, ...] = ("day-first", "month-first")
DATED = ("date", *fields.DATES)

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_TIME = r"(?:[T ,]+(?P<time>\d\d?:\d\d[\d:.]*) ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|[+-][\d:]{2,5})?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NUMERIC, *_PLAIN = (
    re.compile(_WEEKDAY + pattern + _TIME, re.IGNORECASE)
    for pattern in (
        r"(?P<first>\d\d?)[./-] ?(?P<second>\d\d?)[./-] ?(?P<year>\d{4}|\d\d)",
        r"(?P<year>\d{4})[./-](?P<month>\d\d?|[a-z]{3,9})[./-](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th)?[ ./-]*(?P<month>[a-z]{3,9})[ ,./-]*(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
)


class Dates:
    """Show it every row first: one 31/03/2026 settles the order for its whole column."""

    def __init__(self, order: Order | None = None) -> None:
        self._order = order
        self._evident: dict[str, set[Order]] = defaultdict(set)
        self._latest_typed_day: dict[str, int] = defaultdict(int)

    def see(self, cells: dict[str, Any]) -> None:
        for name in DATED:
            cell = cells.get(name)
            if isinstance(cell, Typed):
                day = getattr(cell.value, "day", 0)
                self._latest_typed_day[name] = max(self._latest_typed_day[name], day)
            elif isinstance(cell, str) and (parts := _NUMERIC.fullmatch(" ".join(cell.split()))):
                self._evident[name].update(_only_order(parts))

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
        if parts := _NUMERIC.fullmatch(text):
            first, second = parts["first"], parts["second"]
            is_day_first = self._order_of(name, text, parts) == "day-first"
            day, month = (first, second) if is_day_first else (second, first)
        elif parts := next(filter(None, (form.fullmatch(text) for form in _PLAIN)), None):
            day, month = parts["day"], parts["month"]
        else:
            raise _no_date(name, text)
        try:
            found = date(_year(parts["year"]), _month(month), int(day)).isoformat()
            return found if name == "date" or not parts["time"] else f"{found}T{_time(parts)}"
        except ValueError:
            raise _no_date(name, text) from None

    def _order_of(self, name: str, text: str, parts: re.Match[str]) -> Order:
        if self._order:
            return self._order
        if len(parts["year"]) == 2 and self._evident[name] != {"month-first"}:
            doubt = "whose year could be first or last"
        elif len(orders := _only_order(parts) or self._evident[name]) == 1:
            return next(iter(orders))
        elif int(parts["first"]) == int(parts["second"]) or int(parts["first"]) > 12:
            return "day-first"  # either gives the same
        else:
            doubt = "which could be day or month first"
        raise InvalidInput(
            f"is {text}, {doubt}; write it as YYYY-MM-DD, or give the order of dates (--dates).",
            field=name,
        )


def _only_order(parts: re.Match[str]) -> set[Order]:
    first, second = int(parts["first"]), int(parts["second"])
    return (
        {"day-first"}
        if second <= 12 < first
        else {"month-first"}
        if first <= 12 < second
        else set()
    )


def _year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 69 else 1900)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [month.startswith(text.lower()) for month in _MONTHS].index(True) + 1


def _time(parts: re.Match[str]) -> str:
    if (time := parse_time(parts["time"])) is None:
        raise ValueError
    if parts["half"]:
        time = time.replace(hour=time.hour % 12 + 12 * (parts["half"].lower() == "pm"))
    return time.isoformat() + (parts["zone"] or "").upper().replace("UTC", "Z")


def _no_date(name: str, text: str) -> InvalidInput:
    cure = (
        "format the column as dates"
        if re.fullmatch(r"\d{5}([.,]\d+)?", text)
        else "write it as YYYY-MM-DD"
    )
    return InvalidInput(f"is {quoted(text)}, which is not a date; {cure}.", field=name)
