"""How large a log may be, and what is found in one. It imports no heavy library."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.doors.verbs import Result
from audit.refusals import TooLarge

# How large a log may be. At these limits, reading one takes about a gigabyte.

MOST_FILES = 1_000
MOST_BYTES = 2_000_000_000
MOST_BYTES_READ_WHOLE = 200_000_000  # of a workbook, JSON or UTF-16, and of an upload
MOST_ROWS = 2_000_000
MOST_LONG_ROWS = 15_000_000  # where each holds one value of one tag
MOST_COLUMNS = 200
MOST_CELLS = 25_000_000


def most_rows(columns: int) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(columns, 1))


def check_log_size(*, columns: int, rows: int, is_long: bool = False) -> None:
    what = "tags" if is_long else "columns"
    if columns > MOST_COLUMNS:
        raise TooLarge(f"The log has too many {what}; the limit is {MOST_COLUMNS}.")
    if rows > (most := MOST_LONG_ROWS if is_long else most_rows(columns)):
        form = "a row for each tag and moment" if is_long else f"{columns} columns"
        raise TooLarge(
            f"The log has too many rows; with {form} the limit is {most:,}. "
            f"Export a shorter period, or fewer {what}."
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


class Point(Result):
    """A reading at some seconds from the action. Eight actions in ten are between low and high."""

    seconds: float
    low: float
    median: float
    high: float


class Profile(Result):
    field: str
    unit: str
    bars: list[Bar]  # in a table of jobs
    around: list[Point] = []  # in a time series


class Tag(Result):
    name: str
    actions: list[str]  # those worth trying, as `action` takes them


class Finding(Result):
    conditions: dict[str, Any]
    rows: int  # in a time series, spells
    taken: int
    log_rows: int  # in a time series, those spells and the other times
    log_taken: int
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
    before: int = 0  # in a time series, how many seconds before each action were looked at
    ended: int  # patterns that held once, but not in the latest rows
    is_too_rare: bool
    left_out: list[LeftOut]
