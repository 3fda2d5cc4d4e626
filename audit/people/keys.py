"""Issuing, checking and revoking API keys."""

import hashlib
import hmac
import re
import secrets
from datetime import datetime, timedelta
from typing import Annotated

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone
from pydantic import Field

from audit import events
from audit.chain.recording import Recording, recording
from audit.db import prepared
from audit.doors.arguments import Id, Name, Uri
from audit.doors.verbs import Result, verb
from audit.models import ApiKey, KeyUse, Membership, Participant, RoleGrant, Workspace
from audit.people.actors import Actor
from audit.people.permissions import roles_of
from audit.people.roles import MEMBER_READERS, Role
from audit.refusals import Conflict, NotAllowed, NotFound, NotIdentified, quoted

_FORMAT = re.compile(r"metis_([0-9a-f]{12})_([0-9a-f]{64})")


class Key(Result):
    id: str
    uri: str
    label: str
    state: str
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class NewKey(Key):
    key: str


class KeyMadeAlready(Conflict):
    def __init__(self, key: ApiKey) -> None:
        super().__init__(
            f"This request has made the key {key.key_id} already, which cannot be shown again. "
            "If you did not copy it, revoke it and create another."
        )
        self.key = key


@verb
def create_key(
    actor: Actor,
    /,
    *,
    uri: Uri,
    label: Name | None = None,
    days: Annotated[int, Field(ge=1, le=3_650)] | None = None,
    request_id: Annotated[Id | None, Field(description="A repeat makes no second key.")] = None,
) -> NewKey:
    """The result is the only place where the key itself ever appears."""
    with recording(actor) as record:
        holder = Participant.objects.find(uri)
        is_own = holder == actor.participant
        actor.require(*(Role if is_own else [Role.ADMIN]))
        if holder is None or not roles_of(holder, actor.workspace.pk):
            raise NotFound(f"{uri} is not a member of {actor.workspace.pk}; add them first.")
        if holder.is_human and not (is_own or actor.is_operator):
            raise NotAllowed("A person's key can vote in their name, so they create it themselves.")
        request = (actor.workspace.salt, actor.uri, holder.uri, label, days, request_id)
        key_id = _hashed(repr(request))[:12] if request_id else secrets.token_hex(6)
        for earlier in ApiKey.objects.filter(key_id=key_id):
            raise KeyMadeAlready(earlier)
        secret = secrets.token_hex(32)
        key = ApiKey.objects.create(
            workspace=actor.workspace,
            participant=holder,
            key_id=key_id,
            secret_hash=_hashed(secret),
            label=label or "",
            everywhere=is_own or actor.is_operator,
            created_at=record.now,
            expires_at=record.now + timedelta(days) if days else None,
        )
        record.event(events.KEY_CREATED, sender=_sender(actor), key=key.key_id)
    return NewKey(**dict(_described(key)), key=f"metis_{key.key_id}_{secret}")


@verb
def revoke_key(actor: Actor, /, *, key_id: Id) -> Key:
    """Stop a key at once: one's own or, for an admin, any in the workspace."""
    with recording(actor, urgent=True) as record:
        key = _keys(actor, Role.ADMIN).filter(key_id=key_id).first()
        if key is None:
            raise NotFound(f"There is no key {quoted(key_id[:18])} for you; list the keys for ids.")
        if key.revoked_at:
            raise Conflict(f"The key {key.key_id} is revoked already.")
        _revoke(record, key, _sender(actor))
    return _described(key)


def may_revoke(actor: Actor, key: ApiKey) -> bool:
    return _keys(actor, Role.ADMIN).filter(pk=key.pk, revoked_at=None).exists()


@verb
def list_keys(actor: Actor, /) -> list[Key]:
    """One's own keys or, for an admin or an auditor, all. Never their secrets."""
    return [_described(key) for key in _keys(actor, *MEMBER_READERS).order_by("pk")]


def end_with_membership(membership: Membership) -> None:
    """Stop a removed member's keys in this workspace for good. The caller saves the membership."""
    theirs = ApiKey.objects.filter(participant=membership.participant)
    if membership.left_at:
        here = Q(workspace=membership.workspace_id)
        theirs = theirs.filter(here | Q(created_at__lte=membership.left_at))
    newest = theirs.aggregate(newest=Max("pk", default=0))["newest"]
    membership.last_ended_key = max(membership.last_ended_key, newest)


def revoke_all(holder: Participant) -> None:
    """Revokes a person's keys in Metis's name, when someone else may have had the account."""
    for key in holder.apikey_set.filter(revoked_at=None).order_by("workspace_id", "pk"):
        with recording(Actor.metis(key.workspace)) as record:
            _revoke(record, key, sender=None)


def identify(authorization: str) -> ApiKey:
    """The key in an Authorization header. Read afresh each time, so revoking is immediate."""
    scheme, _space, token = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise NotIdentified("Send an API key, as the header Authorization: Bearer KEY.")
    parts = _FORMAT.fullmatch(token.strip())
    key: ApiKey | None = next(iter(_with_id(parts[1])), None) if parts else None
    if not (parts and key and hmac.compare_digest(key.secret_hash, _hashed(parts[2]))):
        raise NotIdentified("That API key is not known here; check that it was copied whole.")
    return _in_use(key)


def usable(key_id: str) -> ApiKey:
    """For a caller who has shown in another way that they may act as this key."""
    return _in_use(*_with_id(key_id))


def _in_use(key: ApiKey) -> ApiKey:
    if key.validity != "active" or not key.participant.is_active:
        state = key.validity if key.participant.is_active else "disabled"
        raise NotIdentified(f"That API key is {state}; ask an admin for a new one.")
    now, last = timezone.now(), last_use(key)
    if last is None or now - last > timedelta(minutes=1):
        KeyUse.objects.bulk_create(
            [KeyUse(key=key, at=now)],
            update_conflicts=True,
            unique_fields=["key"],
            update_fields=["at"],
        )
    return key


def last_use(key: ApiKey) -> datetime | None:
    return key.use.at if hasattr(key, "use") else None


@prepared.select
def _with_id(key_id: str) -> QuerySet[ApiKey]:
    """With its own workspace, and whether that is open to it, which saves agents a round trip."""
    own = open_to(OuterRef(OuterRef("participant")), OuterRef(OuterRef("pk")))
    key = ApiKey.objects.select_related("participant", "use", "workspace").filter(key_id=key_id)
    return key.annotate(works_at_home=Exists(own.filter(pk=OuterRef("workspace"))))


def open_to(holder: int | OuterRef, key_pk: int | OuterRef) -> QuerySet[Workspace]:
    """The holder's workspaces, but for any that has removed them since the key was made."""
    ended = Membership.objects.filter(participant=holder, last_ended_key__gte=key_pk)
    granted = RoleGrant.objects.filter(user=holder).values("content_object")
    return Workspace.objects.filter(pk__in=granted).exclude(pk__in=ended.values("workspace"))


def _revoke(record: Recording, key: ApiKey, sender: str | None) -> None:
    key.revoked_at = record.now
    key.save()
    record.event(events.KEY_REVOKED, sender=sender, key=key.key_id)


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()  # 256 random bits need no slow hash


def _sender(actor: Actor) -> str | None:
    """An admin acts by name. Anyone else managing their own key may be a worker."""
    return actor.uri if actor.holds(Role.ADMIN) else None


def _keys(actor: Actor, *overseers: Role) -> QuerySet[ApiKey]:
    keys = ApiKey.objects.filter(workspace=actor.workspace).select_related("participant", "use")
    keys = keys.prefetch_related("participant__membership_set")
    return keys if actor.holds(*overseers) else keys.filter(participant=actor.participant)


def _described(key: ApiKey) -> Key:
    return Key.from_row(key, id=key.key_id, uri=key.participant.uri, last_used_at=last_use(key))
