"""Which participant an account at the provider is. A link gives no role, whatever it claims."""

from typing import Any

from allauth.socialaccount.models import SocialAccount, SocialLogin
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from pydantic import TypeAdapter, ValidationError

from audit.models import Participant
from audit.people import members
from audit.refusals import NotAllowed, NotFound, quoted
from audit.texts import Name, Uri
from audit.verbs import verb


def of(person: Participant) -> QuerySet:
    links: QuerySet = SocialAccount.objects.filter(provider=settings.METIS_OIDC["provider_id"])
    return links.filter(user=person)


@transaction.atomic
def link(arrival: SocialLogin, claims: dict[str, Any]) -> None:
    """By name the first time, and by the provider's subject ever after.

    Never by a member's email address, which a workspace's admin could set to their own.
    """
    named = members.participant_named(_uri_in(claims))
    person = Participant.objects.select_for_update().get(pk=named.pk)
    if of(person).exists():
        raise NotAllowed(
            f"{person.uri} belongs to another account at the provider; ask the site's operator."
        )
    person.set_unusable_password()  # from now on, being disabled at the provider keeps them out
    person.display_name = person.display_name or _valid(Name, claims.get("name"))
    if _has_a_verified_address(claims):
        person.email = _valid(members.Email, claims.get("email")) or person.email
    person.save()
    arrival.user = arrival.account.user = person
    arrival.account.save()


@verb
def unlink(*, uri: Uri) -> None:
    person = Participant.objects.find(uri)
    if person is None or not of(person).exists():
        raise NotFound(f"{quoted(uri)} has not signed in through the provider.")
    with transaction.atomic():
        of(person).delete()
        person.set_unusable_password()  # a new mark, which ends their sessions
        person.save(update_fields=["password"])


def _uri_in(claims: dict[str, Any]) -> str:
    claim = settings.METIS_OIDC["settings"]["naming_claim"]
    name = _valid(Name, claims.get(claim))
    if not (name and (uri := _valid(Uri, f"human:{name}"))):
        raise NotAllowed(
            f"The provider gave no {claim} that can be a sign-in name; ask the site's operator."
        )
    if claim == "email" and not _has_a_verified_address(claims):
        raise NotAllowed("The provider has not verified your email; ask the site's operator.")
    return uri


def _has_a_verified_address(claims: dict[str, Any]) -> bool:
    return claims.get("email_verified") in (True, "true")


def _valid(kind: Any, value: Any) -> str:
    try:
        return str(TypeAdapter(kind).validate_python(value))
    except ValidationError:
        return ""
