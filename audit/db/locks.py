"""Taking turns at a file, among processes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from django.core.files import locks


class Held(TimeoutError):
    pass


@contextmanager
def locked(path: Path, *, patience: float | None = None) -> Iterator[BinaryIO]:
    """Open a file for reading and appending, and hold it against every other holder.

    A crash releases it. With `patience`, in seconds, the wait ends in `Held`.
    """
    with _opened(path) as file:
        if patience is None:
            locks.lock(file, locks.LOCK_EX)
        else:
            deadline = time.monotonic() + patience
            while not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
                if time.monotonic() >= deadline:
                    raise Held("another process is holding it")
                time.sleep(0.001)
        yield file


def _opened(path: Path) -> BinaryIO:
    try:
        return path.open("a+b")
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a+b")
