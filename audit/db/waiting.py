"""Taking turns at a workspace, among one process's threads."""

import threading
import time

from audit.refusals import Unavailable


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
