"""Writing to the outbox, in the transaction of the change that a notice is about."""

from calendar import MONDAY
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.urls import reverse
from django.utils import timezone

from audit.chain import clock
from audit.chain.checkpoints import Checkpoint
from audit.chain.recording import Recording, recording
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, verb
from audit.models import Entry, Participant, Workspace
from audit.people.actors import Actor
from audit.people.permissions import holders, workspaces_of
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound
from fragments.discovery import addressing
from metis_site.notifications import subscriptions, webhooks
from metis_site.notifications.models import Delivery, Kind, WebhookState
from metis_site.notifications.notices import Notice, notices_of, of_checkpoint

REMINDED_FROM_HOUR = 9


class Failure(Result):
    kind: str
    to: str
    attempts: int
    error: str
    next_attempt: datetime | None  # none for a message that was refused for good


# Sent once there is something new to deliver.
filled = Signal()


def announce(record: Recording, entry: Entry, **_: Any) -> None:
    enqueue(entry.workspace_id, notices_of(entry), record.now)


def announce_checkpoint(checkpoint: Checkpoint, **_: Any) -> None:
    enqueue(checkpoint.workspace, [of_checkpoint(checkpoint)], timezone.now())


def announce_refused_mail() -> None:
    """Once, by whatever else reaches the admins. Their own mail of it waits with the rest."""
    waiting = Delivery.waiting().exclude(workspace=None)
    for workspace_id in set(waiting.values_list("workspace", flat=True)):
        if not Delivery.objects.filter(workspace=workspace_id, kind=Kind.MAIL_REFUSED).exists():
            path = reverse("admin:metis_site_delivery_changelist")
            notice = Notice(Kind.MAIL_REFUSED, "EMAIL_URL", path, urgent=True)
            enqueue(workspace_id, [notice.to(holders(workspace_id, Role.ADMIN))], timezone.now())


TESTS_A_DAY = 5  # a sent row is kept for a day


def send_test(person: Participant, service: str) -> None:
    """A few a day, since a text message costs money and the number may be a stranger's."""
    if not person.subscription_set.filter(service=service).exists():
        raise NotFound(_("That service is not offered here."))
    if Delivery.objects.filter(recipient=person, kind=Kind.TEST).count() >= TESTS_A_DAY:
        raise Conflict(_("That is enough tests for today."))
    test = Delivery(
        workspace=workspaces_of(person, *Role).first(),
        recipient=person,
        service=service,
        kind=Kind.TEST,
        details={},
        path=reverse("entry:notices"),
        created_at=timezone.now(),
    )
    add([test])


def remind_of_questions(workspace: Workspace) -> None:
    """Each Monday, while any question is open. It reads nothing about who was asked."""
    today = timezone.localtime(clock.now(workspace.pk))
    is_time = today.weekday() == MONDAY and today.hour >= REMINDED_FROM_HOUR
    if not (is_time and addressing.still_open(workspace.pk, today).exists()):
        return
    notice = Notice(Kind.QUESTIONS_OPEN, today.date().isoformat(), reverse("my:home"))
    # A sent row is kept for a day, which is long enough to say who has had today's.
    told = Delivery.objects.filter(workspace=workspace, kind=notice.kind, subject=notice.subject)
    untold = addressing.wanting_notice(workspace.pk).exclude(pk__in=told.values("recipient"))
    if subscriptions.reachable(untold.all()):
        with recording(Actor.metis(workspace)) as record:  # so that two sweeps do not both send it
            enqueue(workspace.pk, [notice.to(untold)], record.now)


def forget_person(record: Recording, person: Participant, **_: Any) -> None:
    """Mail to a worker ties them to their fragments, and refused mail would be kept for ever."""
    theirs = Delivery.objects.filter(workspace=record.workspace_id, recipient=person)
    theirs.filter(Q(urgent=False) | Q(refused=True) | Q(kind=Kind.PASSWORD)).delete()


def enqueue(workspace_id: str, notices: list[Notice], now: datetime) -> None:
    deliveries = []
    for notice in notices:
        alike: dict[str, Any] = {
            "workspace_id": workspace_id,
            "kind": notice.kind,
            "subject": notice.subject,
            "details": notice.details,
            "urgent": notice.urgent,
            "created_at": now,
        }
        deliveries += [
            Delivery(recipient=person, path=path, digest=notice.digest, **alike)
            for person, path in notice.audience.items()
            if person.email and person.is_active
        ]
        if notice.kind != Kind.CHECKPOINT:  # that one is its attachment, which only mail carries
            deliveries += [
                Delivery(
                    recipient=person,
                    service=service,
                    path=notice.audience[person],
                    digest=notice.digest,
                    **alike,
                )
                for person, service in subscriptions.routes(notice.audience)
            ]
        deliveries += [
            Delivery(webhook=hook, path=notice.path, **alike)
            for hook in webhooks.live(workspace_id).exclude(state__gone=True)
            if notice.kind != Kind.QUESTIONS_OPEN  # its times would show when someone asked for it
        ]
    add(deliveries)


def add(deliveries: list[Delivery]) -> None:
    if deliveries:
        Delivery.objects.bulk_create(deliveries)
        transaction.on_commit(partial(filled.send, Delivery), robust=True)


def failing(*workspace_ids: str) -> QuerySet[Delivery]:
    return _failing().filter(workspace__in=workspace_ids)


def retry(rows: QuerySet[Delivery]) -> int:
    count = rows.filter(claim=None).update(refused=False, **Delivery.due_in(timedelta(0)))
    transaction.on_commit(partial(filled.send, Delivery), robust=True)
    return count


@verb
def list_failures(actor: Actor, /) -> list[Failure]:
    """The mail and webhooks that have failed and are still unsent, oldest first."""
    actor.require(Role.ADMIN, Role.AUDITOR)
    return [
        Failure.from_row(row, to=row.destination)
        for row in _failing_for(actor).select_related("recipient", "webhook__state").order_by("pk")
    ]


@verb
def retry_failures(actor: Actor, /) -> int:
    """Try all that has failed again now, even if it was refused for good. Returns how many."""
    actor.require(Role.ADMIN)
    with transaction.atomic():
        resting = WebhookState.objects.filter(webhook__workspace=actor.workspace, failures__gt=0)
        resting.update(gone=False, **WebhookState.due_in(timedelta(0)))
        return retry(_failing_for(actor))


@verb
def discard_refused_mail(actor: Actor, /) -> int:
    """Drop the mail that was refused for good. Returns how many notices that was."""
    actor.require(Role.ADMIN)
    return _failing_for(actor).filter(refused=True, webhook=None).delete()[0]


def _failing() -> QuerySet[Delivery]:
    return Delivery.objects.filter(sent_at=None).exclude(error="")


def _failing_for(actor: Actor) -> QuerySet[Delivery]:
    """Only the operator sees mail to someone who is in no workspace."""
    own = Q(workspace=actor.workspace)
    return _failing().filter(own | Q(workspace=None) if actor.is_operator else own)


KEPT_AFTER_SENDING = timedelta(days=1)


def forget_sent() -> None:
    """Sent rows say who was told about which fragment, so they are not kept."""
    now = timezone.now()
    Delivery.objects.filter(sent_at__lt=now - KEPT_AFTER_SENDING).delete()
    Delivery.objects.filter(sent_at__gt=now + KEPT_AFTER_SENDING).delete()  # by a wrong clock
