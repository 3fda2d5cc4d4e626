"""Reading files: text and JSON as people really save them, and the site's own secrets."""

import codecs
import json
import os
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from audit.refusals import InvalidInput, quoted

REQUEST_LIMIT = 1_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # first, since it starts with UTF-16's mark
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or UTF-32, or else Windows-1252, which older Windows programs save."""
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)][:1]
    if not encodings and b"\x00" in data[:4]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            return data.decode(encoding).lstrip("\ufeff").rstrip("\x1a")
        except UnicodeDecodeError:
            continue
    raise InvalidInput(f"{name} is not text in an encoding that Metis knows; save it as UTF-8.")


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise InvalidInput(f"{name} is empty; it should hold JSON.") from None
        raise InvalidInput(
            f"{name} is not JSON at line {error.lineno}, column {error.colno}: {error.msg}."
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
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_urlsafe(50))
        with suppress(FileExistsError):
            os.link(draft, path)
        Path(draft).unlink()
    return path.read_text().strip()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two values in silence, which could be the lower of two risks."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InvalidInput(f"{quoted(key)} is given twice in one object; give it once.")
        found[key] = value
    return found
