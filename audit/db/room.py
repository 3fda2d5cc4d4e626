"""Finds out whether the database can still grow. One on a full disk goes on answering reads."""

import logging
import os
import tempfile
from pathlib import Path

from django.db import DatabaseError, connection

logger = logging.getLogger(__name__)

_BYTES = 1_000_000  # more than either database adds to its files for one answer


def can_grow() -> bool:
    """Takes new space and gives it back. Rewriting a row would need none, and so prove nothing."""
    try:
        if connection.vendor == "sqlite":
            _write_beside(Path(connection.settings_dict["NAME"]))
        else:
            _fill_a_temporary_table()
    except (OSError, DatabaseError) as error:
        logger.error("The database cannot grow: %s", str(error).partition("\n")[0])
        return False
    return True


def _write_beside(database: Path) -> None:
    with tempfile.TemporaryFile(dir=database.resolve().parent) as file:
        file.write(os.urandom(_BYTES))  # which no filesystem can compress


def _fill_a_temporary_table() -> None:
    """Its rows skip the write-ahead log. A server that has turned read-only refuses it too."""
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE TEMPORARY TABLE metis_room ON COMMIT DROP AS "  # noqa: S608 - a constant
            f"SELECT repeat('x', 1000) FROM generate_series(1, {_BYTES // 1_000})"
        )
