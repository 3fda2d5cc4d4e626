"""Moving a site from the embedded SQLite file to PostgreSQL.

`dumpdata` cuts times to milliseconds and forgets the ids of deleted rows, and the chain has
recorded both. So the rows are copied as they are, past every `save()` and signal.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.db import DatabaseError, connection, connections, models, transaction
from django.db.migrations.recorder import MigrationRecorder

from audit.chain.models import SuspectRow
from audit.chain.verification import verify_chain
from audit.db.upkeep import MOVED
from audit.doors.verbs import Result
from audit.models import Workspace
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, NotFound

_SOURCE = "embedded"
_FILLED_BY_MIGRATING: list[type[models.Model]] = [Permission, ContentType]


class Moved(Result):
    workspaces: int
    rows: int
    old_file: str


def move_to_postgresql(file: Path, progress: Callable[[int, int], None]) -> Moved:
    """All or nothing: the copy is committed only once every chain verifies in it."""
    if connection.vendor != "postgresql":
        raise InvalidInput("DATABASE_URL does not name PostgreSQL; set it to the new database.")
    if not file.is_file():
        raise NotFound(f"There is no {file} to move; name the file with --from.")
    every = apps.get_models(include_auto_created=True)
    tables = [model for model in every if model._meta.managed and not model._meta.proxy]
    tables.remove(SuspectRow)
    try:
        with _alone_in(file), transaction.atomic():
            _make_room(tables)
            rows = 0
            for done, model in enumerate(tables, start=1):
                rows += _copy(model)
                progress(done, len(tables))
            _count_on_from_the_same_ids(tables)
            workspaces = _verify()
            SuspectRow.objects.all().delete()  # the copy made one of each row that is watched
    except DatabaseError as error:
        cause = str(error).splitlines()[0]
        raise Conflict(f"The copy failed, so the site is still on SQLite: {cause}.") from None
    old = file.rename(f"{file}{MOVED}")
    return Moved(workspaces=workspaces, rows=rows, old_file=str(old))


@contextmanager
def _alone_in(file: Path) -> Iterator[None]:
    """A process that went on writing to the old file would fork each chain."""
    options = {"timeout": 1, "init_command": "PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; END"}
    source = {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": options}
    connections.settings[_SOURCE] = connections.configure_settings({"default": source})["default"]
    try:
        try:
            connections[_SOURCE].ensure_connection()
        except DatabaseError as error:
            if getattr(error.__cause__, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise
            raise Conflict(f"{file} is in use; stop every Metis process first.") from None
        applied = [
            set(MigrationRecorder(c).applied_migrations())
            for c in (connections[_SOURCE], connection)
        ]
        if applied[0] != applied[1]:
            raise Conflict(f"{file} is from another version; run `metis migrate` on it first.")
        yield
    finally:
        connections[_SOURCE].close()
        del connections[_SOURCE], connections.settings[_SOURCE]


def _make_room(tables: list[type[models.Model]]) -> None:
    for model in tables:
        if model not in _FILLED_BY_MIGRATING and model._base_manager.exists():
            raise Conflict(
                f"The new database has rows in {model._meta.db_table} already; give an empty one."
            )
    with connection.cursor() as cursor:
        for model in _FILLED_BY_MIGRATING:  # grants refer to them by id, so ours come along
            cursor.execute(f"DELETE FROM {model._meta.db_table}")  # noqa: S608 - Django's own name
    ContentType.objects.clear_cache()


def _copy(model: type[models.Model]) -> int:
    fields: list[Any] = [f for f in model._meta.local_concrete_fields if not f.generated]
    rows = model._base_manager.using(_SOURCE).order_by().values_list(*(f.attname for f in fields))
    table, *columns = map(
        connection.ops.quote_name, [model._meta.db_table, *(field.column for field in fields)]
    )
    target, count = connections["default"], 0
    with target.cursor() as cursor, target.wrap_database_errors:
        with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows.iterator():
                values = zip(fields, row, strict=True)
                copy.write_row([field.get_db_prep_save(value, target) for field, value in values])
                count += 1
        cursor.execute(f"ANALYZE {table}")
    return count


def _count_on_from_the_same_ids(tables: list[type[models.Model]]) -> None:
    """The chain remembers deleted rows by id, so no new row may take one of theirs."""
    with connections[_SOURCE].cursor() as source, connection.cursor() as target:
        source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")
        last_ids = dict(source.fetchall())
        for meta in (model._meta for model in tables if model._meta.db_table in last_ids):
            target.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
                [meta.db_table, meta.pk.column, last_ids[meta.db_table]],
            )


def _verify() -> int:
    workspaces = list(Workspace.objects.all())
    for workspace in workspaces:
        for error in verify_chain(Actor.operator(workspace)).errors:
            raise Conflict(f"{workspace.pk} does not verify, so nothing was moved. {error}")
    return len(workspaces)
