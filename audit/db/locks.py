"""Taking turns: at a file, among processes, and at a workspace, among one process's threads."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from django.core.files import locks

from audit.refusals import Unavailable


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


class WaitingRoom:
    """Lets a few threads at a time wait for one workspace, so that it cannot tie them all up.

    The rest queue for as long as those few keep moving, and are turned away once they stop.
    """

    PLACES = 4  # half of a web process's threads
    STUCK_SECONDS = 3

    def __init__(self) -> None:
        self._places = threading.Semaphore(self.PLACES)
        self._moved_at = time.monotonic()

    def __enter__(self) -> None:
        while not self._places.acquire(timeout=max(self._patience(), 0)):
            if self._patience() <= 0:
                raise Unavailable("Another change is holding this workspace up; try again.")
        self._moved_at = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._moved_at = time.monotonic()
        self._places.release()

    def _patience(self) -> float:
        return self._moved_at + self.STUCK_SECONDS - time.monotonic()
