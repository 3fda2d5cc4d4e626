"""Fits a reply into `max_chars`, and one that says wait or stop into what every client shows.

Guidance is never cut, and no action for a person is ever left out.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from audit.doors.verbs import Result
from fragments.stores.models import Store
from fragments.stores.passages import Passage, size_of
from fragments.stores.selection import Selection, UnboundedSelection
from retrieval.answer.consultation import Verdict
from retrieval.answer.results import GateDecision, Guidance, Omitted, Retrieved, TaskContext

DEFAULT = 24_000
# VS Code puts a longer reply in a file, where a model may never read that it has to stop.
HELD_MOST = 8_000
LONGEST_SEQ = 10**12

_WITHHELD_SHARE = 0.2  # of the room that the guidance leaves, where the stores want it too
_GUIDANCE_BESIDE_A_WAIT = 4_500
_NOTES_ROOM = 400  # for the sentences below
_SHORT = 120  # characters, below which text is not shortened
_NEVER_CUT = ("guidance", "tacit", "withheld", "runtime_context")
_EVERY_ITEM_STAYS = ("required_human_actions", "governance_notes")

_OVER = "What is never cut, the guidance and the actions for a person, passes max_chars by itself."
_LEFT_OUT = "Not everything fitted; see omitted. For the rest, use read_memory."
_FEWER_WITHHELD = "Not all that is withheld fitted; see withheld_omitted."


def limit_for(verdict: Verdict, max_chars: int | None) -> int | None:
    return min(max_chars or HELD_MOST, HELD_MOST) if verdict.holds_work else max_chars


def fits_beside_a_wait(guidance: Iterable[Guidance]) -> bool:
    return size_of([one.as_json() for one in guidance]) <= _GUIDANCE_BESIDE_A_WAIT


def shorten(reply: Result) -> None:
    """Halves the longest text or list, until a reply that says wait or stop has room to fit."""
    while size_of(reply.as_json() | {"withheld": []}) > HELD_MOST - _NOTES_ROOM:
        if isinstance(reply, GateDecision) and reply.ask:  # why work is held up matters more
            reply.ask.pop()
            continue
        if not (parts := list(_long_parts(vars(reply)))):
            return
        holder, key = max(parts, key=lambda part: len(str(part[0][part[1]])))
        half = holder[key][: len(holder[key]) // 2]
        holder[key] = f"{half}…" if isinstance(half, str) else half


def _long_parts(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if key in _NEVER_CUT:
            continue
        if isinstance(value, Result | dict | list):
            yield from _long_parts(vars(value) if isinstance(value, Result) else value)
        is_long_text = isinstance(value, str) and len(value) > _SHORT
        if is_long_text or (isinstance(value, list) and value and key not in _EVERY_ITEM_STAYS):
            yield holder, key


def fit_guidance(reply: Retrieved, asked_for: int | None) -> Retrieved:
    if reply.verdict.holds_work:
        shorten(reply)
    max_chars = limit_for(reply.verdict, asked_for)
    if max_chars and size_of(reply.as_json()) > max_chars:
        reply.note += f" {_FEWER_WITHHELD}" if reply.withheld else ""
        _cut_withheld(reply, max_chars - _size_without_withheld(reply))
        if not _fits_with_less_to_ask(reply, max_chars):
            reply.over_max_chars, reply.note = True, f"{reply.note} {_OVER}"
    return reply


def fill(
    reply: TaskContext, found: Selection | UnboundedSelection, served: list[int]
) -> list[Passage]:
    """Puts into a reply with empty stores what there is room for, and returns that."""
    if reply.verdict.holds_work:
        shorten(reply)
    found.link_to(served)
    notes = reply.governance_notes
    notes += filter(None, [found.reader.warning])
    if isinstance(found, UnboundedSelection):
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
    if isinstance(found, Selection) and not (
        given or _fits_with_less_to_ask(reply, found.max_chars)
    ):
        reply.over_max_chars = True
        notes.append(_OVER)
    return given


def by_store(given: list[Passage]) -> dict[str, Any]:
    return {store.value: [one.excerpt for one in given if one.store == store] for store in Store}


def omitted(found: Selection | UnboundedSelection, given: list[Passage]) -> Omitted:
    left = found.totals - Counter(one.store for one in given)
    return Omitted(**{store.value: left[store] for store in Store})


def _fits_with_less_to_ask(reply: GateDecision, max_chars: int) -> bool:
    """Cuts `ask` from its end as far as needed. `missing_context` still names every field."""
    while (is_over := size_of(reply.as_json()) > max_chars) and reply.ask:
        reply.ask.pop()
    return not is_over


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
