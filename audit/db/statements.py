"""Sends the SQL that `prepared` compiled, and can tell whether a set of reads still holds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

Query = tuple[str, tuple[Any, ...]]  # its SQL and its parameters

_CURSORS_KEPT = 128
_ROWS_KEPT = 64  # a cursor holds on to its last result


@dataclass
class Reads:
    """What the database answered during a piece of work."""

    answers: list[tuple[Query, list[tuple]]] = field(default_factory=list)
    statements: int = 0
    repeated: dict[Query, list[tuple]] = field(default_factory=dict)  # by `still_hold`

    @property
    def can_be_repeated(self) -> bool:
        """False if the work also sent a statement that did not come through `read`."""
        return self.statements == len(self.answers)

    def count(self, execute: Callable[..., Any], *statement: Any) -> Any:
        self.statements += 1
        return execute(*statement)


class CommitMark(models.Expression):
    """A value that changes whenever another connection commits a write."""

    output_field = models.TextField()

    def as_sqlite(self, *_: Any) -> tuple[str, list[Any]]:
        return "(SELECT CAST(data_version AS text) FROM pragma_data_version)", []

    def as_postgresql(self, *_: Any) -> tuple[str, list[Any]]:
        return "pg_current_snapshot()::text", []


_noted: ContextVar[Reads | None] = ContextVar("noted reads", default=None)
_reused: ContextVar[Reads | None] = ContextVar("reused reads", default=None)


def read(sql: str, params: list[Any]) -> list[tuple]:
    if (known := _reused.get()) and (sql, tuple(params)) in known.repeated:
        return list(known.repeated[sql, tuple(params)])
    database = connections[DEFAULT_DB_ALIAS]
    rows = _rows(database, _send(database, sql, params))
    if reads := _noted.get():
        reads.answers.append(((sql, tuple(params)), rows))
    return rows


def write(sql: str, params: list[Any]) -> None:
    _send(connections[DEFAULT_DB_ALIAS], sql, params)


@contextmanager
def noting() -> Iterator[Reads]:
    token = _noted.set(reads := Reads())
    try:
        with connections[DEFAULT_DB_ALIAS].execute_wrapper(reads.count):
            yield reads
    finally:
        _noted.reset(token)


@contextmanager
def reusing(reads: Reads) -> Iterator[None]:
    """What `still_hold` has just repeated is not sent again, so nothing may write meanwhile."""
    token = _reused.set(reads)
    try:
        yield
    finally:
        _reused.reset(token)


def still_hold(several: Iterable[Reads]) -> list[bool]:
    """For each, whether every query gives the very same rows now. It takes one round trip."""
    database, several = connections[DEFAULT_DB_ALIAS], list(several)
    queries = dict.fromkeys(query for reads in several for query, _ in reads.answers)
    sent: Counter[str] = Counter()
    cursors = []
    with pipeline():
        for sql, params in queries:
            cursors.append(_send(database, sql, params, nth=sent[sql]))
            sent[sql] += 1
    now = {query: _rows(database, cursor) for query, cursor in zip(queries, cursors, strict=True)}
    for reads in several:
        reads.repeated = now
    return [
        reads.can_be_repeated and all(now[query] == rows for query, rows in reads.answers)
        for reads in several
    ]


@contextmanager
def pipeline() -> Iterator[None]:
    """On PostgreSQL, sends statements without waiting for each. An error is raised at the end."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    together: AbstractContextManager[object] = nullcontext()
    with database.wrap_database_errors:
        if database.vendor == "postgresql":
            database.ensure_connection()
            together = database.connection.pipeline()
        with together:
            yield


def _send(database: Any, sql: str, params: Any, nth: int = 0) -> Any:
    """Through Django's own wrapper, so that its errors and its query log are as ever."""
    if database.connection is None or database.closed_in_transaction:
        database.ensure_connection()
    if database.vendor == "postgresql":
        raw, sql = _postgresql_cursor(database, sql, nth), _numbered(sql)
    else:
        with database.wrap_database_errors:
            raw = database.create_cursor()
        raw.convert_query = _question_marked  # or a regex would redo it each time
    if not database.queries_logged:
        database.make_cursor(raw).execute(sql, params)
        return raw
    # psycopg cannot tell Django the text of a statement that the server has prepared.
    asks_driver = database.vendor != "postgresql"
    with database.make_debug_cursor(raw).debug_sql(sql, params, asks_driver):
        database.make_cursor(raw).execute(sql, params)
    return raw


def _rows(database: Any, cursor: Any) -> list[tuple]:
    with database.wrap_database_errors:
        rows: list[tuple] = cursor.fetchall()
    if len(rows) > _ROWS_KEPT:
        cursor.close()
    return rows


def _postgresql_cursor(database: Any, sql: str, nth: int) -> Any:
    """Django's cursor binds on the client, so the server would plan each query afresh.

    A cursor is kept for its query, since it then knows how to convert each value and column.
    """
    kept = vars(database.connection).setdefault("metis_cursors", {})
    if (cursor := kept.get((sql, nth))) is None or cursor.closed:
        if len(kept) >= _CURSORS_KEPT:
            kept.clear()
        psycopg = database.Database
        with database.wrap_database_errors:
            cursor = kept[sql, nth] = psycopg.RawCursor(database.connection)
        # Django reads times in Python, to label them UTC. The session's zone is UTC already.
        cursor.adapters.register_loader("timestamptz", psycopg.types.datetime.TimestamptzLoader)
    return cursor


@lru_cache(maxsize=512)
def _question_marked(sql: str, param_names: None = None) -> str:
    return sql % (("?",) * sql.count("%s"))


@lru_cache(maxsize=512)
def _numbered(sql: str) -> str:
    return sql % tuple(f"${n + 1}" for n in range(sql.count("%s")))
