"""Enrolling and revoking shared tablets. An admin's password is never typed on one."""

import hashlib
import secrets
from datetime import datetime, timedelta

from audit.chain import integrity
from audit.chain.recording import recording
from audit.doors.arguments import Id, Name
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, verb
from audit.people import invitations
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from metis_site import events
from metis_site.entry import guesses
from metis_site.entry.models import Tablet

CODE_LASTS = timedelta(hours=24)


class NewTablet(Result):
    id: str
    code: str
    expires_at: datetime


@verb
def add_tablet(actor: Actor, /, *, name: Name) -> NewTablet:
    """The result has the code to type on the tablet, which is not shown again."""
    code = invitations.new_code()
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        in_use = Tablet.objects.filter(workspace=actor.workspace, revoked_at=None)
        if in_use.filter(name__iexact=name).exists():
            raise Conflict("is taken; revoke that tablet first, or choose another.", field="name")
        tablet = Tablet.objects.create(
            workspace=actor.workspace,
            name=name,
            code_hash=invitations.code_hash(code),
            code_expires_at=record.now + CODE_LASTS,
        )
        record.event(events.POLICY_TABLET_ADDED, tablet=tablet.ref)
    return NewTablet(id=tablet.ref, code=code, expires_at=tablet.code_expires_at)


@verb
def revoke_tablet(actor: Actor, /, *, tablet_id: Id) -> str:
    """Whoever is signed in on it is signed out at their next request. Returns its id."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        tablet = Tablet.with_ref(actor.workspace.pk, tablet_id).first()
        if tablet is None:
            raise NotFound(f"There is no tablet {quoted(tablet_id)} in {actor.workspace.pk}.")
        if tablet.revoked_at:
            raise Conflict(f"{tablet.ref} is revoked already.")
        tablet.revoked_at = record.now
        tablet.save()
        record.event(events.POLICY_TABLET_REVOKED, tablet=tablet.ref)
    return tablet.ref


def enrol(code: str) -> str:
    """Exchange a code, once, for the secret that the tablet's browser keeps as a cookie."""
    guesses.CODES.charge()
    waiting = Tablet.objects.filter(
        code_hash=invitations.code_hash(code), enrolled_at=None, revoked_at=None
    )
    refusal = NotFound(_("That code is wrong, used or expired. An admin can make a new one."))
    if (found := waiting.first()) is None:
        raise refusal
    cookie = secrets.token_urlsafe(32)
    with recording(Actor.metis(found.workspace)) as record:
        tablet = waiting.filter(code_expires_at__gt=record.now).first()  # again, under the lock
        if tablet is None or integrity.altered([tablet]):
            raise refusal
        tablet.cookie_hash, tablet.enrolled_at = _hashed(cookie), record.now
        tablet.save()
        record.event(events.POLICY_TABLET_ENROLLED, tablet=tablet.ref)
    guesses.CODES.refund()
    return cookie


def with_cookie(cookie: str) -> Tablet | None:
    """Read afresh for each request, so revoking is immediate."""
    tablet = Tablet.objects.filter(cookie_hash=_hashed(cookie), revoked_at=None).first()
    return None if tablet is None or integrity.altered([tablet]) else tablet


def _hashed(cookie: str) -> str:
    """It is too long to guess, and with no key a tablet outlasts a change of the site's secret."""
    return hashlib.sha256(cookie.encode()).hexdigest()
