"""Which of the operator's services each person has chosen. Nobody chooses for anyone else."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from audit.console.scope import CONSOLE_ROLES
from audit.inputs.language import for_the_reader as _
from audit.inputs.texts import Id
from audit.inputs.verbs import verb
from audit.models import Participant
from audit.people.permissions import workspaces_of
from audit.people.roles import Role
from audit.refusals import NotAllowed, NotFound
from metis_site.notifications import services
from metis_site.notifications.models import WORKER_PAGES, Delivery, Subscription


def open_to(person: Participant) -> list[services.Service]:
    """A worker's notices are their own business, so a shared channel is for the other roles."""
    may_share = not person.as_worker_only and _has_duties(person)
    return [one for one in services.offered().values() if may_share or not one.is_shared]


@verb
def subscribe(person: Participant, /, *, service: Id, recipient: Id = "") -> Subscription:
    """Have one's own notices go to a service, as well as to any address."""
    _keep_duties_off_tablets(person)
    chosen = next((one for one in open_to(person) if one.name == service), None)
    if chosen is None:
        raise NotFound(_("That service is not offered here."))
    first = {"recipient": f"metis-{secrets.token_hex(10)}" if chosen.has_topics else ""}
    typed = {"recipient": chosen.asks_for.read(recipient)} if chosen.asks_for else {}
    row, _is_new = Subscription.objects.update_or_create(
        participant=person, service=service, defaults=typed, create_defaults=first | typed
    )
    return row


def unsubscribe(person: Participant, service: str) -> None:
    _keep_duties_off_tablets(person)
    if service in services.offered():
        _end(person, Q(service=service))


def reachable(people: QuerySet[Participant]) -> QuerySet[Participant]:
    """Those who have an address, or have chosen a service."""
    return people.filter(~Q(email="") | Q(pk__in=_in_force().values("participant")))


def routes(audience: Mapping[Participant, str]) -> Iterator[tuple[Participant, str]]:
    """Each person and service to send a notice to. A shared channel gets it once."""
    if not (offered := services.offered()):
        return
    people, shared = {person.pk: person for person in audience if person.is_active}, set()
    chosen = _in_force().filter(participant__in=people).order_by("pk")
    for pk, name in chosen.values_list("participant", "service"):
        if offered[name].is_shared:
            if name in shared or audience[people[pk]].startswith(WORKER_PAGES):
                continue
            shared.add(name)
        yield people[pk], name


def forget(person: Participant, **_: Any) -> None:
    _end(person, ~Q(service=""))


def forget_on_leaving(participant: Participant, **_: Any) -> None:
    if not workspaces_of(participant, *Role).exists():
        forget(participant)


def forget_on_erasure(person: Participant, **_: Any) -> None:
    """A lead who erases what they shared as a worker must still hear of escalations."""
    if not _has_duties(person):
        forget(person)


def would_be_erased(person: Participant) -> bool:
    return person.subscription_set.exists() and not _has_duties(person)


def _keep_duties_off_tablets(person: Participant) -> None:
    """A lead's escalations go the same way, and a PIN must not be enough to divert them."""
    if person.as_worker_only and _has_duties(person):
        raise NotAllowed(
            _("A shared tablet shows only the worker's pages. Use another device for this.")
        )


def _has_duties(person: Participant) -> bool:
    return workspaces_of(person, *CONSOLE_ROLES).exists()


def _in_force() -> QuerySet[Subscription]:
    return Subscription.objects.filter(service__in=list(services.offered()))


@transaction.atomic
def _end(person: Participant, which: Q) -> None:
    """What waits for a shared channel stays, since it is for the channel's other readers too."""
    shared = [name for name, service in services.offered().items() if service.is_shared]
    Subscription.objects.filter(which, participant=person).delete()
    Delivery.objects.filter(which, recipient=person).exclude(service__in=shared).delete()
