"""Taking turns at a file, among processes. Waiters sleep in the kernel, so none is starved."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from django.core.files import locks

# On Windows nobody else can read a locked file, so the lock is put on an empty file beside it.
LOCKS_STOP_READERS = sys.platform == "win32"


class Held(TimeoutError):
    pass


@contextmanager
def locked(path: Path, *, patience: float | None = None) -> Iterator[BinaryIO]:
    """Open a file for reading and appending, and hold it against every other holder.

    Anyone may still read it. A crash releases it. With `patience`, in seconds, the wait ends in
    `Held`.
    """
    is_beside = LOCKS_STOP_READERS and path.suffix != ".lock"
    with _opened(Path(f"{path}.lock") if is_beside else path) as lock:
        deadline = time.monotonic() + (patience or 0)
        while not locks.lock(lock, locks.LOCK_EX | (0 if patience is None else locks.LOCK_NB)):
            if time.monotonic() >= deadline:
                raise Held("another process is holding it")
            time.sleep(0.001)
        try:
            with _opened(path) as file:  # closed, and so flushed, before the lock is released
                yield file
        finally:
            locks.unlock(lock)


def _opened(path: Path) -> BinaryIO:
    try:
        return path.open("a+b")
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a+b")
