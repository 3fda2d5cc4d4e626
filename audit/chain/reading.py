"""Reading a chain back, in plain words."""

import json
import re
from datetime import datetime
from typing import Annotated, Any

from django.db.models import Q, QuerySet
from pydantic import Field

from audit.chain.descriptions import facts_of, in_words
from audit.chain.models import Entry
from audit.doors.arguments import Id, Offset, PageSize
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import MEMBER_READERS, READERS, Role
from audit.refusals import NotFound

_ABOUT_A_PERSON = ("member.", "key.")
_ID = re.compile(r"([A-Z]{2,6})-([0-9]{1,9})")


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
        entries = entries.filter(naming(entries, about))
    if offset is None:
        page = list(entries.order_by("-seq")[:limit])[::-1]
    else:
        page = list(entries.filter(seq__gte=offset).order_by("seq")[:limit])
    sees_members = actor.holds(*MEMBER_READERS)
    return [_listed(entry if sees_members else for_reviewers(entry)) for entry in page]


@verb
def explain_entry(actor: Actor, /, *, seq: Offset) -> Explanation:
    """One entry in full. For a retrieval: what was served, on whose approval, and what was not."""
    actor.require(*READERS)
    for entry in Entry.objects.filter(workspace=actor.workspace, seq=seq):
        shown = entry if actor.holds(*MEMBER_READERS) else for_reviewers(entry)
        return Explanation(**dict(_listed(shown)), explanation=dict(facts_of(shown)))
    raise NotFound(f"There is no entry {seq}; see `metis audit read`.")


def naming(entries: QuerySet[Entry], typed: str) -> Q:
    """A filter for those of the entries that have an id, as their subject or among their facts."""
    if not (found := _ID.fullmatch(typed := typed.strip().upper())):
        return Entry.about(typed)
    ref = f"{found[1]}-{int(found[2]):05d}"
    wanted = Q(text__contains=f'"{ref}"')
    # Older releases of a hold do not name its fragment.
    for placed in entries.filter(Entry.about(ref), action="erasure.hold_placed"):
        wanted |= Q(workspace=placed.workspace_id, text__contains=f'"{placed.facts["hold"]}"')
    return wanted


def for_reviewers(entry: Entry) -> Entry:
    """A copy that does not say which member, role or key an entry is about.

    A worker can be enrolled just before their first observation, so a reviewer who could follow
    one member from entry to entry could tell whose that observation is.
    """
    if not entry.action.startswith(_ABOUT_A_PERSON):
        return entry
    envelope = json.loads(entry.text)
    envelope["params"]["input"] = {"withheld": "Only admins and auditors see whom this concerns."}
    columns = {field.attname: getattr(entry, field.attname) for field in Entry._meta.fields}
    return Entry(**columns | {"text": json.dumps(envelope)})


def _listed(entry: Entry) -> ChainEntry:
    return ChainEntry.from_row(entry, summary=in_words(entry.action))
