"""Invitations: a link and a short code, with which a person chooses their password once.

Whoever hands one out could use it themselves. So an admin invites only workers, one who has had a
way in must also give their PIN, and `details` keeps the password away from every other role.
"""

import secrets
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Annotated

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.db.models import Q, QuerySet
from django.utils import formats, timezone
from django.utils.crypto import salted_hmac
from pydantic import Field

from audit import events
from audit.chain import clock, integrity
from audit.chain.digests import salted_digest
from audit.chain.recording import Recording, recording
from audit.doors.arguments import Uri
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, verb
from audit.models import Invitation, Participant, RoleGrant
from audit.people import details, permissions, signatures
from audit.people.actors import Actor
from audit.people.permissions import holders, roles_of
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound

JOIN_PATH = "/join/"
USUAL_DAYS, MOST_DAYS = 7, 30

# The app that keeps PINs adds a way to list the people who have one in a workspace, by primary key.
PIN_HOLDERS: list[Callable[[str], Iterable[int]]] = []


class Invited(Result):
    url: str
    code: str
    expires_at: datetime = Field(exclude=True)


@verb
def invite(
    actor: Actor, /, *, uri: Uri, days: Annotated[int, Field(ge=1, le=MOST_DAYS)] = USUAL_DAYS
) -> Invited:
    """The link and the code are never shown again. They replace any earlier ones."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        person = Participant.objects.find(uri)
        if person is None or not roles_of(person, actor.workspace.pk):
            raise NotFound(f"{uri} is not a member of {actor.workspace.pk}; add them first.")
        if not person.is_human:
            raise InvalidInput(f"{person.uri} is not a person; create an API key instead.")
        if signatures.provider_of(person):
            raise Conflict(f"{person.uri} signs in through the provider, and has no password.")
        if not actor.is_operator and (why := _why_not_by_an_admin(person, actor.workspace.pk)):
            raise NotAllowed(f"{person.uri} {why}, so only the site's operator can invite them.")
        cancel_unused(record, person)
        token, code = secrets.token_urlsafe(16), new_code()
        row = Invitation(
            workspace=actor.workspace,
            participant=person,
            by_operator=actor.is_operator,
            link_hash=secret_hash(token),
            code_hash=code_hash(code),
            password_mark=_password_mark(person),
            created_at=record.now,
            expires_at=record.now + timedelta(days),
        )
        row.save()
        # No entry says whose it is: a first contribution often follows within minutes.
        record.event(events.MEMBER_INVITED, invitation=row.ref)
    url = f"{settings.METIS_BASE_URL}{JOIN_PATH}{token}/"
    return Invited(url=url, code=code, expires_at=row.expires_at)


def cancel_unused(record: Recording, person: Participant) -> None:
    for row in _unused(record.workspace_id).filter(participant=person):
        row.cancelled_at = record.now
        row.save()
        record.event(events.MEMBER_INVITATION_CANCELLED, invitation=row.ref)


def with_link(token: str) -> Invitation | None:
    return Invitation.objects.filter(link_hash=secret_hash(token)).first()


def with_code(typed: str) -> Invitation | None:
    return Invitation.objects.filter(code_hash=code_hash(typed)).first()


def check(row: Invitation) -> None:
    """Refuse an invitation that cannot be used now, in words for the person who holds it."""
    if row.used_at:
        when = formats.date_format(timezone.localtime(row.used_at), "DATETIME_FORMAT")
        raise Conflict(
            _(
                "This invitation was used already (%(when)s). If that was not you, someone else "
                "can act in your name: tell whoever runs Metis at your site."
            )
            % {"when": when}
        )
    if row.expires_at <= clock.now(row.workspace_id):
        raise Conflict(_("This invitation has expired. Ask for a new one."))
    if row.cancelled_at or integrity.altered([row]) or not _still_fits(row):
        raise Conflict(_("This invitation is no longer valid. Ask for a new one."))


def needs_pin(row: Invitation) -> bool:
    """An admin's slip alone must not open an account that someone has used."""
    return not row.by_operator and _has_had_a_way_in(row.participant)


def accept(invitation: Invitation, password: str, *, gave_pin: bool = False) -> Participant:
    """The door validates the password, and checks the PIN where one is needed."""
    hashed = make_password(password)  # slow, so before the lock
    with recording(Actor.metis(invitation.workspace)) as record:
        row = Invitation.objects.get(pk=invitation.pk)
        row.participant = person = details.locked(row.participant)
        check(row)
        if needs_pin(row) and not gave_pin:
            raise NotAllowed(_("That is not your PIN."))
        details.replace_password(person, hashed, admin_may_know=not row.by_operator)
        row.used_at = record.now
        row.save()
        record.event(events.MEMBER_INVITATION_USED, invitation=row.ref)
    return person


def invitable(workspace_id: str) -> QuerySet[Participant]:
    """The workers to offer an admin. `invite` has the last word, as it reads past roles too."""
    elsewhere = permissions.ties().exclude(workspace=workspace_id)
    other_roles = RoleGrant.objects.exclude(permission__codename=Role.WORKER)
    is_new = Q(last_login=None, password__startswith=UNUSABLE_PASSWORD_PREFIX)
    return (
        holders(workspace_id, Role.WORKER)
        .filter(is_new | _has_a_pin(workspace_id), email="")
        .exclude(pk__in=elsewhere.values("participant"))
        .exclude(pk__in=other_roles.values("user"))
    )


def open_until(workspace_id: str) -> dict[int, datetime]:
    """When each open invitation expires, by the primary key of its person."""
    rows = _unused(workspace_id).filter(expires_at__gt=clock.now(workspace_id))
    return dict(rows.values_list("participant", "expires_at"))


def _unused(workspace_id: str) -> QuerySet[Invitation]:
    return Invitation.objects.filter(workspace=workspace_id, used_at=None, cancelled_at=None)


def _still_fits(row: Invitation) -> bool:
    """The person may have been given a role, or found another way in, since it was printed."""
    person = row.participant
    return bool(
        roles_of(person, row.workspace_id)
        and row.password_mark == _password_mark(person)
        and not signatures.provider_of(person)
        and (row.by_operator or not _why_not_by_an_admin(person, row.workspace_id))
    )


def _has_a_pin(workspace_id: str) -> Q:
    return Q(pk__in=[pk for holders_in in PIN_HOLDERS for pk in holders_in(workspace_id)])


def _has_had_a_way_in(person: Participant) -> bool:
    has_joined = person.invitation_set.exclude(used_at=None).exists()
    return has_joined or person.has_usable_password() or details.has_acted(person)


def _why_not_by_an_admin(person: Participant, workspace_id: str) -> str | None:
    has_a_pin = Participant.objects.filter(_has_a_pin(workspace_id), pk=person.pk).exists()
    if _has_had_a_way_in(person) and not has_a_pin:
        return "has a sign-in or a key, and no PIN to prove who they are"
    if permissions.ties().filter(participant=person).exclude(workspace=workspace_id).exists():
        return "is known to another workspace"
    if permissions.ever_held(person) - {Role.WORKER}:
        return "has or has had a role other than worker"
    if person.email:
        return "can set a password by mail"
    return None


def _password_mark(person: Participant) -> str:
    return salted_digest("invitation", person.password)


# Short one-time codes, made to be read from paper and typed.

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's, which has no I, L, O or U
_LOOK_ALIKES = str.maketrans("ILO", "110")
_HALF = 5


def new_code() -> str:
    halves = ("".join(secrets.choice(_ALPHABET) for _ in range(_HALF)) for _ in range(2))
    return "-".join(halves)


def code_hash(typed: str) -> str:
    """Case, spaces, dashes and look-alike letters make no difference."""
    return secret_hash("".join(filter(str.isalnum, typed)).upper().translate(_LOOK_ALIKES))


def secret_hash(secret: str) -> str:
    """Keyed with the site's secret, so that a copy of the database cannot be searched for codes."""
    return salted_hmac("metis.codes", secret, algorithm="sha256").hexdigest()
