"""The transaction in which a verb changes things and says so on the chain."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

from django.db import InterfaceError, OperationalError, models, transaction
from django.dispatch import Signal

from audit import events
from audit.chain import clock, ledger, triggers
from audit.chain.digests import Digestible
from audit.chain.models import Chain, Change, Entry, SuspectRow, key_of
from audit.chain.writer import PROFILES, ChainError, ChainWriter, PlainEvent
from audit.db import prepared, sending
from audit.db.upkeep import database_unavailable, outwait_other_writers, writers_queue
from audit.doors.language import in_english
from audit.events import Action

METIS = "service:metis"
OUTSIDER = "service:out-of-band"

# Sent inside the transaction. The sender is the `Action`; arguments are `record` and `entry`.
event_recorded = Signal()

_current: ContextVar["Recording | None"] = ContextVar("recording", default=None)


class ActorLike(Protocol):
    """What a recording needs of an `audit.people.actors.Actor`."""

    @property
    def uri(self) -> str: ...

    @property
    def workspace(self) -> models.Model: ...

    def name_for(self, action: Action) -> str: ...


class Recording:
    """Holds one workspace's chain. Rows saved meanwhile are digested into the next event."""

    def __init__(self, writer: ChainWriter, actor: ActorLike | None, began: float) -> None:
        self.began = began  # by `time.perf_counter`, before any wait for the lock
        self.workspace_id = writer.workspace_id
        self.actor = actor
        self.writer = writer
        self.now = clock.time_of(self.writer.chain, self.writer.clock_read)
        self.changes: dict[tuple[str, str], Change] = {}
        self.altered_outside: set[tuple[str, str]] = set()
        self.history_rows: list[models.Model] = []

    def event(
        self,
        action: Action,
        /,
        subject: str = "",
        *,
        sender: str | None = None,
        is_plain: bool = False,
        **facts: Any,
    ) -> Entry:
        """Append one event. Facts are ids, codes and digests: never free text or a worker.

        A long event is written much sooner if it `is_plain`, but no CHAP call can name its task.
        """
        sender = sender or (self.actor.name_for(action) if self.actor else OUTSIDER)
        changes = list(self.changes.values())
        facts["subject"] = subject or None
        facts["changes"] = [[c.model, c.row, c.version, c.digest] for c in changes] or None
        facts["altered_outside"] = sorted(map(list, self.altered_outside)) or None
        payload = {name: value for name, value in facts.items() if value is not None}
        plain = PlainEvent.of(sender, action.name, payload) if is_plain else None
        if plain and self.writer.find(sender):
            self.writer.append_plain([plain], self.now)
        else:
            self.call("task.create", sender, kind=action.name, assignee=sender, input=payload)
        entry = self.writer.written[-1]

        for change in changes:
            change.seq = entry.seq
            was_altered = (change.model, change.row) in self.altered_outside
            change.out_of_band = action is events.RECORD_OUT_OF_BAND or was_altered
        prepared.insert(changes)
        for label in triggers.WATCHED.keys() & {change.model for change in changes}:
            vouched = [c.row for c in changes if c.model == label and not c.out_of_band]
            SuspectRow.of(self.workspace_id, label, vouched).delete()
        for model in {type(row) for row in self.history_rows}:
            written = [row.pk for row in self.history_rows if type(row) is model]
            model._default_manager.filter(pk__in=written).update(chain_seq=entry.seq)
        self.changes, self.history_rows, self.altered_outside = {}, [], set()
        event_recorded.send(action, record=self, entry=entry)
        return entry

    def call(self, method: str, sender: str, **params: Any) -> dict[str, Any]:
        """Make a CHAP call. A sender joins the chain the first time it speaks."""
        if self.writer.find(sender) is None:
            joining = {"from": sender, "type": sender.partition(":")[0]}
            self.writer.call("participant.join", joining, self.now)
        return self.writer.call(method, {"from": sender, **params}, self.now)

    def note_change(self, row: Digestible, *, deleted: bool = False) -> None:
        model, pk = key_of(row)
        change = Change(
            workspace_id=self.workspace_id,
            model=model,
            row=pk,
            version=row.current_version(),
            digest="" if deleted else row.digest(),
        )
        self.changes[change.model, change.row] = change


def current(workspace_id: str) -> Recording | None:
    record = _current.get()
    return record if record and record.workspace_id == workspace_id else None


@contextmanager
def recording(
    actor: ActorLike, *, founding: bool = False, urgent: bool = False
) -> Iterator[Recording]:
    """Commit a verb's changes and its entries together, or neither. Recordings may nest.

    An `urgent` one, such as a withdrawal or a stop, waits on when a busy workspace turns other
    callers away.
    """
    with hold_chain(actor.workspace.pk, actor, founding=founding, urgent=urgent) as record:
        yield record


@contextmanager
def hold_chain(
    workspace_id: str,
    actor: ActorLike | None,
    *,
    founding: bool = False,
    urgent: bool = False,
    repeating: Sequence[sending.NotedReads] = (),
) -> Iterator[Recording]:
    """`repeating` has the reads that are to be sent again as soon as the lock is held."""
    outer, began = current(workspace_id), time.perf_counter()
    atomic = sending.atomic_begun_by_its_lock if repeating else transaction.atomic
    try:
        with in_english(), writers_queue(workspace_id, urgent=urgent), atomic():
            if urgent:
                outwait_other_writers()
            if founding:
                Chain.objects.create(workspace_id=workspace_id)
            record = Recording(ChainWriter(workspace_id, repeating), actor, began)
            if outer:  # or the outer one's next entry would be dated before this one's
                record.now, record.writer.clock_read = outer.now, outer.writer.clock_read
            if founding:
                params = {"from": METIS, "profiles": PROFILES, "mode": "production"}
                record.writer.call("workspace.create", params, record.now)
            token = _current.set(record)
            try:
                yield record
            finally:
                _current.reset(token)
            if record.changes:
                raise ChainError(f"No event recorded the changes to {list(record.changes)}.")
            if record.writer.written:
                transaction.on_commit(partial(ledger.mirror, record.writer.written))
    except (OperationalError, InterfaceError) as error:
        raise database_unavailable(error) from error
    if outer:
        outer.writer.reload()
