"""What the database did, as it counts that itself. A test then needs to know no SQL text."""

from contextlib import contextmanager

from django.db import connection

_ROWS_READ = (
    "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
    "WHERE relnamespace = current_schema()::regnamespace"
)
_ROWS_WRITTEN = "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_xact_user_tables"


@contextmanager
def database_work(steps=100):
    """Gives a list whose sum is SQLite's steps, in lots, or the rows that PostgreSQL read."""
    work = []
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(lambda: work.append(1), steps)
        try:
            yield work
        finally:
            connection.connection.set_progress_handler(None, 0)
        return
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # as autovacuum would have by now
        (before,) = cursor.execute(_ROWS_READ).fetchone()
        yield work
        work.append(cursor.execute(_ROWS_READ).fetchone()[0] - before)


@contextmanager
def writing_nothing():
    """Fails if a row is added, changed or deleted, even one that is then rolled back."""
    before = _rows_written()
    yield
    assert _rows_written() == before, "it wrote to the database"


def _rows_written():
    if connection.vendor == "sqlite":
        return connection.connection.total_changes
    with connection.cursor() as cursor:
        return cursor.execute(_ROWS_WRITTEN).fetchone()[0]
