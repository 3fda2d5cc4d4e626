"""Signing: proving again, at the moment of a vote, who is at the keyboard."""

from dataclasses import replace
from typing import Any, Protocol

from axes.utils import reset
from django.contrib.auth import authenticate
from django.http import HttpRequest

from audit.people.actors import Actor
from audit.people.models import Participant, sign_in_name
from audit.refusals import NotAllowed


class Provider(Protocol):
    """Somewhere else that people sign in."""

    def knows(self, person: Participant) -> bool: ...

    def confirm(self, request: HttpRequest) -> None:
        """Return only if the person has just proved who they are there, for this very request."""


PROVIDERS: list[Provider] = []


def provider_of(person: Participant) -> Provider | None:
    return next((provider for provider in PROVIDERS if provider.knows(person)), None)


def signed(request: HttpRequest, actor: Actor, password: str | None) -> Actor:
    """A password goes through sign-in's own check, so wrong guesses lock the account too."""
    if provider := provider_of(actor.participant):
        provider.confirm(request)
        return replace(actor, signed=True)
    if not password:
        raise NotAllowed("is needed to sign an approval.", field="password")
    if authenticate(request, username=actor.uri, password=password) != actor.participant:
        raise NotAllowed("is not right, so nothing was signed.", field="password")
    reset(username=actor.participant.folded_uri)
    return replace(actor, signed=True)


def account_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Every spelling of a sign-in name counts against the one account."""
    typed = next(filter(None, map((credentials or {}).get, ("username", "uri"))), None)
    return sign_in_name(typed or request.POST.get("username", "")).replace("\x00", "")[:255]
