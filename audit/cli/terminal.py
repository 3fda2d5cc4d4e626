"""Tables and lists for a terminal. Users' text cannot move the cursor or forge a row."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from django.utils import timezone

# Control characters other than tabs and line ends, and the marks that reorder a line.
_STEERING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def inert(text: str) -> str:
    """Escapes what a terminal would obey. JSON text still means the same afterwards."""
    return _STEERING.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{timezone.localtime(value):%Y-%m-%d %H:%M}"
    if isinstance(value, list | tuple):
        parts = [*map(cell, value)]
        joined = (part + (" " if part.endswith(".") else "; ") for part in parts[:-1])
        return "".join([*joined, *parts[-1:]]) or "-"
    text = " ".join(("" if value is None else str(value)).split())
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text) or "-"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> str:
    lines = [[heading.upper() for heading in headings], *([*map(cell, row)] for row in rows)]
    if len(lines) == 1:
        return empty
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(_padded, line, widths)).rstrip() for line in lines)


def details(pairs: Mapping[str, object]) -> str:
    width = max(map(_width, pairs))
    return "\n".join(f"{_padded(name, width)}  {cell(value)}" for name, value in pairs.items())


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))
