"""Kinds of value that assets, procedures, facts and cases share."""

import datetime
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, WrapValidator


def _is_empty(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def _or_empty(value: Any, validate: Callable[[Any], Any]) -> Any:
    return "" if _is_empty(value) else validate(value)


def _no_number(value: Any) -> Any:
    """Pydantic would take a number for seconds since 1970."""
    if isinstance(value, int | float) or (
        isinstance(value, str) and re.match(r"(?!\d{4}-)", value)
    ):
        raise ValueError("must be a date such as 2027-03-31.")
    return value


def _plausible(day: datetime.date) -> datetime.date:
    """Some systems write the first or last day that they can store to mean no date."""
    if not 1900 < day.year < 9000:
        raise ValueError(f"is in the year {day.year}; leave it empty if there is no date.")
    return day


# For a part of an argument, where empty text is the same as null.
EMPTY_CLEARS = BeforeValidator(lambda value: None if _is_empty(value) else value)
# For a verb's own argument, where None is the same as leaving it out and so cannot clear it.
OR_EMPTY = WrapValidator(_or_empty)

Day = Annotated[datetime.date, BeforeValidator(_no_number), AfterValidator(_plausible)]
