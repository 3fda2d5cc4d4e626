"""Taking turns at a file, among processes. Waiters sleep in the kernel, so none is starved."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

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
    bearer = _bearer_of(path)
    with _opened(bearer) as lock:
        _take(lock, patience)
        try:
            if bearer == path:
                yield lock
            else:
                with _opened(path) as file:
                    yield file
        finally:
            _release(lock)


def is_held(path: Path) -> bool:
    """It neither waits nor makes the file."""
    try:
        with _bearer_of(path).open("rb") as lock:
            if was_free := _lock(lock, wait=False):
                _release(lock)
    except FileNotFoundError:
        return False
    return not was_free


def _bearer_of(path: Path) -> Path:
    return Path(f"{path}.lock") if LOCKS_STOP_READERS and path.suffix != ".lock" else path


def _opened(path: Path) -> BinaryIO:
    try:
        return path.open("a+b")
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a+b")


def _take(file: BinaryIO, patience: float | None) -> None:
    deadline = time.monotonic() + (patience or 0)
    while not _lock(file, wait=patience is None):
        if time.monotonic() >= deadline:
            raise Held("another process is holding it")
        time.sleep(0.001)


if sys.platform == "win32":
    from portalocker import AlreadyLocked, LockException, LockFlags
    from portalocker.portalocker import Win32Locker

    # portalocker's default for Windows polls once a second, and gives up after ten.
    _locker = Win32Locker()

    def _lock(file: BinaryIO, *, wait: bool) -> bool:
        try:
            _locker.lock(file, LockFlags.EXCLUSIVE | (0 if wait else LockFlags.NON_BLOCKING))
        except AlreadyLocked:
            return False
        except LockException as error:
            raise OSError(f"{file.name} cannot be locked: {error.strerror}") from error
        return True

    def _release(file: BinaryIO) -> None:
        """Windows may take its time over a lock whose file was only closed."""
        _locker.unlock(file)

else:
    # portalocker would make the same call, but importing it costs each command a tenth of a second.
    import fcntl

    def _lock(file: BinaryIO, *, wait: bool) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def _release(file: BinaryIO) -> None:
        """Closing the file releases it, after the last write has been flushed."""
