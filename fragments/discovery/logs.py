"""How large a log may be, and what is found in one. It imports no heavy library."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.doors.verbs import Result
from audit.refusals import TooLarge

# How large a log may be. At these limits, reading one takes about a gigabyte.

MOST_BYTES = 200_000_000
MOST_ROWS = 2_000_000
MOST_COLUMNS = 200
MOST_CELLS = 25_000_000


def most_rows(columns: int) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(columns, 1))


def check_log_size(*, columns: int, rows: int) -> None:
    if columns > MOST_COLUMNS:
        raise TooLarge(f"The log has {columns:,} columns; the limit is {MOST_COLUMNS}.")
    if rows > most_rows(columns):
        raise TooLarge(
            f"The log has too many rows; with {columns} columns the limit is "
            f"{most_rows(columns):,}. Export a shorter period, or fewer columns."
        )


# What was found in a log. It holds counts and conditions, and none of the log's rows.


class Why(models.TextChoices):
    NOT_INCLUDED = "not_included", _("it seems to matter, but its values could name people")
    IDS = "id", _("it holds ids or free text")
    TIME = "time", _("it holds dates or times")
    GIVEAWAY = "gives_action_away", _("it gives the action away")
    CONSTANT = "constant", _("it is empty, or never changes")
    IGNORED = "ignored", _("you asked to ignore it")
    UNNAMED = "unnamed", _("it has no heading")
    UNUSABLE = "unusable", _("the gate would not take its values as conditions")
    COMMAS = "ambiguous", _("its commas may mark thousands or decimals; save it without them")


class LeftOut(Result):
    column: str
    reason: Why


class Bar(Result):
    label: str
    rows: int
    rate: float
    inside: bool


class Profile(Result):
    field: str
    unit: str
    bars: list[Bar]


class Finding(Result):
    conditions: dict[str, Any]
    rows: int
    taken: int
    held_out_rows: int
    held_out_taken: int
    chart: list[Profile]


class Findings(Result):
    action: str
    rows: int
    taken: int
    place: dict[str, str]
    time_column: str
    patterns: list[Finding]
    ended: int  # patterns that held once, but not in the latest rows
    is_too_rare: bool
    left_out: list[LeftOut]
