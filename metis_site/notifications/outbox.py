"""Writing to the outbox, in the transaction of the change that a notice is about."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.chain.checkpoints import Checkpoint
from audit.chain.recording import Recording
from audit.models import Entry, Participant
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.verbs import verb
from metis_site import background
from metis_site.notifications import webhooks
from metis_site.notifications.models import Delivery
from metis_site.notifications.notices import Notice, notices_of, of_checkpoint


def announce(record: Recording, entry: Entry, **_: Any) -> None:
    _enqueue(entry.workspace_id, notices_of(entry), record.now)


def announce_checkpoint(checkpoint: Checkpoint, **_: Any) -> None:
    _enqueue(checkpoint.workspace, [of_checkpoint(checkpoint)], timezone.now())


def forget_person(record: Recording, person: Participant, **_: Any) -> None:
    """Mail to a worker ties them to their fragments."""
    Delivery.objects.filter(workspace=record.workspace_id, recipient=person, urgent=False).delete()


def _enqueue(workspace_id: str, notices: list[Notice], now: datetime) -> None:
    deliveries = []
    for notice in notices:
        alike: dict[str, Any] = {
            "workspace_id": workspace_id,
            "kind": notice.kind,
            "subject": notice.subject,
            "details": notice.details,
            "urgent": notice.urgent,
            "created_at": now,
            "due_at": now,
        }
        deliveries += [
            Delivery(recipient=person, path=path, **alike)
            for person, path in notice.audience.items()
            if person.email and person.is_active
        ]
        deliveries += [
            Delivery(webhook=hook, path=notice.path, **alike)
            for hook in webhooks.live(workspace_id)
        ]
    if deliveries:
        Delivery.objects.bulk_create(deliveries)
        transaction.on_commit(background.wake, robust=True)


def failing(*workspace_ids: str) -> QuerySet[Delivery]:
    return Delivery.objects.filter(workspace__in=workspace_ids, sent_at=None, attempts__gt=0)


@verb
def retry_failures(actor: Actor, /) -> int:
    """Bring forward all that is waiting to be retried. Returns how many."""
    actor.require(Role.ADMIN)
    count = failing(actor.workspace.pk).filter(claim=None).update(due_at=timezone.now())
    transaction.on_commit(background.wake, robust=True)
    return count
