"""Reading a chain back, in plain words."""

from datetime import datetime
from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from audit.chain.actions import ACTIONS
from audit.chain.models import Entry
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.texts import Id, Offset, PageSize
from audit.verbs import Result, verb

CHAP_CALLS = {
    "workspace.create": _("The chain began"),
    "participant.join": _("A participant first spoke on the chain"),
    "whisper.ask": _("A whisper was put to a worker"),
    "whisper.answer": _("A worker replied to a whisper"),
    "whisper_lapsed": _("A whisper's deadline passed"),
    "review.request": _("A proposal was put to a reviewer"),
    "decide.approve": _("An approval was counted"),
    "decide.reject": _("A proposal was turned down"),
    "control.cancel": _("A count of approvals was cancelled"),
}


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


def in_words(action: str) -> str:
    return str(ACTIONS[action].words if action in ACTIONS else CHAP_CALLS.get(action, action))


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
        entries = entries.filter(subject__gt="", subject=about.upper())
    if offset is None:
        page = list(entries.order_by("-seq")[:limit])[::-1]
    else:
        page = list(entries.filter(seq__gte=offset).order_by("seq")[:limit])
    return [
        ChainEntry(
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
        for entry in page
    ]
