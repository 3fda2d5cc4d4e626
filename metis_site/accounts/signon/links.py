"""Which participant an account at the provider is. A link gives no role, whatever it claims."""

from typing import Any

from allauth.socialaccount.models import SocialAccount, SocialLogin
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from pydantic import TypeAdapter, ValidationError

from audit.doors.arguments import Name, Uri
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import verb
from audit.models import Participant
from audit.people import details, keys, members, subjects
from audit.people.second_factors import recording_for
from audit.refusals import NotAllowed, NotFound, quoted
from metis_site.accounts.signon import dialects


def of(person: Participant) -> QuerySet:
    links: QuerySet = SocialAccount.objects.filter(provider=settings.METIS_OIDC["provider_id"])
    return links.filter(user=person)


def signs_in_as(person: Participant, subject: str) -> bool:
    return of(person).filter(Q(uid=subject) | Q(extra_data__subject=subject)).exists()


def link(arrival: SocialLogin, claims: dict[str, Any]) -> None:
    """By name the first time, and by the provider's subject ever after.

    Never by a member's email address, which a workspace's admin could set to their own.
    """
    named = members.participant_named(_uri_in(claims))
    with recording_for(named) as record:
        _link(arrival, record.person, claims)


def _link(arrival: SocialLogin, person: Participant, claims: dict[str, Any]) -> None:
    if of(person).exists():
        said = _("%(name)s belongs to another account at the provider; ask the site's operator.")
        raise NotAllowed(said % {"name": person.uri})
    is_verified = dialects.current().vouches_for_address(claims)
    address = _valid(details.Email, claims.get("email")) if is_verified else ""
    if (
        person.has_usable_password()
        and address
        and person.email.lower() not in ("", address.lower())
    ):
        # The password may have been set through an address that was never this person's.
        keys.revoke_all(person)
    person.set_unusable_password()  # from now on, being disabled at the provider keeps them out
    person.save(update_fields=["password"])
    name = person.display_name or _valid(Name, claims.get("name"))
    details.change(person, details.given(name, address or None), actor=None)
    arrival.user = arrival.account.user = person
    arrival.account.save()


@verb
def unlink(*, uri: Uri) -> None:
    person = Participant.objects.find(uri)
    if person is None or not of(person).exists():
        raise NotFound(f"{quoted(uri)} has not signed in through the provider.")
    subjects.end_all(person)
    with transaction.atomic():
        of(person).delete()
        person.set_unusable_password()  # a new mark, which ends their sessions
        person.save(update_fields=["password"])


def _uri_in(claims: dict[str, Any]) -> str:
    claim = settings.METIS_OIDC["settings"]["naming_claim"]
    name = _valid(Name, claims.get(claim))
    if not (name and (uri := _valid(Uri, f"human:{name}"))):
        said = _(
            "The provider gave no %(claim)s that can be a sign-in name; ask the site's operator."
        )
        raise NotAllowed(said % {"claim": claim})
    if claim == "email" and not dialects.current().vouches_for_address(claims):
        raise NotAllowed(_("The provider has not verified your email; ask the site's operator."))
    return uri


def _valid(kind: Any, value: Any) -> str:
    try:
        return str(TypeAdapter(kind).validate_python(value))
    except ValidationError:
        return ""
