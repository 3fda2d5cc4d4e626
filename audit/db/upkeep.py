"""Looking after the database: mostly what SQLite needs and a server does for itself."""

import logging
import os
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from audit.db.locks import WaitingRoom, locked
from audit.refusals import Unavailable

logger = logging.getLogger(__name__)

MOVED = ".moved"  # ends the name of a SQLite file that `metis move` has left behind

_UNDECLARED_POOLER = (
    "The database is behind a pooler; set DATABASE_POOL_MODE, as "
    "docs/operating/several-hosts.md says."
)
_waiting_rooms: dict[str, WaitingRoom] = defaultdict(WaitingRoom)
_thread = threading.local()


def database_unavailable(error: Exception) -> Unavailable:
    logger.error("The database failed: %s", error)
    note_failure(error)
    # A commit that was cut off may still have been made. Repeating a verb does no harm.
    return Unavailable(
        "The record cannot be reached just now, so nothing is served or confirmed; try again."
    )


def why_unusable(error: Exception) -> str:
    """Says why the database cannot be used, in enough detail for the operator."""
    if "unsupported startup parameter" in str(error):  # as PgBouncer refuses our time limits
        return _UNDECLARED_POOLER
    return f"The database cannot be used: {str(error).splitlines()[0]}."


def prepare_database() -> None:
    """Create or upgrade the embedded database. Any other is its operator's to migrate."""
    if connection.vendor == "postgresql":
        _check_pooler()
    if not settings.METIS_EMBEDDED_DATABASE:
        if is_behind():
            raise Unavailable("The database's tables are not up to date; run `metis migrate`.")
        return
    if has_moved():
        raise Unavailable("This site has moved to PostgreSQL; set DATABASE_URL.")
    with locked(settings.METIS_HOME / "migrate.lock"):
        if is_behind():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _check_pooler() -> None:
    """Names a mistake with a connection pooler, which would otherwise show only under load."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('lock_timeout'), pg_backend_pid()")
        lock_timeout, process = cursor.fetchone()
    if not connection.settings_dict["POOL_MODE"]:
        if process != connection.connection.info.backend_pid:  # a pooler makes up an id
            raise Unavailable(_UNDECLARED_POOLER)
    elif lock_timeout == "0":
        raise Unavailable(
            "One stuck writer would hold up every caller; run "
            "`ALTER ROLE metis SET lock_timeout = '10s'` for Metis's role, and restart the pooler."
        )


def has_moved() -> bool:
    return Path(f"{connection.settings_dict['NAME']}{MOVED}").exists()


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def writers_queue(wanted: str, *, urgent: bool = False) -> AbstractContextManager[object]:
    """Where a writer waits before its transaction. `wanted` names the lock that it will take.

    SQLite's take turns at a file, since its own busy handler polls, and starves some of them. A
    caller who is already in a transaction may hold what the queue waits for, and so skips it.
    """
    if connection.in_atomic_block:
        return nullcontext()
    if connection.vendor != "sqlite":
        return nullcontext() if urgent else waiting_room(wanted)
    return nullcontext() if getattr(_thread, "has_the_turn", False) else _turn_at_the_file()


@contextmanager
def _turn_at_the_file() -> Iterator[None]:
    """What runs on commit still has the turn, and would wait for itself if it queued again."""
    with locked(Path(f"{connection.settings_dict['NAME']}.lock")):
        _thread.has_the_turn = True
        try:
            yield
        finally:
            _thread.has_the_turn = False


def waiting_room(wanted: str) -> AbstractContextManager[object]:
    """SQLite has none, since one stuck writer there holds up every workspace anyway."""
    return nullcontext() if connection.vendor == "sqlite" else _waiting_rooms[wanted]


def outwait_other_writers() -> None:
    """Lets this transaction wait minutes for a lock, and not seconds. SQLite's writers all do."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = '5min'")  # less than the proxy waits


def scrub_write_ahead_log() -> None:
    """Drop old copies of erased words from SQLite's log, unless a long reader still needs it."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout")
        (patience,) = cursor.fetchone()
        cursor.execute("PRAGMA busy_timeout=250")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout={patience}")


# Finds out whether the database can still grow. One on a full disk goes on answering reads.
#
# Anyone may ask, through the readiness probe, so asking writes nothing while all is well.

_BYTES = 1_000_000  # more than either database adds to its files for one answer
_NO_ROOM = {"53100", "SQLITE_FULL", "SQLITE_IOERR_WRITE"}  # the first is PostgreSQL's code for it

_ran_out = threading.Event()


def note_failure(error: Exception) -> None:
    """Neither a quota nor PostgreSQL's disk can be seen from here, so real writes tell us."""
    if _NO_ROOM & {getattr(error.__cause__, name, "") for name in ("sqlstate", "sqlite_errorname")}:
        _ran_out.set()


def can_grow() -> bool:
    if connection.vendor == "sqlite":
        file = _sqlite_file()
        if not os.access(file, os.W_OK) or shutil.disk_usage(file.parent).free < _BYTES:
            return False
    else:
        with connection.cursor() as cursor:
            cursor.execute("SHOW transaction_read_only")
            if cursor.fetchone() == ("on",):
                return False
    if _ran_out.is_set():
        _try_for_room(int(time.monotonic()))
    return not _ran_out.is_set()


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"]).resolve()


@lru_cache(maxsize=1)
def _try_for_room(second: int) -> None:
    """Takes new space and gives it back, once a second at most, until that has worked once."""
    try:
        if connection.vendor == "sqlite":
            with TemporaryFile(dir=_sqlite_file().parent) as file:
                file.write(bytes(_BYTES))
        else:
            with connection.cursor() as cursor:
                cursor.execute(
                    "CREATE TEMPORARY TABLE metis_room ON COMMIT DROP AS "  # noqa: S608 - a constant
                    f"SELECT repeat('x', 1000) FROM generate_series(1, {_BYTES // 1_000})"
                )
    except (DatabaseError, OSError) as error:
        logger.error("The database cannot grow: %s", str(error).partition("\n")[0])
    else:
        _ran_out.clear()
