"""Finds out whether the database can still grow. One on a full disk goes on answering reads.

Anyone may ask, through the readiness probe, so asking writes nothing while all is well.
"""

import logging
import os
import shutil
import threading
import time
from functools import lru_cache
from pathlib import Path

from django.db import DatabaseError, connection

logger = logging.getLogger(__name__)

_BYTES = 1_000_000  # more than either database adds to its files for one answer
_DISK_FULL = "53100"  # PostgreSQL's code for it

_ran_out = threading.Event()


def note_failure(error: Exception) -> None:
    """PostgreSQL cannot be asked how much room it has, so this process learns from real writes."""
    if getattr(error.__cause__, "sqlstate", None) == _DISK_FULL:
        _ran_out.set()


def can_grow() -> bool:
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"]).resolve()
        return os.access(database, os.W_OK) and shutil.disk_usage(database.parent).free >= _BYTES
    with connection.cursor() as cursor:
        cursor.execute("SHOW transaction_read_only")
        if cursor.fetchone() == ("on",):
            return False
    if _ran_out.is_set():
        _try_for_room(int(time.monotonic()))
    return not _ran_out.is_set()


@lru_cache(maxsize=1)
def _try_for_room(second: int) -> None:
    """Takes new space and gives it back, once a second at most, until that has worked once."""
    try:
        with connection.cursor() as cursor:
            cursor.execute(
                "CREATE TEMPORARY TABLE metis_room ON COMMIT DROP AS "  # noqa: S608 - a constant
                f"SELECT repeat('x', 1000) FROM generate_series(1, {_BYTES // 1_000})"
            )
    except DatabaseError as error:
        logger.error("The database cannot grow: %s", str(error).partition("\n")[0])
    else:
        _ran_out.clear()
