"""A caller on the network, known by an API key. REST and remote MCP both admit through this."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from math import ceil

from django.conf import settings
from django.db.models import QuerySet

from audit.db import prepared
from audit.inputs.verbs import Result, verb
from audit.models import ApiKey, Membership, RoleGrant, Workspace
from audit.people import keys
from audit.people.actors import Actor
from audit.people.permissions import roles_of
from audit.people.roles import Channel, Role
from audit.refusals import InvalidInput, NotFound, TooManyRequests, quoted

WINDOW_SECONDS = 60


class RateLimit:
    """Counted in this process's memory, so that no call waits on a shared store to be let in."""

    def __init__(self, setting: str, what: str) -> None:
        self.setting, self.what = setting, what
        self._calls: dict[str, deque[float]] = {}
        self._lock = threading.Lock()

    def charge(self, key: ApiKey) -> None:
        most, now = getattr(settings, self.setting), time.monotonic()
        with self._lock:
            calls = self._calls.setdefault(key.key_id, deque())
            while calls and calls[0] <= now - WINDOW_SECONDS:
                calls.popleft()
            if len(calls) >= most:
                wait = ceil(calls[0] + WINDOW_SECONDS - now)
                said = f"This key has made {most:,} {self.what} in a minute; wait {wait} seconds."
                raise TooManyRequests(said, retry_after=wait)
            calls.append(now)


CALLS = RateLimit("METIS_RATE_LIMIT", "calls")
CHAIN_WALKS = RateLimit("METIS_VERIFY_RATE_LIMIT", "calls that read the whole chain")


@dataclass(frozen=True)
class Caller:
    key: ApiKey
    channel: Channel

    @classmethod
    def admit(cls, authorization: str, channel: Channel) -> "Caller":
        key = keys.identify(authorization)
        CALLS.charge(key)
        return cls(key, channel)

    def workspaces(self) -> QuerySet[Workspace]:
        theirs = _open_to_key(self.key.participant_id, self.key.pk)
        return theirs if self.key.everywhere else theirs.filter(pk=self.key.workspace_id)

    def actor_in(self, named: object) -> Actor:
        """Another's workspace is refused just like one that does not exist."""
        if named is None:
            found = list(self.workspaces()[:2])
            if len(found) > 1:
                raise InvalidInput("is missing; you have several, so name one.", field="workspace")
        else:
            is_readable = isinstance(named, str) and named.isprintable()
            is_open_to_key = self.key.everywhere or named == self.key.workspace_id
            found = []
            if is_readable and is_open_to_key:
                found = _own_workspace(self.key.participant_id, self.key.pk, str(named))
        if not found and named in (None, self.key.workspace_id) and self.key.state == "ended":
            raise NotFound(
                f"This key stopped working in {self.key.workspace_id} when its holder was "
                "removed; ask an admin for a new one."
            )
        if not found:
            raise NotFound(
                f"There is no workspace {quoted(named or '')} for you; list your workspaces."
            )
        return Actor(found[0], self.key.participant, self.channel)


def _open_to_key(participant_id: int, key_pk: int) -> QuerySet[Workspace]:
    """The holder's workspaces, but for any that has removed them since the key was made."""
    ended = Membership.objects.filter(participant=participant_id, last_ended_key__gte=key_pk)
    granted = RoleGrant.objects.filter(user=participant_id).values("content_object")
    return Workspace.objects.filter(pk__in=granted).exclude(pk__in=ended.values("workspace"))


@prepared.select
def _own_workspace(participant_id: int, key_pk: int, workspace_id: str) -> QuerySet[Workspace]:
    return _open_to_key(participant_id, key_pk).filter(pk=workspace_id).order_by()


class OwnWorkspace(Result):
    id: str
    name: str
    your_roles: list[Role]


class Identity(Result):
    uri: str
    display_name: str
    key_id: str
    workspaces: list[OwnWorkspace]


@verb
def list_workspaces(caller: Caller, /) -> list[OwnWorkspace]:
    """The workspaces that this key works in."""
    return [
        OwnWorkspace(
            id=w.pk, name=w.name, your_roles=sorted(roles_of(caller.key.participant, w.pk))
        )
        for w in caller.workspaces()
    ]


@verb
def who_am_i(caller: Caller, /) -> Identity:
    """Whose key this is."""
    holder = caller.key.participant
    return Identity(
        uri=holder.uri,
        display_name=holder.display_name,
        key_id=caller.key.key_id,
        workspaces=list_workspaces(caller),
    )
