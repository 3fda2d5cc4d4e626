"""Taking turns: among processes at a file, and among threads at a workspace."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from django.core.files import locks

from audit.refusals import Unavailable

# Taking turns at a file, among processes. Waiters sleep in the kernel, so none is starved.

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


# Taking turns at a workspace, among one process's threads.


class WaitingRoom:
    """Lets a few threads at a time wait for one workspace, so that it cannot tie them all up.

    The rest queue for as long as those few keep moving, and are turned away once they stop.
    """

    PLACES = 4  # half of a web process's threads
    STUCK_SECONDS = 3

    def __init__(self) -> None:
        self._places = threading.Semaphore(self.PLACES)
        self._moved_at = time.monotonic()
        self._thread = threading.local()  # a thread that enters again keeps its one place

    def __enter__(self) -> None:
        depth = getattr(self._thread, "depth", 0)
        while not (depth or self._places.acquire(timeout=max(self._patience(), 0))):
            if self._patience() <= 0:
                raise Unavailable("Another change is holding this workspace up; try again.")
        self._moved_at, self._thread.depth = time.monotonic(), depth + 1

    def __exit__(self, *_: object) -> None:
        self._moved_at = time.monotonic()
        self._thread.depth -= 1
        if not self._thread.depth:
            self._places.release()

    def _patience(self) -> float:
        return self._moved_at + self.STUCK_SECONDS - time.monotonic()
