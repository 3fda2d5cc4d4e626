"""Holds back the sign-in of someone who has a second factor, until they have given its code.

It hears of every Django sign-in, so no way in can forget to ask. While a sign-in is held, the
session is nobody's.
"""

import time
from typing import Any

from django.contrib import auth
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest

from audit.factors import checking
from audit.models import Participant

WAITS_SECONDS = 300

_HELD = "held_sign_in"
_SIGNED_IN = (auth.SESSION_KEY, auth.HASH_SESSION_KEY, auth.BACKEND_SESSION_KEY)


def hold(request: HttpRequest, user: Participant, **_: Any) -> None:
    request.session.pop(_HELD, None)
    if checking.has_factor(user) and getattr(request, "gave_a_code", None) != user:
        request.session[_HELD] = [time.time(), *map(request.session.pop, _SIGNED_IN)]
        request.user = AnonymousUser()


def person_in(request: HttpRequest) -> Participant | None:
    """Whose code is awaited. A change of password in the meantime ends the wait."""
    if _HELD not in request.session:
        return None
    since, pk, password_mark, _backend = request.session[_HELD]
    person = Participant.objects.filter(pk=pk, is_active=True).first()
    if person is None or abs(time.time() - since) > WAITS_SECONDS:
        return None
    is_current = password_mark == person.get_session_auth_hash() and checking.has_factor(person)
    return person if is_current else None


def release(request: HttpRequest, person: Participant, code: str) -> Participant:
    checking.prove(person, code)
    vars(request)["gave_a_code"] = person
    auth.login(request, person, request.session[_HELD][-1])
    return person
