"""Copying a SQLite database out of a site, and into one."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from django.db import connection, transaction

from audit.db.upkeep import MOVED
from audit.refusals import Conflict, InvalidInput
from metis_site.ops.backup import folder

# The ordinary tables, or else the virtual ones, which have no pages of their own.
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND (rootpage = 0) = ?"


def is_empty() -> bool:
    """Looks at the files, since connecting would create one."""
    files = (Path(f"{_file()}{ending}") for ending in ("", "-wal", MOVED))
    return not any(file.exists() and file.stat().st_size for file in files)


def require_empty(*, is_a_trial: bool) -> None:
    if not (is_a_trial or is_empty()):
        raise Conflict(
            f"There is a database at {_file()} already. Stop every Metis process, and move it "
            "away with its -wal file, or rename the whole of METIS_HOME."
        )


def dump(target: Path) -> None:
    """VACUUM INTO reads one snapshot, beside writers, and leaves out the free pages."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(target)])


def check(dumped: Path) -> None:
    """Leaves out the search index, which can be rebuilt, and so is no reason to refuse a copy."""
    try:
        with closing(sqlite3.connect(f"{dumped.resolve().as_uri()}?immutable=1", uri=True)) as copy:
            tables = copy.execute(_TABLES, [False]).fetchall()
            verdicts = (copy.execute(f'PRAGMA integrity_check("{name}")') for (name,) in tables)
            verdict = next(
                (said for (said,) in chain.from_iterable(verdicts) if said != "ok"), None
            )
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict:
        raise InvalidInput(f"The database in {dumped} is damaged ({' '.join(verdict.split())}).")


def faults(dumped: Path) -> Iterator[str]:
    """FTS5's own check takes the write lock, so it runs on the copy, which it does not change."""
    with closing(sqlite3.connect(dumped)) as copy:
        for (name,) in copy.execute(_TABLES, [True]).fetchall():
            try:
                copy.execute(f"INSERT INTO {name} ({name}) VALUES ('integrity-check')")  # noqa: S608 - our own table
            except sqlite3.DatabaseError:
                yield f"The search index {name} is damaged; run `metis sweep --reindex`."


@contextmanager
def loaded(
    dumped: Path, stage: Path, migrate: Callable[[], None], *, is_a_trial: bool
) -> Iterator[None]:
    """The connection is to a copy on the stage, which becomes the site's only at the very end."""
    check(dumped)
    real, staged = _file(), stage / dumped.name
    folder.copy(dumped, staged)
    connection.close()
    connection.settings_dict["NAME"] = staged
    try:
        migrate()  # SQLite cannot alter tables inside a transaction
        with transaction.atomic():
            yield
    finally:
        connection.close()  # which folds the write-ahead log into the file
        connection.settings_dict["NAME"] = real
    if not is_a_trial:
        _put_in_place(staged, real)


def _put_in_place(staged: Path, real: Path) -> None:
    real.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if staged.stat().st_dev != real.parent.stat().st_dev:
        folder.copy(staged, staged := Path(f"{real}.restoring"))
    require_empty(is_a_trial=False)
    staged.replace(real)
    folder.sync(real.parent)


def _file() -> Path:
    return Path(connection.settings_dict["NAME"])
