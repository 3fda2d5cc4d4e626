"""Runs functions in a child process, with optional caps on its memory and processor time.

Use it for work that could crash, run away, or take a server's memory and interpreter from the
agents. Calls and results are pickled over the child's pipes. `multiprocessing` would not do: it
imports the caller's script again, and a Celery worker may not use it.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import IO, Any, Self, TypeVar

from audit.refusals import InvalidInput, Refusal

T = TypeVar("T")


class ChildDied(Exception):
    """The child passed a cap, crashed or was killed."""


class Child:
    """Use it in a `with`. The process starts at the first call, and again after it has died.

    `memory` is in bytes, and `seconds` is the processor time for each call. 0 means no cap.
    """

    def __init__(self, *, memory: int = 0, seconds: float = 0) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, str(memory), str(seconds)]
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object = None, *_: object) -> None:
        if process := self._process:
            self._process = None
            if error:  # otherwise it is idle, and ends when its input is closed
                process.kill()
            with suppress(OSError):  # a pipe may hold what the child never read
                process.__exit__(None, None, None)

    def call(
        self,
        function: Callable[..., T],
        /,
        *args: Any,
        progress: Callable[..., object] | None = None,
        **kwargs: Any,
    ) -> T:
        """Returns the function's result. Its refusal is raised here, as `InvalidInput`.

        With `progress`, the function gets an argument of that name, whose calls are relayed here.
        """
        self._process = self._process or subprocess.Popen(  # noqa: S603 - this very module
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        with suppress(OSError):  # it has died, as the read below will find
            _send(self._process.stdin, function, args, kwargs, progress is not None)
        while True:
            try:
                kind, value = pickle.load(self._process.stdout)  # noqa: S301 - from `_serve`
            except (EOFError, pickle.UnpicklingError) as error:
                self.__exit__(error)
                raise ChildDied from None
            if kind == "result":
                result: T = value
                return result
            if kind == "refusal":
                raise InvalidInput(value["problem"], field=value["field"])
            if progress:
                progress(*value)


def _send(pipe: IO[bytes], *message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve(memory: int, seconds: float) -> None:
    """The child's side. It ends when it finds that the parent has gone."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that what a library prints cannot be taken for an answer
    allow_more_time = _impose_caps(memory, seconds)
    while True:
        function, args, kwargs, reports = pickle.load(sys.stdin.buffer)  # noqa: S301 - from `call`
        if reports:
            kwargs["progress"] = lambda *news: _send(answers, "progress", news)
        allow_more_time()
        try:
            _send(answers, "result", function(*args, **kwargs))
        except Refusal as refusal:
            _send(answers, "refusal", {"problem": refusal.problem, "field": refusal.field})
        del args, kwargs  # the next call needs their memory


def _impose_caps(memory: int, seconds: float) -> Callable[[], object]:
    """Returns what to call before each piece of work, to renew its allowance of time."""
    if sys.platform != "linux":  # Windows has no such limits, and macOS ignores that on memory
        return Watchdog(memory or inf, seconds or inf).allow_more_time
    else:  # noqa: RET505 (so that mypy skips it on other platforms)
        import resource

        in_force, _ = resource.getrlimit(resource.RLIMIT_AS)
        if memory and (in_force == resource.RLIM_INFINITY or in_force > memory):
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        return lambda: signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal is fatal


class Watchdog:
    """A thread that looks fifty times a second, so the caps can be passed by a little."""

    def __init__(self, most_memory: float, most_seconds: float) -> None:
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


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, MemoryError, KeyboardInterrupt):
        _serve(int(sys.argv[1]), float(sys.argv[2]))
