"""Mail about a person's own account: a link to set a password, and word of a change to it."""

from typing import Any

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core.mail import EmailMultiAlternatives
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from audit import events
from audit.chain.recording import Recording
from audit.events import Action
from audit.models import Participant
from audit.people import signatures
from audit.people.actors import RESERVED
from metis_site.notifications import outbox
from metis_site.notifications.models import Delivery, Kind

_FACTOR_CHANGES = {
    events.FACTOR_ADDED.name: "added",
    events.FACTOR_REMOVED.name: "removed",
    events.FACTOR_RESET.name: "removed",
    events.FACTOR_PAUSED.name: "locked",
    events.FACTOR_LOCKED.name: "locked",
}


def may_set_a_password(person: Participant) -> bool:
    """A password would let someone in after the sign-on provider had shut them out."""
    return person.is_active and person.is_human and not signatures.provider_of(person)


def ask_for_a_password(person: Participant) -> None:
    """Asking again replaces a request that is still unsent, so that an outage piles none up."""
    _unsent_password_mail(person).delete()
    _enqueue(Kind.PASSWORD, person, _a_workspace_of(person))


def welcome(record: Recording, participant: Participant, **_: Any) -> None:
    Delivery.objects.filter(recipient=participant, kind=Kind.WELCOME, sent_at=None).delete()
    if participant.is_human and _is_new(participant):
        _enqueue(Kind.WELCOME, participant, record.workspace_id)


def _is_new(person: Participant) -> bool:
    return not (person.last_login or person.has_usable_password())


def tell_of_a_factor(sender: Action, person: Participant, **_: Any) -> None:
    if person.email and (change := _FACTOR_CHANGES.get(sender.name)):
        _enqueue(Kind.FACTOR_CHANGED, person, _a_workspace_of(person), details={"change": change})


def tell_the_old_address(
    record: Recording, participant: Participant, changed: list[str], old_email: str, **_: Any
) -> None:
    if "email" not in changed:
        return
    _unsent_password_mail(participant).delete()  # whoever asked for it gave the old address
    if old_email:
        details = {"by_an_admin": bool(record.actor and record.actor.uri not in RESERVED)}
        _enqueue(Kind.ADDRESS_CHANGED, participant, record.workspace_id, old_email, details)
    refused = Delivery.objects.filter(recipient=participant, refused=True, old_address="")
    outbox.retry(refused)  # the new address may accept what the old one did not


def message_for(delivery: Delivery, person: Participant) -> EmailMultiAlternatives | None:
    """A password link is made only now. So it is never stored, and no wait shortens its life."""
    context: dict[str, Any] = {"user": person, "workspace": delivery.workspace, **delivery.details}
    if delivery.kind == Kind.ADDRESS_CHANGED:
        template, address = "mail/address_changed.txt", delivery.old_address
    elif delivery.kind == Kind.FACTOR_CHANGED:
        template, address = "mail/factor_changed.txt", person.email
    elif delivery.kind == Kind.WELCOME and person.is_active and _is_new(person):
        template, address = "mail/welcome.txt", person.email
        context["provider"] = settings.METIS_OIDC.get("name")
        page = "login" if context["provider"] else "password_reset"
        context["url"] = settings.METIS_BASE_URL + reverse(page)
    elif delivery.kind == Kind.PASSWORD and person.email and may_set_a_password(person):
        template, address = "mail/password.txt", person.email
        proof = [
            urlsafe_base64_encode(force_bytes(person.pk)),
            default_token_generator.make_token(person),
        ]
        context["url"] = settings.METIS_BASE_URL + reverse("password_reset_confirm", args=proof)
    else:
        return None
    body = render_to_string(template, context | {"at": delivery.created_at})
    return EmailMultiAlternatives(f"[Metis] {delivery}", body, to=[address])


def _a_workspace_of(person: Participant) -> str | None:
    """Its admins are shown the mail if it fails."""
    memberships = person.membership_set.values_list("workspace", flat=True)
    return memberships.filter(left_at=None).first() or memberships.first()


def _unsent_password_mail(person: Participant) -> QuerySet[Delivery]:
    return Delivery.objects.filter(recipient=person, kind=Kind.PASSWORD, sent_at=None)


def _enqueue(
    kind: Kind,
    person: Participant,
    workspace_id: str | None,
    old_address: str = "",
    details: dict[str, Any] | None = None,
) -> None:
    row = Delivery(
        workspace_id=workspace_id,
        kind=kind,
        recipient=person,
        old_address=old_address,
        details=details or {},
        urgent=True,
        created_at=timezone.now(),
    )
    outbox.add([row])
