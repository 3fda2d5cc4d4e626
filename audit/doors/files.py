"""Reading files: text and JSON as people really save them, and the site's own secrets."""

import json
import os
import secrets
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from audit.refusals import InvalidInput, quoted

REQUEST_LIMIT = 1_000_000

# Code pages for other alphabets look too much alike to tell apart, so a person names those.
_RECOGNISED = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "utf_32_le",
    "utf_32_be",
    "cp1252",
]


class UnknownEncoding(InvalidInput):
    """A door that lets a person name the encoding adds how to do so."""


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content; `-` is standard input."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with path.open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > limit:
        raise InvalidInput(f"{path} is too large; the limit is {limit // 1_000_000} MB.")
    return data


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Text in the encoding named, or else in Unicode or Windows-1252."""
    if encoding:
        try:
            text = data.decode(encoding)
        except LookupError:
            raise InvalidInput(
                f"is {quoted(encoding)}, which is not known; name one such as cp1250.",
                field="encoding",
            ) from None
        except UnicodeError:
            raise UnknownEncoding(f"{name} is not text in {encoding}.") from None
    else:
        from charset_normalizer import from_bytes

        if (match := from_bytes(data, cp_isolation=_RECOGNISED).best()) is None:
            raise UnknownEncoding(
                f"{name} is not text in an encoding that Metis recognises; save it as UTF-8."
            )
        text = str(match)
    return text.lstrip("\ufeff").rstrip("\x1a")


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise InvalidInput(f"{name} is empty; it should hold JSON.") from None
        raise InvalidInput(
            f"{name} is not JSON at line {error.lineno}, column {error.colno}. Check the quotation "
            "marks, commas and brackets there."
        ) from None
    except RecursionError:
        raise InvalidInput(f"{name} is nested too deeply; flatten it.") from None
    except ValueError:
        raise InvalidInput(f"{name} holds a number with too many digits.") from None


def read_json(path: Path) -> Any:
    return parse_json(decode(read_bytes(path, REQUEST_LIMIT), str(path)), str(path))


def stored_secret(path: Path) -> str:
    """Read a secret, generating it the first time. Processes that race agree on one."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent)  # mode 0600
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(secrets.token_urlsafe(50))
        with suppress(FileExistsError):
            os.link(draft, path)
        Path(draft).unlink()
    return path.read_text(encoding="utf-8").strip()


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two values in silence, which could be the lower of two risks."""
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _times),) = Counter(key for key, _value in pairs).most_common(1)
        raise InvalidInput(f"{quoted(key)} is given twice in one object; give it once.")
    return found


# Small files that one process rewrites while others read them.

# Windows refuses to rename or open a file for the moment that another process has it in hand.
RETRY_SECONDS = 2 if sys.platform == "win32" else 0

T = TypeVar("T")


def write_whole(path: Path, content: bytes) -> None:
    """A reader meets the old content or the new, and never half of it."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.draft")
    try:
        draft.write_bytes(content)
        _once_free(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def read_whole(path: Path) -> bytes:
    return _once_free(path.read_bytes)


def _once_free(attempt: Callable[[], T]) -> T:
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return attempt()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.01)
