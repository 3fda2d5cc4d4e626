"""A whole chain as one CHAP workspace snapshot, streamed."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from chap_coordinator import Task
from chap_coordinator.types import TaskHistoryEntry

from audit.chain import ledger
from audit.chain.models import Chain, ChapObject, Entry
from audit.doors.verbs import verb
from audit.people import permissions
from audit.people.actors import Actor
from audit.people.roles import MEMBER_READERS, READERS
from audit.refusals import NotAllowed


@verb
def export_chain(actor: Actor, /) -> Iterator[str]:
    """The pieces of a JSON document that a stock Coordinator can load and verify."""
    actor.require(*READERS)
    chain = Chain.objects.get(pk=actor.workspace.pk)
    # An export has to verify, so nothing can be left out of it.
    if not actor.holds(*MEMBER_READERS) and permissions.would_identify_contributor(chain.pk):
        raise NotAllowed(
            "The whole chain could show a reviewer whose a fragment is; an auditor can export it."
        )
    return _snapshot(chain)


def _snapshot(chain: Chain) -> Iterator[str]:
    yield json.dumps({**chain.meta, "chain_head": chain.head}).removesuffix("}")
    for collection in ("members", "whispers"):
        yield from _mapping(collection, _stored(chain, collection))
    yield from _mapping("tasks", _tasks(chain))
    yield ',\n"audit":['
    for entry in ledger.stream_entries(chain.pk, stop=chain.length):
        yield (",\n" if entry.seq else "\n") + ledger.line_for(entry).decode().rstrip("\n")
    yield "\n]}\n"


def _mapping(name: str, pairs: Iterable[tuple[str, Any]]) -> Iterator[str]:
    yield f',\n"{name}":{{'
    for index, (key, value) in enumerate(pairs):
        yield f"{',' if index else ''}\n{json.dumps(key)}:{json.dumps(value)}"
    yield "}"


def _stored(chain: Chain, collection: str) -> Iterator[tuple[str, Any]]:
    rows = ChapObject.objects.filter(workspace_id=chain.pk, collection=collection)
    return rows.order_by("pk").values_list("key", "value").iterator()


def _tasks(chain: Chain) -> Iterator[tuple[str, Any]]:
    stored = set()
    for key, value in _stored(chain, "tasks"):
        stored.add(key)
        yield key, value
    for entry in ledger.stream_entries(chain.pk, stop=chain.length):
        if entry.method == "task.create" and entry.task_id not in stored:
            yield entry.task_id, _event_task(entry, chain.meta["mode"])


def _event_task(entry: Entry, mode: Any) -> dict[str, Any]:
    """The task that the Coordinator made for an event, rebuilt from the entry."""
    params = entry.envelope["params"]
    task = Task(
        id=entry.task_id,
        kind=params["kind"],
        state="created",
        assignee=params["assignee"],
        delegator=params["from"],
        input=params["input"],
        created_at=params["ts"],
        updated_at=params["ts"],
        mode=mode,
        history=[TaskHistoryEntry(ts=params["ts"], from_=params["from"], state="created")],
    )
    return asdict(task)
