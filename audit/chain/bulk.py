"""Changing many rows without holding the chain's lock for long."""

# ruff: noqa: S608 - only our own table and column names are put into the statements

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from audit.chain import integrity
from audit.chain.governed import Governed, empty
from audit.chain.models import Change, key_of
from audit.chain.recording import Recording, recording
from audit.events import Action
from audit.models import Workspace
from audit.people.actors import Actor

IN_ONE_ENTRY = 500

# Takes the place of `post_save`. The sender is the model. `rows` are all that were saved, and
# `revised` are those of them that were stored before.
saved_together = Signal()


class _Ready(NamedTuple):
    row: Governed
    values: list[Any]  # as the database takes them
    change: Change  # a new row's id is filled in later
    was_altered: bool


class Batch:
    """Does for rows of one model all that `Governed.save` does for one.

    Most of the work is in making it. A verb may do that before taking the lock, if under the lock
    it confirms that no row of the model has changed since the rows were read.
    """

    def __init__(self, model: type[Governed], rows: Iterable[Governed]) -> None:
        self.model, self._table, every = model, model._meta.db_table, list(rows)
        self._fields: list[Any] = [field for field in model._meta.fields if not field.primary_key]
        starts = range(0, len(every), IN_ONE_ENTRY)
        self._parts = [self._made_ready(every[at : at + IN_ONE_ENTRY]) for at in starts]

    def save(self, record: Recording, action: Action, **facts: Any) -> None:
        """Appends one event for every 500 rows."""
        for part in self._parts:
            new, revised = self._write(record, part)
            seq = record.event(action, is_plain=True, **facts).seq
            self._copy_to_history(new, "+", seq)
            self._copy_to_history(revised, "~", seq)

    def write(self, record: Recording) -> None:
        """Leaves the event to the caller, and so cannot date a model's history."""
        for part in self._parts:
            self._write(record, part)

    def _write(
        self, record: Recording, part: list[_Ready]
    ) -> tuple[list[Governed], list[Governed]]:
        new = self._insert([one for one in part if not one.change.row])
        revised = self._update([one for one in part if one.change.row])
        saved_together.send(self.model, rows=[one.row for one in part], revised=revised)
        for row, _values, change, was_altered in part:
            change.model, change.row = key = key_of(row)
            record.changes[key] = change
            if was_altered:  # or this save would vouch for what was done to it with SQL
                record.altered_outside.add(key)
        return new, revised

    def _made_ready(self, rows: list[Governed]) -> list[_Ready]:
        stored = self.model._base_manager.filter(pk__in=[row.pk for row in rows if row.pk])
        altered, database, ready = integrity.altered(stored), connections[DEFAULT_DB_ALIAS], []
        for row in rows:
            row.derive()
            if was_altered := key_of(row) in altered:
                row.mark_out_of_band({})
            change = Change(
                workspace_id=row.chain_id,
                row=str(row.pk or ""),
                version=row.current_version(),
                digest=row.digest(),
            )
            values = [f.get_db_prep_save(getattr(row, f.attname), database) for f in self._fields]
            ready.append(_Ready(row, values, change, was_altered))
        return ready

    def _insert(self, new: list[_Ready]) -> list[Governed]:
        if not new:
            return []
        statement = f"INSERT INTO {self._table} ({_names(self._fields)}) VALUES "
        marks, database = f"({_marks(self._fields)})", connections[DEFAULT_DB_ALIAS]
        with database.cursor() as cursor:
            if database.vendor == "sqlite":  # it has one writer, so the new ids are consecutive
                cursor.executemany(statement + marks, [one.values for one in new])
                newest = '"id" > last_insert_rowid() - %s'
                cursor.execute(f"SELECT salt, id FROM {self._table} WHERE {newest}", [len(new)])
            else:
                statement += ", ".join([marks] * len(new)) + " RETURNING salt, id"
                cursor.execute(statement, [value for one in new for value in one.values])
            ids = dict(cursor.fetchall())  # each salt is random
        for row, *_ in new:
            row.pk, row._state.adding, row._state.db = ids[row.salt], False, DEFAULT_DB_ALIAS
        return [one.row for one in new]

    def _update(self, revised: list[_Ready]) -> list[Governed]:
        if revised:
            columns = ", ".join(f'"{field.column}" = %s' for field in self._fields)
            statement = f"UPDATE {self._table} SET {columns} WHERE id = %s"
            _execute(statement, [[*one.values, one.row.pk] for one in revised])
        return [one.row for one in revised]

    def _copy_to_history(self, rows: list[Governed], kind: str, seq: int) -> None:
        if not (rows and (history := getattr(self.model, "history", None))):
            return
        columns = _names(history.model.tracked_fields)
        now = connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(timezone.now())
        _execute(
            f"INSERT INTO {history.model._meta.db_table} "
            f"({columns}, history_date, history_type, chain_seq) SELECT {columns}, %s, %s, %s "
            f'FROM {self._table} WHERE "id" IN ({_marks(rows)}) ORDER BY id',
            [[now, kind, seq, *(row.pk for row in rows)]],
        )


def set_all(record: Recording, rows: QuerySet, **values: Any) -> None:
    """As `QuerySet.update`, for a model with no history. The caller records the event."""
    for row in rows:
        vars(row).update(values)
    Batch(rows.model, rows).write(record)


def erase_all(record: Recording, rows: QuerySet, *fields: str, may_wait: bool = True) -> int:
    """As `Governed.erase`, on the terms of `set_all`. Returns how many rows there were."""
    if rows:
        empty(list(rows), fields, may_wait=may_wait)
    Batch(rows.model, rows).write(record)
    return len(rows)


def _names(fields: Iterable[Any]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _marks(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))


def _execute(statement: str, rows: list[list[Any]]) -> None:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.executemany(statement, rows)


# Work that falls due with time. It may run twice, or in two processes, with no second effect.

Row = TypeVar("Row", bound=Model)


def each_due(
    workspace: Workspace, due: QuerySet[Row], step: Callable[[Recording, Row], None]
) -> None:
    """Handles each due row in its own transaction, so that retrievals get a turn in between."""
    for pk in sorted(due.values_list("pk", flat=True)):
        with recording(Actor.metis(workspace)) as record:
            for row in due.filter(pk=pk):  # read again under the lock: another may have been first
                step(record, row)
        let_others_lock()


def let_others_lock() -> None:
    """Between transactions. A lock that is taken again at once may never reach a waiting caller."""
    if not connection.in_atomic_block:
        time.sleep(0.003)
