"""Reads a JSON object that is too large for memory, one item of each of its members at a time.

The standard library parses each item, so numbers and repeated keys are treated as in `parse_json`.
"""

import codecs
import json
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from audit.inputs.files import without_repeats
from audit.refusals import InvalidInput, quoted

ITEM_LIMIT = 16_000_000  # characters
_BLOCK = 1_000_000
_AFTER_A_NUMBER = 3  # characters that show it to be whole, and not cut off after its "e+"
_SPACE = re.compile(r"[ \t\r\n\x1a]*")
_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats)


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    if not (isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8"):
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


# Release 0.1.0 verified an export saved as Windows-1252, and a stream cannot be read twice.
codecs.register_error("metis.cp1252", _as_windows_text)


def members_in(path: Path) -> Iterator[tuple[str, Any]]:
    """Each member's name and value; `-` is standard input.

    An array comes as an iterator of its items, and an object as one of its (key, value) pairs.
    Either is good only until the next member is asked for.
    """
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            yield from _Reader(file, str(path)).members()
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None


class _Reader:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self.file, self.name, self._unread = file, name, file.read(4)
        encoding = json.detect_encoding(self._unread)
        self.decoder = codecs.getincrementaldecoder(encoding)("metis.cp1252")
        self.text, self.at, self.lines_dropped, self.is_all_read = "", 0, 0, False

    def members(self) -> Iterator[tuple[str, Any]]:
        if not self._peek():
            raise InvalidInput(f"{self.name} is empty; it should hold JSON.")
        names = set()
        for name in self._keys():
            if name in names:
                raise InvalidInput(f"{quoted(name)} is given twice in one object; give it once.")
            names.add(name)
            items: Iterator[Any]
            if self._peek() == "{":
                items = ((key, self._value()) for key in self._keys())
            elif self._peek() == "[":
                items = (self._value() for _ in self._places("[", "]"))
            else:
                yield name, self._value()
                continue
            yield name, items
            deque(items, maxlen=0)  # whatever the caller left
        if self._peek():
            raise self._not_json("Extra data")

    def _keys(self) -> Iterator[str]:
        for _ in self._places("{", "}"):
            if self._peek() != '"':
                raise self._not_json("Expecting a name in double quotes")
            key = self._value()
            self._take(":")
            yield key

    def _places(self, opening: str, closing: str) -> Iterator[None]:
        """Stops at the start of each item, which the caller then reads."""
        self._take(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self.at += 1
                yield
        self._take(closing)

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.at)
                if self.is_all_read or end + _AFTER_A_NUMBER <= len(self.text):
                    self.at = end
                    return value
            except json.JSONDecodeError as error:
                if self.is_all_read or len(self.text) - self.at > ITEM_LIMIT:
                    self.at = error.pos
                    raise self._not_json(error.msg) from None
            except RecursionError:
                raise InvalidInput(f"{self.name} is nested too deeply; flatten it.") from None
            except ValueError:
                raise InvalidInput(f"{self.name} holds a number with too many digits.") from None
            self._read_more()

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._not_json(f"Expecting '{mark}'")
        self.at += 1

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end of the file."""
        while True:
            if space := _SPACE.match(self.text, self.at):
                self.at = space.end()
            if self.at < len(self.text) or self.is_all_read:
                return self.text[self.at : self.at + 1]
            self._read_more()

    def _read_more(self) -> None:
        try:
            data = self.file.read(_BLOCK)
            more = self.decoder.decode(self._unread + data, final=not data)
        except OSError as error:
            raise InvalidInput(f"{self.name} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InvalidInput(
                f"{self.name} is not text in an encoding that Metis recognises; save it as UTF-8."
            ) from None
        self.lines_dropped += self.text.count("\n", 0, self.at)
        self.text, self.at = self.text[self.at :] + more, 0
        self._unread, self.is_all_read = b"", not data

    def _not_json(self, why: str) -> InvalidInput:
        line = self.lines_dropped + self.text.count("\n", 0, self.at) + 1
        if self.is_all_read and self.at >= len(self.text):
            why = "It ends too soon"
        return InvalidInput(f"{self.name} is not JSON at line {line}: {why}.")
