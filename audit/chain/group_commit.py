"""Appends the events of threads that wait for one workspace, in a single transaction.

The first to arrive takes the chain's lock, confirms the read set of everyone who is waiting by
then, and commits their entries together. No thread returns before that commit.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection, models

from audit.chain import read_sets
from audit.chain.models import Entry
from audit.chain.read_sets import ReadSet
from audit.chain.recording import event_recorded, hold_chain
from audit.chain.writer import PlainEvent
from audit.db import prepared, sending
from audit.db.upkeep import waiting_room
from audit.events import Action
from audit.refusals import Refusal


class Draft(NamedTuple):
    """An event that changes no governed row."""

    facts: dict[str, Any]
    index_rows: Callable[[Entry], Sequence[models.Model]]  # such as what it served


Redraft = Callable[[datetime], Draft | None]


def append(read_set: ReadSet, action: Action, draft: Draft, redraft: Redraft) -> Entry | None:
    """Record the draft if its read set still holds, or else what `redraft` gives under the lock.

    `redraft` only reads, and may run in another thread. None, from it or from this, means that
    nothing is written, and that the caller must take the lock itself.
    """
    waiter = _Waiter(read_set, action, draft, redraft)
    waiter.write_out()
    if not (waiter.event and read_set.sender_has_joined):
        return None
    if connection.in_atomic_block:  # this transaction may yet be rolled back, so it takes no other
        _commit(waiter, lambda: [waiter])
    else:
        _groups[read_set.workspace_id].join(waiter)
    return waiter.entry


@dataclass(eq=False)
class _Waiter:
    read_set: ReadSet
    action: Action
    draft: Draft
    redraft: Redraft
    event: PlainEvent | None = None
    entry: Entry | None = None
    error: BaseException | None = None
    is_settled: bool = False

    def write_out(self) -> None:
        self.event = PlainEvent.of(self.read_set.sender, self.action.name, self.draft.facts)

    def work_again(self, now: datetime) -> None:
        self.event = None
        # A refusal is not the whole group's. Its own thread will meet it again.
        with sending.reusing_reads(self.read_set.reads), suppress(Refusal):
            if read_sets.sender_has_joined(self.read_set) and (draft := self.redraft(now)):
                self.draft = draft
                self.write_out()


class _Group:
    """One process's threads at one workspace."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[_Waiter] = []
        self._taken: list[_Waiter] = []
        self._has_leader = False

    def join(self, waiter: _Waiter) -> None:
        with self._changed:
            self._waiting.append(waiter)
        try:
            with waiting_room(waiter.read_set.workspace_id):
                if self._must_lead(waiter):
                    self._lead(waiter)
        except BaseException:
            with self._changed, suppress(ValueError):
                self._waiting.remove(waiter)
            raise
        if waiter.error:
            raise waiter.error

    def _must_lead(self, waiter: _Waiter) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: waiter.is_settled or not self._has_leader)
            if not waiter.is_settled:
                self._has_leader = True
            return not waiter.is_settled

    def _lead(self, leader: _Waiter) -> None:
        try:
            _commit(leader, self._take_all)
        except BaseException as error:
            # If the lock could not be had, those who wait for it would only time out in turn.
            for waiter in self._take_all():
                waiter.entry, waiter.error = None, error
        finally:
            with self._changed:
                for waiter in self._taken:
                    waiter.is_settled = True
                self._taken, self._has_leader = [], False
                self._changed.notify_all()

    def _take_all(self) -> list[_Waiter]:
        with self._changed:
            self._taken, self._waiting = self._taken + self._waiting, []
            return self._taken


_groups: dict[str, _Group] = defaultdict(_Group)


def _commit(leader: _Waiter, take_all: Callable[[], list[_Waiter]]) -> None:
    """On PostgreSQL this takes two round trips: one to lock and confirm, and one to write."""
    reads = [one.read_set.reads for one in take_all()]
    with hold_chain(leader.read_set.workspace_id, actor=None, repeating=reads) as record:
        waiters = take_all()  # with any who came during the wait, at a round trip more
        held = read_sets.confirm(record, [one.read_set for one in waiters], own=leader.read_set)
        for waiter, holds in zip(waiters, held, strict=True):
            if not holds:
                waiter.work_again(record.now)
        if not (ready := {one: one.event for one in waiters if one.event}):
            return
        with sending.pipeline():
            entries = record.writer.append_plain([*ready.values()], record.now)
            recorded = list(zip(ready, entries, strict=True))
            rows = [row for waiter, entry in recorded for row in waiter.draft.index_rows(entry)]
            prepared.insert(rows)
            for waiter, entry in recorded:
                waiter.entry, record.began = entry, waiter.read_set.began
                event_recorded.send(waiter.action, record=record, entry=entry)
            sending.commit_with_the_pipeline()
