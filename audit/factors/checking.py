"""Checks a person's second factor. A code works once, and wrong ones lock the factor."""

import time
from math import ceil

from allauth.mfa.models import Authenticator
from django.db import transaction
from django.db.models import QuerySet

from audit import events
from audit.db.upkeep import writers_queue
from audit.factors import sealing, totp
from audit.factors.record import recording_for
from audit.inputs.language import for_the_reader as _
from audit.people.models import Participant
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
    secret: str | None = sealing.unseal(factor.user_id, factor.data.get("sealed", ""))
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
        step = totp.step_of(secret, code)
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
