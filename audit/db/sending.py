"""Sends the SQL that `prepared` compiled, in as few round trips as it can."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, OperationalError, connections, models, transaction

T = TypeVar("T")

Query = tuple[str, tuple[Any, ...]]  # its SQL and its parameters

_CURSORS_KEPT = 128
_GUESSES_KEPT = 512
_ROWS_KEPT = 64  # a cursor holds on to its last result, and so does a guess


@dataclass
class NotedReads:
    """What the database answered during a piece of work, or was guessed to answer."""

    may_guess: bool = False
    answers: list[tuple[Query, list[tuple]]] = field(default_factory=list)
    unprepared: int = 0  # statements that did not come through `read`, and cannot be repeated
    repeated: dict[Query, list[tuple]] = field(default_factory=dict)

    @property
    def are_unchanged(self) -> bool:
        """Whether every query has been repeated, and gave the very same rows."""
        same = (self.repeated.get(query) == rows for query, rows in self.answers)
        return not self.unprepared and all(same)

    def count(self, execute: Callable[..., Any], *statement: Any) -> Any:
        self.unprepared += 1
        return execute(*statement)


class CommitMark(models.Expression):
    """On SQLite, a value that changes with any write. PostgreSQL has none: it repeats instead."""

    output_field = models.TextField()

    def as_sqlite(self, *_: Any) -> tuple[str, list[Any]]:
        return "(SELECT data_version || ' ' || total_changes() FROM pragma_data_version)", []

    def as_postgresql(self, *_: Any) -> tuple[str, list[Any]]:
        return "NULL::text", []


_noted: ContextVar[NotedReads | None] = ContextVar("noted reads", default=None)
_reused: ContextVar[NotedReads | None] = ContextVar("reused reads", default=None)
_following: ContextVar[Sequence[NotedReads]] = ContextVar("reads to repeat", default=())
_is_guessing: ContextVar[bool] = ContextVar("guessing", default=False)
_last_answers: dict[Query, list[tuple]] = {}


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[T]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


@contextmanager
def noting_reads(*, may_guess: bool) -> Iterator[NotedReads]:
    reads = NotedReads(may_guess)
    with _setting(_noted, reads), connections[DEFAULT_DB_ALIAS].execute_wrapper(reads.count):
        yield reads


@contextmanager
def guessing() -> Iterator[None]:
    """While reads are noted, takes a query's last answer for its next, and saves the round trip.

    A wrong guess is found when the reads are repeated, so the work must keep nothing from it.
    """
    with _setting(_is_guessing, True):
        yield


def reusing_reads(reads: NotedReads) -> AbstractContextManager[object]:
    """What has just been repeated is not sent again, so nothing may write meanwhile."""
    return _setting(_reused, reads)


def read(sql: str, params: list[Any]) -> list[tuple]:
    query, reads = (sql, tuple(params)), _noted.get()
    if (known := _reused.get()) and query in known.repeated:
        return list(known.repeated[query])
    if following := _following.get():
        return _repeat(following, query)[0]
    is_guessable = _is_guessing.get() and _is_remote()
    may_guess = is_guessable and reads and reads.may_guess
    if not may_guess or (rows := _last_answers.get(_timeless(query))) is None:
        rows = _fetch(query)
        if reads:
            reads.unprepared -= 1  # `count` saw this one too
        if is_guessable:
            _remember(query, rows)
    if reads:
        reads.answers.append((query, rows))
    return rows


def _remember(query: Query, rows: list[tuple]) -> None:
    _last_answers.pop(key := _timeless(query), None)
    if len(_last_answers) >= _GUESSES_KEPT:
        _last_answers.clear()
    if len(rows) <= _ROWS_KEPT:
        _last_answers[key] = rows


def _timeless(query: Query) -> Query:
    return query[0], tuple([one for one in query[1] if type(one) is not datetime])


def _is_remote() -> bool:
    return connections[DEFAULT_DB_ALIAS].vendor == "postgresql"


def _fetch(query: Query) -> list[tuple]:
    """A request's first read stands in for Django's health check, which costs a round trip."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    may_be_dead = database.connection and not database.health_check_done
    try:
        rows = _rows(database, _send(database, *query))
    except OperationalError:
        if not (may_be_dead and database.health_check_enabled) or database.in_atomic_block:
            raise
        database.close()
        rows = _rows(database, _send(database, *query))
    database.health_check_done = True
    return rows


def write(sql: str, params: list[Any]) -> None:
    _send(connections[DEFAULT_DB_ALIAS], sql, params)


def repeat(several: Sequence[NotedReads]) -> None:
    _repeat(several)


def followed_by_repeating(several: Sequence[NotedReads]) -> AbstractContextManager[object]:
    """Around one read, such as a lock. On PostgreSQL the repeats follow it in its round trip."""
    return _setting(_following, several if _is_remote() else ())


def _repeat(several: Sequence[NotedReads], *first: Query) -> list[list[tuple]]:
    """Gives the rows of the queries that are sent `first`."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    queries = [*first, *dict.fromkeys(query for reads in several for query, _ in reads.answers)]
    sent: Counter[str] = Counter()
    cursors = []
    with pipeline():
        if vars(database).pop("has_yet_to_begin", False):
            write("BEGIN ISOLATION LEVEL READ COMMITTED", [])
        for sql, params in queries:
            cursors.append(_send(database, sql, params, nth=sent[sql]))
            sent[sql] += 1
    now = {query: _rows(database, cursor) for query, cursor in zip(queries, cursors, strict=True)}
    for reads in several:
        reads.repeated = now
    for query, rows in now.items() if _is_remote() else ():
        if _timeless(query) in _last_answers:
            _remember(query, rows)
    return [now[query] for query in first]


@contextmanager
def atomic_begun_by_its_lock() -> Iterator[None]:
    """As `atomic`, for a transaction that opens with a read that is `followed_by_repeating`.

    psycopg would wait for the answer to BEGIN, so here that statement travels with the read.
    """
    database: Any = connections[DEFAULT_DB_ALIAS]
    with ExitStack() as stack:
        if _is_remote() and not database.in_atomic_block:
            # Django calls this in place of turning the driver's autocommit off.
            database._start_transaction_under_autocommit = lambda: None
            stack.callback(vars(database).pop, "has_yet_to_begin", None)
            database.has_yet_to_begin = True
        try:
            stack.enter_context(transaction.atomic())
        finally:
            vars(database).pop("_start_transaction_under_autocommit", None)
        yield


def commit_with_the_pipeline() -> None:
    """As the last statement of a transaction. Django's own commit then has nothing to wait for."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if _is_remote() and len(database.atomic_blocks) == 1:
        database.connection.execute("COMMIT")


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
