"""Copying a PostgreSQL database out of a site, and into one, with PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from django.db import DatabaseError, connection, transaction

from audit.refusals import Conflict, InvalidInput, NotFound

_COPY = re.compile(rb"COPY \S+ \(.*\) FROM stdin;\n")
_END_OF_COPY = b"\\.\n"
# Commands for psql alone, and a setting that newer programs write but older servers lack.
# Metis needs no extension, and its role may not create the ones that an administrator added.
_LEFT_OUT = (b"\\restrict ", b"\\unrestrict ", b"SET transaction_timeout ", b"CREATE EXTENSION ")


def is_empty() -> bool:
    return not connection.introspection.table_names()


def require_empty(*, is_a_trial: bool) -> None:
    if not is_empty():
        why = "A dry run needs one too, and leaves it empty" if is_a_trial else "Do not migrate it"
        raise Conflict(
            f"The database {connection.settings_dict['NAME']} has tables already; set "
            f"DATABASE_URL to an empty one. {why}."
        )


def dump(target: Path) -> None:
    from psycopg.conninfo import make_conninfo
    from psycopg.pq import Conninfo

    known = {option.keyword.decode() for option in Conninfo.get_defaults()}
    given = {k: v for k, v in connection.get_connection_params().items() if k in known}
    # Any user of the host can read a command line, so the password is not on it.
    secret = {"PGPASSWORD": given.pop("password")} if "password" in given else {}
    words = ["--format=custom", "--extension=plpgsql", "--no-password", f"--file={target}"]
    with _running("pg_dump", *words, f"--dbname={make_conninfo(**given)}", **secret):
        pass


def check(dumped: Path) -> None:
    try:
        with _running("pg_restore", f"--file={os.devnull}", str(dumped.resolve())):
            pass
    except InvalidInput as refusal:
        raise InvalidInput(f"{dumped} cannot be read. {refusal}") from None


def faults(dumped: Path) -> Iterator[str]:
    """pg_dump has read every row, but no index. The server counts the bad pages that anyone met."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT checksum_failures FROM pg_stat_database WHERE datname = current_database()"
        )
        (failures,) = cursor.fetchone()
    if failures:
        yield (
            f"PostgreSQL has met a damaged page (checksum failures: {failures}); its log says "
            "where. Once that is mended, `SELECT pg_stat_reset()` ends this warning."
        )


@contextmanager
def loaded(
    dumped: Path, stage: Path, migrate: Callable[[], None], *, is_a_trial: bool
) -> Iterator[None]:
    """Loads, migrates and runs the block in one transaction, so nobody sees half a restore."""
    check(dumped)
    with transaction.atomic():
        words = ["--no-owner", "--no-acl", "--no-comments", "--no-tablespaces", "--file=-"]
        with _running("pg_restore", *words, str(dumped.resolve())) as script:
            _run_script(script)
        with connection.cursor() as cursor:
            # The script empties the search path. A table with checks pending cannot be altered.
            cursor.execute("RESET ALL; SET TIME ZONE 'UTC'; SET CONSTRAINTS ALL IMMEDIATE")
            migrate()
            cursor.execute("SET CONSTRAINTS ALL DEFERRED; ANALYZE")
        yield
        transaction.set_rollback(is_a_trial)


def _run_script(script: Iterator[bytes]) -> None:
    """pg_restore would use a connection of its own, and so commit too early."""
    statements: list[bytes] = []
    try:
        with connection.wrap_database_errors, connection.connection.cursor() as cursor:
            for line in script:
                if _COPY.fullmatch(line):
                    cursor.execute(b"".join(statements), prepare=False)
                    statements.clear()
                    with cursor.copy(line) as copy:
                        for row in takewhile(_END_OF_COPY.__ne__, script):
                            copy.write(row)
                elif not line.startswith(_LEFT_OUT):
                    statements.append(line)
            cursor.execute(b"".join(statements), prepare=False)
    except DatabaseError as error:
        raise Conflict(f"PostgreSQL could not load the backup: {_first_line(error)}.") from None


@contextmanager
def _running(name: str, *words: str, **environment: str) -> Iterator[Any]:
    """Gives the program's output, and refuses with its own complaint if it fails."""
    if not (program := shutil.which(name)):
        raise NotFound(f"{name} is not on the PATH; install PostgreSQL's client programs.")
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(  # noqa: S603 - no shell reads the words
            [program, *words], stdout=subprocess.PIPE, stderr=errors, env=os.environ | environment
        ) as process:
            yield process.stdout
        if process.returncode:
            errors.seek(0)
            said = _first_line(errors.read().decode(errors="replace") or "it was stopped")
            raise InvalidInput(f"{name} failed: {said.removeprefix(f'{name}: error: ')}.")


def _first_line(said: object) -> str:
    return str(said).strip().partition("\n")[0].rstrip(".")
