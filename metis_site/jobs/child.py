"""Ends this process if it takes too much memory, or too much time over one document."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable


def impose(most_memory: int, most_seconds: float) -> Callable[[], object]:
    """Returns what to call before each document, to give it its own allowance of processor time."""
    if sys.platform != "linux":  # Windows has no such limits, and macOS ignores that on memory
        return Watchdog(most_memory, most_seconds).allow_more_time
    else:  # noqa: RET505 (so that mypy skips it on other platforms)
        import resource

        in_force, _ = resource.getrlimit(resource.RLIMIT_AS)
        if in_force == resource.RLIM_INFINITY or in_force > most_memory:
            resource.setrlimit(resource.RLIMIT_AS, (most_memory, most_memory))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        return lambda: signal.setitimer(signal.ITIMER_PROF, most_seconds)  # its signal is fatal


class Watchdog:
    """A thread that looks fifty times a second, so the caps can be passed by a little."""

    def __init__(self, most_memory: int, most_seconds: float) -> None:
        import psutil

        self._most_memory, self._most_seconds = most_memory, most_seconds
        self._process = psutil.Process()
        self.allow_more_time()
        threading.Thread(target=self._watch, daemon=True).start()

    def allow_more_time(self) -> None:
        self._deadline = time.process_time() + self._most_seconds

    def _watch(self) -> None:
        while (
            self._process.memory_info().rss <= self._most_memory
            and time.process_time() <= self._deadline
        ):
            time.sleep(0.02)
        os._exit(1)
