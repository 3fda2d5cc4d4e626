"""A lock on a file, shared by threads and processes, that a crash releases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from django.core.files import locks


@contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """Open a file for reading and appending, and hold it against every other holder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        locks.lock(file, locks.LOCK_EX)
        yield file
