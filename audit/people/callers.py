"""A caller on the network, known by an API key or an access token. REST and MCP both admit here."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from django.conf import settings
from django.db.models import QuerySet

from audit.db import prepared
from audit.doors.verbs import Result, verb
from audit.models import ApiKey, Participant, RoleGrant, Workspace
from audit.people import keys, subjects
from audit.people.actors import Actor
from audit.people.permissions import roles_of
from audit.people.roles import Channel, Role
from audit.refusals import (
    InvalidInput,
    NotAllowed,
    NotFound,
    NotIdentified,
    Refusal,
    TooManyRequests,
    quoted,
)

WINDOW_SECONDS = 60

# Each gives the subject of an access token, or refuses it. Sign-on adds one.
TOKEN_CHECKS: list[Callable[[str, Channel], str]] = []


class RateLimit:
    """Counted in this process's memory, so that no call waits on a shared store to be let in."""

    def __init__(self, setting: str, what: str) -> None:
        self.setting, self.what = setting, what
        self._calls: dict[str, deque[float]] = {}
        self._lock = threading.Lock()

    def charge(self, caller: "Caller") -> None:
        most, now = getattr(settings, self.setting), time.monotonic()
        with self._lock:
            calls = self._calls.setdefault(caller.credential_id, deque())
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
class Caller(ABC):
    participant: Participant
    channel: Channel
    credential_id: str

    @staticmethod
    def admit(authorization: str, channel: Channel) -> "Caller":
        scheme, _space, secret = authorization.strip().partition(" ")
        caller: Caller
        if TOKEN_CHECKS and scheme.lower() == "bearer" and not secret.strip().startswith("metis_"):
            caller = TokenCaller.of(TOKEN_CHECKS[0](secret.strip(), channel), channel)
        else:
            caller = KeyCaller.of(keys.identify(authorization), channel)
        CALLS.charge(caller)
        return caller

    @abstractmethod
    def workspaces(self) -> QuerySet[Workspace]: ...

    def actor_in(self, named: object) -> Actor:
        """Another's workspace is refused just like one that does not exist."""
        if named is None:
            found = list(self.workspaces()[:2])
            if len(found) > 1:
                raise InvalidInput("is missing; you have several, so name one.", field="workspace")
        else:
            found = self._find(named) if isinstance(named, str) and named.isprintable() else []
        if not found:
            raise NotFound(self._why_not(named))
        return Actor(found[0], self.participant, self.channel)

    def _find(self, workspace_id: str) -> list[Workspace]:
        return list(self.workspaces().filter(pk=workspace_id))

    def _why_not(self, named: object) -> str:
        return f"There is no workspace {quoted(named or '')} for you; list your workspaces."


@dataclass(frozen=True)
class KeyCaller(Caller):
    key: ApiKey

    @classmethod
    def of(cls, key: ApiKey, channel: Channel) -> "KeyCaller":
        return cls(key.participant, channel, key.key_id, key)

    def workspaces(self) -> QuerySet[Workspace]:
        theirs = keys.open_to(self.key.participant_id, self.key.pk)
        return theirs if self.key.everywhere else theirs.filter(pk=self.key.workspace_id)

    def _find(self, workspace_id: str) -> list[Workspace]:
        if workspace_id == self.key.workspace_id:
            return [self.key.workspace] if vars(self.key)["works_at_home"] else []
        if not self.key.everywhere:
            return []
        return _own_workspace(self.key.participant_id, self.key.pk, workspace_id)

    def _why_not(self, named: object) -> str:
        if named in (None, self.key.workspace_id) and self.key.state == "ended":
            return (
                f"This key stopped working in {self.key.workspace_id} when its holder was "
                "removed; ask an admin for a new one."
            )
        return super()._why_not(named)


@dataclass(frozen=True)
class TokenCaller(Caller):
    mapped_in: tuple[str, ...]

    @classmethod
    def of(cls, subject: str, channel: Channel) -> "TokenCaller":
        """A sound token that stands for nobody gets 403, since a new one would do no better."""
        mapped = subjects.in_force(subject) if subject.isprintable() else []
        if not (mapped and mapped[0].participant.is_active):
            raise NotAllowed(
                f"The token's subject {quoted(subject)} stands for no active member; "
                "an admin can map it to one."
            )
        workspace_ids = tuple(one.workspace_id for one in mapped)
        return cls(mapped[0].participant, channel, f"subject-{mapped[0].pk}", workspace_ids)

    def workspaces(self) -> QuerySet[Workspace]:
        granted = RoleGrant.objects.filter(user=self.participant).values("content_object")
        return Workspace.objects.filter(pk__in=self.mapped_in).filter(pk__in=granted)


@prepared.select
def _own_workspace(participant_id: int, key_pk: int, workspace_id: str) -> QuerySet[Workspace]:
    return keys.open_to(participant_id, key_pk).filter(pk=workspace_id).order_by()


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
    """The workspaces that this key or token works in."""
    return [
        OwnWorkspace(id=w.pk, name=w.name, your_roles=sorted(roles_of(caller.participant, w.pk)))
        for w in caller.workspaces()
    ]


@verb
def who_am_i(caller: Caller, /) -> Identity:
    """Whose key or token this is."""
    holder = caller.participant
    return Identity(
        uri=holder.uri,
        display_name=holder.display_name,
        key_id=caller.credential_id,
        workspaces=list_workspaces(caller),
    )


# What a 401 from MCP or REST tells a client about getting an access token.

WELL_KNOWN = ".well-known/oauth-protected-resource"
RESOURCE_PATHS = {Channel.MCP: "mcp", Channel.API: "v1"}


def resource_of(channel: Channel) -> str:
    return f"{settings.METIS_BASE_URL}/{RESOURCE_PATHS[channel]}"


def scope_for(channel: Channel) -> str:
    """Entra ID refuses a request whose scope is not of the resource that it names."""
    is_entra = settings.METIS_OIDC.get("settings", {}).get("kind") == "entra"
    return str(
        settings.METIS_OIDC_SCOPE or (f"{resource_of(channel)}/.default" if is_entra else "")
    )


def challenge_headers(refusal: Refusal, channel: Channel, authorization: str) -> dict[str, str]:
    if not (isinstance(refusal, NotIdentified) and settings.METIS_OIDC):
        return refusal.headers
    parts = {
        # RFC 6750: a request that sent no bearer token gets no error code.
        "error": "invalid_token" if authorization.lower().startswith("bearer ") else "",
        "resource_metadata": f"{settings.METIS_BASE_URL}/{WELL_KNOWN}/{RESOURCE_PATHS[channel]}",
        "scope": scope_for(channel),
    }
    listed = ", ".join(f'{name}="{value}"' for name, value in parts.items() if value)
    return {"WWW-Authenticate": f"Bearer {listed}"}
