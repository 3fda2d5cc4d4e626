"""Adding and removing a second factor. An open session is never enough for either.

Whoever could add their own app to someone's account could sign in that person's name. So the
person gives their password or, if that proves nothing, a code that only the site's operator makes.
"""

from datetime import datetime, timedelta
from typing import Literal

from allauth.mfa.models import Authenticator
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from audit import events
from audit.db.upkeep import writers_queue
from audit.doors.arguments import Uri
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, verb
from audit.people import invitations, second_factors
from audit.people.models import EnrolmentCode, Participant
from audit.people.second_factors import recording_for
from audit.refusals import Conflict, NotAllowed, NotFound, quoted

CODE_LASTS = timedelta(days=3)

State = Literal["working", "locked", "unreadable", "under the old key"]


class Invited(Result):
    code: str
    expires_at: datetime


class Factor(Result):
    id: int
    uri: str
    added_at: datetime
    state: State


def needs_the_operator(person: Participant) -> bool:
    return person.admin_may_know_password or not person.has_usable_password()


def add(person: Participant, secret: str, code: str, enrolment_code: str = "") -> None:
    """The door has checked the password, unless the person `needs_the_operator`."""
    with recording_for(person) as record:
        if second_factors.has_factor(person):
            raise Conflict(_("You have a second factor already."))
        if needs_the_operator(record.person):
            _check_enrolment_code(person, enrolment_code)
        if (step := second_factors.totp_step(secret, code)) is None:
            raise second_factors.wrong_code()
        data = {"sealed": second_factors.seal(person.pk, secret), "step": step}
        factor = Authenticator.objects.create(user=person, type=Authenticator.Type.TOTP, data=data)
        EnrolmentCode.objects.filter(participant=person).delete()
        record.event(events.FACTOR_ADDED, factor=factor.pk, means=factor.type)


def remove(person: Participant, code: str) -> None:
    """The door has checked the password, if they have one."""
    factor = second_factors.prove(person, code)
    with recording_for(person) as record:
        if second_factors.factors_of(person).filter(pk=factor.pk).delete()[0]:
            record.event(events.FACTOR_REMOVED, factor=factor.pk)


@verb
def invite(*, uri: Uri) -> Invited:
    """For the operator. The code is never shown again, and replaces any earlier one."""
    person, code = _person(uri), invitations.new_code()
    with recording_for(person, by_operator=True) as record:
        if second_factors.has_factor(person):
            raise Conflict(f"{person.uri} has a second factor; `metis factor reset` ends it.")
        expires_at = timezone.now() + CODE_LASTS
        kept = {"code_hash": _hashed(person, code), "expires_at": expires_at}
        EnrolmentCode.objects.update_or_create(participant=person, defaults=kept)
        record.event(events.FACTOR_INVITED)
    return Invited(code=code, expires_at=expires_at)


@verb
def reset(*, uri: Uri) -> None:
    """For the operator. It signs the person out too, since a lost phone may hold a session."""
    person = _person(uri)
    with recording_for(person, by_operator=True) as record:
        factor = second_factors.factors_of(person).first()
        had_a_code, _rows = EnrolmentCode.objects.filter(participant=person).delete()
        if not (factor or had_a_code):
            raise NotFound(f"{person.uri} has no second factor, and no enrolment code.")
        second_factors.factors_of(person).delete()
        record.event(events.FACTOR_RESET, factor=factor and factor.pk)
    end_sessions(person)


@verb
def list_factors() -> list[Factor]:
    """For the operator: every second factor on the site."""
    return [
        Factor(id=row.pk, uri=row.user.uri, added_at=row.created_at, state=_state_of(row))
        for row in Authenticator.objects.select_related("user").order_by("user__uri")
    ]


def reseal() -> int:
    """Move factors from the old secret key to the new one. Returns how many were moved."""
    waiting = [row.pk for row in Authenticator.objects.all() if _is_under_the_old_key(row)]
    for pk in waiting:
        with writers_queue("factors"), transaction.atomic():
            for row in Authenticator.objects.select_for_update().filter(pk=pk):
                row.data["sealed"] = second_factors.seal(row.user_id, second_factors.secret_of(row))
                row.save(update_fields=["data"])
    return len(waiting)


def end_sessions(person: Participant, *, but: str | None = None) -> None:
    """Django keeps no index of sessions by person, but none lasts longer than a shift."""
    others = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=but)
    theirs = [row.pk for row in others if row.get_decoded().get(SESSION_KEY) == str(person.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def _person(uri: str) -> Participant:
    person = Participant.objects.find(uri)
    if person is None or not (person.is_human and person.membership_set.exists()):
        raise NotFound(f"{quoted(uri)} is no person who is a member; see `metis member list`.")
    return person


def _hashed(person: Participant, code: str) -> str:
    """With the person in it, so that a row moved to somebody else is of no use."""
    return invitations.secret_hash(f"{person.pk} {invitations.code_hash(code)}")


def _check_enrolment_code(person: Participant, typed: str) -> None:
    row = EnrolmentCode.objects.filter(participant=person, expires_at__gt=timezone.now()).first()
    if not (row and constant_time_compare(row.code_hash, _hashed(person, typed))):
        raise NotAllowed(_("That enrolment code is wrong or too old. Ask the site's operator."))


def _is_under_the_old_key(row: Authenticator) -> bool:
    is_current = second_factors.unseal(row.user_id, row.data.get("sealed", ""), with_old_keys=False)
    return bool(not is_current and second_factors.secret_of(row))


def _state_of(row: Authenticator) -> State:
    if second_factors.secret_of(row) is None:
        return "unreadable"
    if second_factors.is_locked(row):
        return "locked"
    return "under the old key" if _is_under_the_old_key(row) else "working"
