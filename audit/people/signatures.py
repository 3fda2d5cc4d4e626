"""Signing: proving again, at the moment of a vote, who is at the keyboard."""

from dataclasses import replace
from typing import Any, Protocol

from axes.utils import reset
from django.contrib.auth import authenticate
from django.http import HttpRequest

from audit import events
from audit.chain.recording import recording
from audit.people import second_factors
from audit.people.actors import Actor
from audit.people.models import Participant, sign_in_name
from audit.refusals import NotAllowed

FIELDS = ("password", "code")


class Provider(Protocol):
    """Somewhere else that people sign in."""

    authenticates_again: bool  # if it cannot, its people sign with a second factor

    def knows(self, person: Participant) -> bool: ...

    def confirm(self, request: HttpRequest) -> None:
        """Return only if the person has just proved who they are there, for this very request."""


PROVIDERS: list[Provider] = []


def provider_of(person: Participant) -> Provider | None:
    return next((provider for provider in PROVIDERS if provider.knows(person)), None)


def fields_for(person: Participant) -> tuple[str, ...]:
    """What a person types to sign. Nothing, if they are sent to the provider instead."""
    if provider := provider_of(person):
        return () if provider.authenticates_again else ("code",)
    return FIELDS if second_factors.has_factor(person) else ("password",)


def signed(
    request: HttpRequest, actor: Actor, password: str | None, code: str | None = None
) -> Actor:
    person = actor.participant
    provider = provider_of(person)
    if provider is None:
        if not password:
            raise NotAllowed("is needed to sign an approval.", field="password")
        if not is_their_password(request, person, password):
            raise NotAllowed("is not right, so nothing was signed.", field="password")
        if second_factors.has_factor(person):
            _sign_with_a_code(actor, code, with_password=True)
    elif provider.authenticates_again:
        provider.confirm(request)
    else:
        _sign_with_a_code(actor, code, with_password=False)
    return replace(actor, signed=True)


def is_their_password(request: HttpRequest, person: Participant, password: str) -> bool:
    """It goes through sign-in's own check, so wrong guesses lock the account too."""
    if authenticate(request, username=person.uri, password=password) != person:
        return False
    reset(username=person.folded_uri)
    return True


def _sign_with_a_code(actor: Actor, code: str | None, *, with_password: bool) -> None:
    if not second_factors.has_factor(actor.participant):
        raise NotAllowed(
            "You sign with an authenticator app, and have none yet. Set one up under "
            "“Second factor”, in another tab, and then send this again."
        )
    if not code:
        raise NotAllowed("is needed to sign an approval.", field="code")
    factor = second_factors.prove(actor.participant, code)
    with recording(actor) as record:
        record.event(
            events.FACTOR_USED_TO_SIGN,
            factor=factor.pk,
            means=factor.type,
            with_password=with_password,
        )


def attempted_username(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Every spelling of a sign-in name counts against the one account."""
    typed = next(filter(None, map((credentials or {}).get, ("username", "uri"))), None)
    return sign_in_name(typed or request.POST.get("username", "")).replace("\x00", "")[:255]
