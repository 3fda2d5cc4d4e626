"""Reads a JSON object that is too large for memory, one item of each of its members at a time."""

import codecs
import json
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from audit.inputs.files import without_repeats
from audit.refusals import InvalidInput

Events = Iterator[tuple[str, Any]]


@contextmanager
def members_in(path: Path) -> Iterator[Iterator[tuple[str, Any]]]:
    """Gives each member's name and value; `-` is standard input.

    An array comes as an iterator of its items, and an object as one of its (key, value) pairs.
    Either is good only until the next member is asked for.
    """
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            source: Any = file
            if not (start := source.peek(4)).strip():
                raise InvalidInput(f"{path} is empty; it should hold JSON.")
            text = codecs.getreader(json.detect_encoding(start))(source)
            in_utf8 = SimpleNamespace(read=lambda size: text.read(size).encode())
            yield _members(ijson.basic_parse(in_utf8), path)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InvalidInput(f"{path} is not Unicode text; save it as UTF-8.") from None
    except ijson.JSONError as error:
        why = str(error).splitlines()[0].rstrip(".")
        raise InvalidInput(f"{path} is not JSON, or is cut short: {why}.") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply; flatten it.") from None


def _members(events: Events, path: Path) -> Iterator[tuple[str, Any]]:
    if next(events)[0] != "start_map":
        raise InvalidInput(f"{path} should hold a JSON object.")
    names = []
    for _, name in iter(events.__next__, ("end_map", None)):
        names.append((name, None))
        event, value = next(events)
        if event in _READERS:
            yield name, (items := _READERS[event](events))
            deque(items, maxlen=0)  # whatever the caller left
        else:
            yield name, _value(events, event, value)
    without_repeats(names)
    deque(events, maxlen=0)  # so that anything after the object is refused


def _pairs(events: Events) -> Iterator[tuple[str, Any]]:
    for event, key in events:
        if event == "end_map":
            return
        kind, value = next(events)
        yield key, value if kind == "string" else _value(events, kind, value)


def _items(events: Events) -> Iterator[Any]:
    for event, value in events:
        if event == "end_array":
            return
        yield _value(events, event, value)


_READERS = {"start_map": _pairs, "start_array": _items}


def _value(events: Events, event: str, value: Any) -> Any:
    """ijson's own builder would keep the last of two values for one key."""
    if event == "start_map":
        return without_repeats(list(_pairs(events)))
    if event == "start_array":
        return list(_items(events))
    return float(value) if isinstance(value, Decimal) else value
