"""Reads a table's dates. It never guesses between the day and the month."""

import re
from collections import defaultdict
from datetime import date, datetime
from typing import Any

from audit.refusals import InvalidInput, quoted
from fragments.conditions import fields
from fragments.formats.values import Order, WrittenDate, moment_in
from metis_site.loading.formats.grids import Typed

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
            if isinstance(cell, Typed):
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
