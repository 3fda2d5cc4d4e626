"""Small files that one process rewrites while others read them."""

import secrets
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

# Windows refuses to rename or open a file for the moment that another process has it in hand.
PATIENCE_SECONDS = 2 if sys.platform == "win32" else 0

T = TypeVar("T")


def write(path: Path, content: bytes) -> None:
    """A reader meets the old content or the new, and never half of it."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.draft")
    try:
        draft.write_bytes(content)
        _once_free(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def read(path: Path) -> bytes:
    return _once_free(path.read_bytes)


def _once_free(attempt: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return attempt()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.01)
