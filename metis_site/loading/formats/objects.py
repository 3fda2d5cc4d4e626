"""Reads JSON and JSON Lines, where each row is an object."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from audit.inputs.files import parse_json
from audit.refusals import InvalidInput

_MOST_VALUES = 4_000_000  # one JSON value is parsed whole, at up to 100 bytes for each inside it


def is_json(name: str, text: str) -> bool:
    has_the_ending = PurePath(name).suffix.lower() in (".json", ".jsonl", ".ndjson")
    return has_the_ending or bool(re.match(r"\s*(\[\s*)?{", text))


def numbered(name: str, text: str) -> Iterator[tuple[int, Any]]:
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\S", text):
        for number, line in enumerate(re.finditer(r"[^\n]*\n?", text), start=1):
            if line[0].strip():
                yield number, _parsed(line[0], f"{name}, row {number},")
        return
    whole = _parsed(text, name)
    if isinstance(whole, dict) and len(whole) == 1 and isinstance(*whole.values(), list):  # type: ignore[call-arg]
        (whole,) = whole.values()
    yield from enumerate(whole if isinstance(whole, list) else [whole], start=1)


def _parsed(text: str, name: str) -> Any:
    if sum(map(text.count, ",[{")) > _MOST_VALUES:
        raise InvalidInput(
            f"{name} holds too many values; the limit is {_MOST_VALUES:,}. Save it as JSON Lines."
        )
    return parse_json(text, name)
