"""Reading a chain back, in plain words."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from audit.chain.models import Entry
from audit.chain.plain_words import facts_of, in_words
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import NotFound
from audit.texts import Id, Offset, PageSize
from audit.verbs import Result, verb


class TailEntry(Result):
    seq: int
    method: str
    sender: str = Field(alias="from")
    action: str


class ChainEntry(TailEntry):
    at: datetime
    subject: str
    summary: str
    prev_hash: str
    envelope: dict[str, Any]


class Explanation(ChainEntry):
    explanation: dict[str, list[str]]


@verb
def tail(
    actor: Actor,
    /,
    *,
    limit: Annotated[int, Field(ge=1, le=200, description="How many entries.")] = 10,
) -> list[TailEntry]:
    """The newest entries, newest last. It names no fragment, so any member may ask."""
    actor.require(*Role)
    newest = Entry.objects.filter(workspace=actor.workspace).order_by("-seq")
    rows = newest.values("seq", "method", "sender", "action")[:limit]
    return [TailEntry.model_validate(row) for row in rows][::-1]


@verb
def read_entries(
    actor: Actor, /, *, offset: Offset | None = None, limit: PageSize = 100, about: Id | None = None
) -> list[ChainEntry]:
    """Entries in order from number `offset`, or else the newest ones."""
    actor.require(*READERS)
    entries = Entry.objects.filter(workspace=actor.workspace)
    if about:
        entries = entries.filter(Entry.about(about.upper()))
    if offset is None:
        page = list(entries.order_by("-seq")[:limit])[::-1]
    else:
        page = list(entries.filter(seq__gte=offset).order_by("seq")[:limit])
    return list(map(_listed, page))


@verb
def explain_entry(actor: Actor, /, *, seq: Offset) -> Explanation:
    """One entry in full. For a retrieval: what was served, on whose approval, and what was not."""
    actor.require(*READERS)
    for entry in Entry.objects.filter(workspace=actor.workspace, seq=seq):
        return Explanation(**dict(_listed(entry)), explanation=dict(facts_of(entry)))
    raise NotFound(f"There is no entry {seq}; see `metis audit read`.")


def _listed(entry: Entry) -> ChainEntry:
    return ChainEntry(
        seq=entry.seq,
        method=entry.method,
        sender=entry.sender,
        action=entry.action,
        at=entry.at,
        subject=entry.subject,
        summary=in_words(entry.action),
        prev_hash=entry.prev_hash,
        envelope=entry.envelope,
    )
