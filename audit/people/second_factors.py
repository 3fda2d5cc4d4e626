"""Checks a person's second factor. A code works once, and wrong ones lock the factor."""

import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal import auth
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils.crypto import constant_time_compare, salted_hmac

from audit import events
from audit.chain.recording import recording
from audit.db.upkeep import writers_queue
from audit.doors.language import for_the_reader as _
from audit.events import Action
from audit.people import details
from audit.people.actors import Actor
from audit.people.models import Membership, Participant
from audit.people.permissions import roles_of
from audit.people.roles import Role
from audit.refusals import NotAllowed, Refusal, TooManyRequests

TRIES_BEFORE_A_PAUSE = 5
PAUSE_SECONDS = 15 * 60
# Pauses alone would give a patient guesser about two chances in five each year.
TRIES_IN_ALL = 20


def factors_of(person: Participant) -> QuerySet:
    factors: QuerySet = Authenticator.objects.filter(user=person)
    return factors


def has_factor(person: Participant) -> bool:
    return factors_of(person).exists()


def secret_of(factor: Authenticator) -> str | None:
    secret: str | None = unseal(factor.user_id, factor.data.get("sealed", ""))
    return secret


def is_locked(factor: Authenticator) -> bool:
    return bool(factor.data.get("failures", 0) >= TRIES_IN_ALL)


def prove(person: Participant, code: str) -> Authenticator:
    """Call it outside any transaction, whose rollback would forget a wrong guess."""
    # The row is held, so codes sent at once are judged one after another, in every process.
    with writers_queue(f"factor {person.pk}"), transaction.atomic():
        factor = factors_of(person).select_for_update().first()
        if factor is None or (secret := secret_of(factor)) is None:
            said = _("Your second factor no longer works. The site's operator can reset it.")
            raise NotAllowed(said)
        if refusal := _why_barred(factor):
            raise refusal
        step = totp_step(secret, code)
        if step is not None:
            _spend(factor, step)
            return factor
        failures = factor.data["failures"] = factor.data.get("failures", 0) + 1
        factor.data["failed_at"] = time.time()
        factor.save(update_fields=["data"])
    if failures % TRIES_BEFORE_A_PAUSE == 0:
        action = events.FACTOR_LOCKED if is_locked(factor) else events.FACTOR_PAUSED
        with recording_for(person) as record:
            record.event(action, factor=factor.pk)
    raise _why_barred(factor) or wrong_code()


def wrong_code() -> NotAllowed:
    return NotAllowed(_("That code is not right. Check the app, and your phone's clock."))


def _why_barred(factor: Authenticator) -> Refusal | None:
    if is_locked(factor):
        return NotAllowed(
            _("There were too many wrong codes. Ask the site's operator for a reset.")
        )
    failures = factor.data.get("failures", 0)
    if failures == 0 or failures % TRIES_BEFORE_A_PAUSE:
        return None
    wait = factor.data["failed_at"] + PAUSE_SECONDS - time.time()
    if not 0 < wait <= 2 * PAUSE_SECONDS:  # any longer, and the clock has been set back
        return None
    said = _("There were too many wrong codes. Wait 15 minutes, and try again.")
    return TooManyRequests(said, retry_after=ceil(wait))


def _spend(factor: Authenticator, step: int) -> None:
    """Earlier codes end too, since someone may have seen one over a shoulder."""
    if step <= factor.data["step"]:
        raise NotAllowed(_("That code has been used. Wait for the app to show the next one."))
    factor.data |= {"step": step, "failures": 0}
    factor.save(update_fields=["data"])


# The six-digit codes of an authenticator app (RFC 6238).


def new_secret() -> str:
    return str(auth.generate_totp_secret())


def totp_address(person: Participant, secret: str) -> str:
    """What the app reads from the QR code. The host tells a trial site from the real one."""
    issuer = f"Metis {urlsplit(settings.METIS_BASE_URL).hostname}".replace(":", "")
    name = person.uri.removeprefix("human:")
    query = urlencode({"secret": secret, "issuer": issuer}, quote_via=quote)
    return f"otpauth://totp/{quote(issuer)}:{quote(name, safe='@')}?{query}"


def totp_step(secret: str, typed: str) -> int | None:
    """The half minute that a code belongs to, if that is this one or one next to it."""
    digits = "".join(typed.split())
    steps = [
        step
        for step in auth.yield_hotp_counters_from_time()
        if constant_time_compare(digits, auth.format_hotp_value(auth.hotp_value(secret, step)))
    ]
    return max(steps, default=None)


# Encrypts a factor under the site's secret key, for one person.
#
# So whoever has only the database can neither read a factor, nor add one, nor move their own to
# somebody else.


def seal(person_id: int, secret: Any) -> str:
    return _cipher([settings.SECRET_KEY]).encrypt(json.dumps([person_id, secret]).encode()).decode()


def unseal(person_id: int, sealed: str, *, with_old_keys: bool = True) -> Any:
    """None if it was sealed for somebody else, or under a key that the site no longer has."""
    keys = [settings.SECRET_KEY, *(settings.SECRET_KEY_FALLBACKS if with_old_keys else [])]
    try:
        owner, secret = json.loads(_cipher(keys).decrypt(sealed))
    except (InvalidToken, ValueError):
        return None
    return secret if owner == person_id else None


def _cipher(keys: Iterable[str | bytes]) -> MultiFernet:
    derived = (salted_hmac("metis.factors", "", key, algorithm="sha256").digest() for key in keys)
    return MultiFernet([Fernet(urlsafe_b64encode(key)) for key in derived])


# Puts a change to a person's second factor on the chain of each workspace that they joined.

# Sent inside the transaction. The sender is the `Action`, and the argument is `person`.
factor_changed = Signal()


@dataclass(frozen=True)
class AccountRecord:
    person: Participant
    acting: dict[Membership, Actor]

    def event(self, action: Action, **facts: Any) -> None:
        """A worker is not pointed to, as the entry would show when they were at a screen."""
        for membership, actor in self.acting.items():
            is_official = roles_of(self.person, membership.workspace_id) - {Role.WORKER}
            with recording(actor) as record:
                record.event(action, membership=membership.pk if is_official else None, **facts)
        factor_changed.send(action, person=self.person)


@contextmanager
def recording_for(person: Participant, *, by_operator: bool = False) -> Iterator[AccountRecord]:
    """Holds their chains and then their row, which is the order that every verb keeps."""
    as_actor = Actor.operator if by_operator else Actor.metis
    memberships = person.membership_set.select_related("workspace").order_by("workspace_id")
    acting = {membership: as_actor(membership.workspace) for membership in memberships}
    with ExitStack() as locks:
        for actor in acting.values():
            locks.enter_context(recording(actor))
        locks.enter_context(transaction.atomic())
        yield AccountRecord(details.locked(person), acting)
