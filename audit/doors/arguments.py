"""The kinds of text and date that verbs accept, with their limits."""

import datetime
import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from audit.refusals import quoted

ID_LIMIT = 128
NAME_LIMIT = 200
URI_LIMIT = 320
NOTE_LIMIT = 2_000
ACCOUNT_LIMIT = 4_000
DOCUMENT_LIMIT = 100_000
LIST_LIMIT = 32

_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]*")
_URI = re.compile(r"(human|agent|service):\S+")


def check_characters(text: str) -> None:
    """Refuse what the database or the chain cannot store."""
    if "\x00" in text:
        raise ValueError("holds a NUL character; remove it.")
    if _SURROGATE.search(text):
        raise ValueError("is not valid Unicode (a lone surrogate); send it as UTF-8.")


def _plain(value: Any) -> Any:
    if not isinstance(value, str):
        raise ValueError("must be text.")
    check_characters(value)
    if _INVISIBLE.fullmatch(value):
        raise ValueError("is blank; give it some text.")
    return value.replace("\r\n", "\n").strip()


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _uri(text: str) -> str:
    if not (_URI.fullmatch(text) and text.isprintable()):
        raise ValueError(
            f"is {quoted(text)}, but must be human:, agent: or service: and then a name "
            "without spaces."
        )
    return text


_PLAIN = BeforeValidator(_plain)

Id = Annotated[str, Field(min_length=1, max_length=ID_LIMIT), _PLAIN]
Name = Annotated[str, Field(min_length=1, max_length=NAME_LIMIT), _PLAIN, AfterValidator(_one_line)]
Uri = Annotated[str, Field(min_length=1, max_length=URI_LIMIT), _PLAIN, AfterValidator(_uri)]
Note = Annotated[str, Field(min_length=1, max_length=NOTE_LIMIT), _PLAIN]
Account = Annotated[str, Field(min_length=1, max_length=ACCOUNT_LIMIT), _PLAIN]
Document = Annotated[str, Field(min_length=1, max_length=DOCUMENT_LIMIT), _PLAIN]
Notes = Annotated[list[Note], Field(max_length=LIST_LIMIT)]
Offset = Annotated[int, Field(ge=0, le=10**12)]
PageSize = Annotated[int, Field(ge=1, le=1_000)]


# Kinds of value that assets, procedures, facts and cases share.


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
