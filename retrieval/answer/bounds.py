"""Fits a reply into `max_chars`. Guidance and what a person must do are never cut."""

from collections import Counter
from typing import Any

from fragments.models.memory import Store
from fragments.stores.passages import Passage, size_of
from fragments.stores.selection import Everything, Selection
from retrieval.answer.results import GateDecision, Omitted, Retrieved, TaskContext

DEFAULT = 24_000
LONGEST_SEQ = 10**12

_WITHHELD_SHARE = 0.2  # of the room that the guidance leaves, where the stores want it too

_OVER = "What is never cut, the guidance and the actions for a person, passes max_chars by itself."
_LEFT_OUT = "Not everything fitted; see omitted. For the rest, use read_memory or raise max_chars."
_FEWER_WITHHELD = "To see more of what is withheld, raise max_chars."


def fit_guidance(reply: Retrieved, max_chars: int) -> Retrieved:
    if size_of(reply.as_json()) > max_chars:
        reply.note += f" {_FEWER_WITHHELD}" if reply.withheld else ""
        _cut_withheld(reply, max_chars - _size_without_withheld(reply))
        if size_of(reply.as_json()) > max_chars:
            reply.over_max_chars, reply.note = True, f"{reply.note} {_OVER}"
    return reply


def fill(reply: TaskContext, found: Selection | Everything, served: list[int]) -> list[Passage]:
    """Puts into a reply with empty stores what there is room for, and returns that."""
    found.link_to(served)
    notes = reply.governance_notes
    notes += filter(None, [found.reader.warning])
    if isinstance(found, Everything):
        given = found.passages
    else:
        reserved = _size_without_withheld(reply) + size_of([_LEFT_OUT, _FEWER_WITHHELD])
        room = found.max_chars - reserved
        withheld = sum(size_of([one.as_json()]) for one in reply.withheld)
        given = found.within(room - min(withheld, int(room * _WITHHELD_SHARE)))
        if _cut_withheld(reply, room - sum(one.size for one in given)):
            notes.append(_FEWER_WITHHELD)
    for store, excerpts in by_store(given).items():
        setattr(reply, store, excerpts)
    reply.omitted = omitted(found, given)
    if any(reply.omitted.as_json().values()):
        notes.append(_LEFT_OUT)
    if isinstance(found, Selection) and not given and size_of(reply.as_json()) > found.max_chars:
        reply.over_max_chars = True
        notes.append(_OVER)
    return given


def by_store(given: list[Passage]) -> dict[str, Any]:
    return {store.value: [one.excerpt for one in given if one.store == store] for store in Store}


def omitted(found: Selection | Everything, given: list[Passage]) -> Omitted:
    left = found.totals - Counter(one.store for one in given)
    return Omitted(**{store.value: left[store] for store in Store})


def _size_without_withheld(reply: GateDecision) -> int:
    all_omitted = reply.withheld_omitted + len(reply.withheld)
    return size_of(reply.as_json() | {"withheld": [], "withheld_omitted": all_omitted})


def _cut_withheld(reply: GateDecision, room: int) -> bool:
    """From the end, since those that a person decides come first. It says whether any went."""
    for kept, one in enumerate(reply.withheld):
        if (room := room - size_of([one.as_json()])) < 0:
            reply.withheld_omitted += len(reply.withheld) - kept
            del reply.withheld[kept:]
            return True
    return False
