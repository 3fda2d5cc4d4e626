"""Runs a stock CHAP Coordinator on just the part of a workspace that one call names.

A Coordinator loads a whole workspace and must be its only writer. So each call gets a fresh one,
holding the chain's head, the objects named and an empty log, while the chain's row is locked. The
cost stays flat however long the chain grows, and any number of processes can take turns.
"""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any, NamedTuple

from chap_coordinator import ZERO_HASH, Coordinator, IdFactory, canonicalize
from chap_coordinator.storage.store import StoreChange, WorkspaceRecord, assemble_snapshot
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from audit.chain import clock
from audit.chain.digests import timestamp
from audit.chain.models import Chain, ChapObject, Entry
from audit.db import prepared, sending

# Not audit-scitt, which promises signatures and receipts. `enable_chain` gives just the hash chain.
PROFILES = ["core/1.0", "review/1.0", "whisper/1.0", "control/1.0"]

# Others, such as audit.* and workspace.describe, would answer for only the part that is loaded.
METHODS = frozenset(
    {
        "workspace.create",
        "participant.join",
        "task.create",
        "whisper.ask",
        "whisper.answer",
        "review.request",
        "decide.approve",
        "decide.reject",
        "control.cancel",
    }
)

_AFTER_EVERY_DEADLINE = "9999-12-31T00:00:00.000Z"
_PLAIN_MOST = 100_000  # bytes of facts, which is well within CHAP's limit on an envelope


class ChainError(Exception):
    """CHAP refused a call or misbehaved. Verbs check first, so this is a fault, and rolls back."""


class EntryIds(IdFactory):
    """Names a task after the envelope that creates it, since CHAP logs no id that it mints."""

    def __init__(self, envelope_id: str) -> None:
        super().__init__()
        self._envelope_id = envelope_id

    def task_id(self) -> str:
        return f"tsk_{self._envelope_id}"


class PlainEvent(NamedTuple):
    """A member's self-assigned `task.create`, which changes nothing but the chain's head.

    So it needs no Coordinator under the lock. A test holds its entry to the one that CHAP writes.
    """

    sender: str
    action: str
    facts: str  # in CHAP's canonical form
    subject: str

    @classmethod
    def of(cls, sender: str, action: str, facts: dict[str, Any]) -> "PlainEvent | None":
        """None if CHAP might refuse it, which is then for a Coordinator to say."""
        try:
            text = canonicalize({name: fact for name, fact in facts.items() if fact is not None})
        except (ValueError, TypeError):
            return None
        if len(text) > _PLAIN_MOST:
            return None
        return cls(sender, action, text.decode(), facts.get("subject") or "")

    def text(self, workspace_id: str, at: datetime) -> str:
        sender, workspace = (json.dumps(s, ensure_ascii=False) for s in (self.sender, workspace_id))
        return (
            f'{{"id":"{IdFactory().envelope_id()}","jsonrpc":"2.0","method":"task.create",'
            f'"params":{{"assignee":{sender},"from":{sender},"input":{self.facts},'
            f'"kind":"{self.action}","ts":"{timestamp(at)}","workspace":{workspace}}}}}'
        )


class _Store:
    """Hands the Coordinator its part of the workspace and collects what it changed, with no I/O."""

    def __init__(self, records: list[WorkspaceRecord]) -> None:
        self.records = records
        self.changes: list[StoreChange] = []
        self.errors: list[Exception] = []

    def load(self) -> list[WorkspaceRecord]:
        return self.records

    def apply(self, change: StoreChange) -> None:
        self.changes.append(change)

    def note_error(self, error: Exception, _: dict[str, Any]) -> None:
        self.errors.append(error)


class ChainWriter:
    """Locks one chain for the rest of the transaction, and appends to it."""

    def __init__(self, workspace_id: str, repeating: Sequence[sending.NotedReads] = ()) -> None:
        if not connection.in_atomic_block:
            raise ChainError("A chain can only be locked inside a transaction.")
        with sending.followed_by_repeating(repeating):
            found = _locked_chain(workspace_id)
        if not found:
            raise Chain.DoesNotExist(f"{workspace_id} has no chain.")
        self.workspace_id = workspace_id
        self.chain: Chain = found[0]
        self.commit_mark: str | None = found[0].commit_mark
        self.clock_read = timezone.now()  # under the lock, so that times rise along the chain
        self.written: list[Entry] = []
        self._objects: dict[str, ChapObject | None] = {}

    def reload(self) -> None:
        self.chain.refresh_from_db()
        self._objects.clear()

    def call(self, method: str, params: dict[str, Any], at: datetime) -> dict[str, Any]:
        """Dispatch one call and write its entry. Returns CHAP's result."""
        if method not in METHODS or "idempotency_key" in params:
            raise ChainError(f"{method} needs the whole workspace, and only a part is loaded.")
        envelope_id = IdFactory().envelope_id()
        # The time goes in the params because an entry's own `arrived` is not hashed.
        params = {"workspace": self.chain.workspace_id, "ts": timestamp(at), **params}
        coordinator, store = self._coordinator(_names_in(params))
        coordinator.ids = EntryIds(envelope_id)
        response = coordinator.dispatch(
            {"jsonrpc": "2.0", "id": envelope_id, "method": method, "params": params}
        )
        if "error" in response:
            raise ChainError(f"CHAP refused {method}: {response['error']['message']}")
        self._write(store, at)
        return dict(response["result"])

    def append_plain(self, events: Sequence[PlainEvent], at: datetime) -> list[Entry]:
        """The caller has seen that each sender has joined the chain."""
        chain, entries = self.chain, []
        for event in events:
            entry = Entry(
                workspace_id=chain.workspace_id,
                seq=chain.length,
                prev_hash=chain.head,
                text=event.text(chain.workspace_id, at),
                at=at,
                method="task.create",
                action=event.action,
                sender=event.sender,
                subject=event.subject,
            )
            chain.length, chain.head = entry.seq + 1, entry.hash
            entries.append(entry)
        prepared.insert(entries)
        clock.advance(chain, at, self.clock_read)
        prepared.update(chain, "length", "head", *clock.COLUMNS)
        self.written += entries
        return entries

    def lapse(self, whisper_id: str, at: datetime) -> None:
        """The caller has judged the deadline. CHAP's own copy is wrong after a clock's reset."""
        coordinator, store = self._coordinator(iter([whisper_id]))
        check_lapses: Any = vars(coordinator)["check_whisper_lapses"]  # added by the profile
        check_lapses(self.chain.workspace_id, _AFTER_EVERY_DEADLINE)
        self._write(store, at)

    def find(self, key: str) -> ChapObject | None:
        if key not in self._objects:
            self._objects[key] = next(iter(_chap_object(self.chain.workspace_id, key)), None)
        return self._objects[key]

    def _coordinator(self, keys: Iterator[str]) -> tuple[Coordinator, _Store]:
        chain, records = self.chain, []
        if chain.length:
            found = filter(None, map(self.find, dict.fromkeys(keys)))
            objects = [(row.collection, row.key, deepcopy(row.value)) for row in found]
            data = assemble_snapshot({**chain.meta, "chain_head": chain.head}, [], objects)
            records.append(WorkspaceRecord(chain.workspace_id, data, version=0, updated_at=""))
        store = _Store(records)
        coordinator = Coordinator(store=store, on_store_error=store.note_error, enable_chain=True)
        if records and coordinator.get_workspace(chain.workspace_id) is None:
            raise ChainError(f"CHAP could not restore {chain.workspace_id}.")
        return coordinator, store

    def _write(self, store: _Store, at: datetime) -> None:
        # The Coordinator swallows its store's errors and answers success, so look for them.
        if store.errors or len(store.changes) != 1 or store.changes[0].replace:
            raise ChainError(f"CHAP did not hand over exactly one change: {store.errors}")
        chain, change = self.chain, store.changes[0]
        (logged,) = change.entries
        entry = self._entry(logged, at)
        meta = dict(change.meta)
        head = meta.pop("chain_head")
        if entry.prev_hash != (chain.head or ZERO_HASH) or entry.hash != head:
            raise ChainError("CHAP's new head does not follow from the stored one.")
        self._keep(change.objects, new_tasks_too=entry.method != "task.create")
        columns = ["length", "head"] if meta == chain.meta else ["length", "head", "meta"]
        chain.length, chain.head, chain.meta = entry.seq + 1, head, meta
        clock.advance(chain, at, self.clock_read)
        with sending.pipeline():
            prepared.insert([entry])
            prepared.update(chain, *columns, *clock.COLUMNS)
        self.written.append(entry)

    def _entry(self, logged: dict[str, Any], at: datetime) -> Entry:
        envelope = logged["envelope"]
        return Entry(
            workspace_id=self.chain.workspace_id,
            seq=self.chain.length,
            prev_hash=logged["prev_hash"],
            text=_canonical(envelope),
            at=at,
            **search_columns(envelope),
        )

    def _keep(self, objects: dict[str, dict[str, Any]], *, new_tasks_too: bool) -> None:
        """Store what changed. A task that is only an event needs no row: its entry says it all."""
        for collection, values in objects.items():
            for key, value in values.items():
                row = self._objects.get(key)
                if value is None or (row and row.value == value):
                    continue
                row = row or ChapObject(
                    workspace_id=self.chain.workspace_id, key=key, collection=collection
                )
                row.value = value
                self._objects[key] = row
                if new_tasks_too:
                    row.save()


@prepared.select
def _locked_chain(workspace_id: str) -> QuerySet[Chain]:
    chain = Chain.objects.select_for_update().filter(pk=workspace_id)
    return chain.annotate(commit_mark=sending.CommitMark())


@prepared.select
def _chap_object(workspace_id: str, key: str) -> QuerySet[ChapObject]:
    return ChapObject.objects.filter(workspace_id=workspace_id, key=key)


def _canonical(envelope: dict[str, Any]) -> str:
    """CHAP's text, six times as fast where it can be. `_write` holds it to CHAP's own hash."""
    text = json.dumps(envelope, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return text if text.isascii() else canonicalize(envelope).decode()


def search_columns(envelope: dict[str, Any]) -> dict[str, str]:
    params, method = envelope["params"], envelope["method"]
    return {
        "method": method,
        "action": params.get("kind", method),
        "sender": params["from"],
        "subject": params.get("input", params).get("subject", ""),
    }


def _names_in(params: dict[str, Any]) -> Iterator[str]:
    return (
        params[name] for name in ("from", "assignee", "task_id", "whisper_id") if name in params
    )
