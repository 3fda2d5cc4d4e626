"""What goes to one person in one message: the first of a burst at once, the rest as a digest."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Max, QuerySet
from django.utils import timezone

from metis_site.notifications import attempts
from metis_site.notifications.failures import NotSent
from metis_site.notifications.models import ABOUT_THE_ACCOUNT, Delivery, Digest
from retrieval.models import Escalation

MAIL = ""  # the `service` of a notice that goes by mail


def ready(service: str) -> Iterator[QuerySet[Delivery]]:
    """The caller attempts each batch before it asks for the next."""
    while first := _due(service).first():
        batch = _sent_together(first)
        if first.digest and _held_for_a_digest(first, batch):
            continue
        if first.digest == Digest.ESCALATIONS:
            _drop_the_decided(batch)
        yield batch


def put_off(service: str, failure: NotSent) -> None:
    """Spares each message from waiting out the same timeout in turn.

    It counts as no attempt of theirs, so they go first next time, in case one message was at fault.
    """
    _due(service).update(claim=None, error=str(failure), **Delivery.due_in(attempts.pauses(1)))


def _due(service: str) -> QuerySet[Delivery]:
    return attempts.due().filter(webhook=None, service=service)


def _sent_together(first: Delivery) -> QuerySet[Delivery]:
    due = _due(first.service)
    if first.kind in ABOUT_THE_ACCOUNT:
        return due.filter(pk=first.pk)
    alike = due.filter(recipient=first.recipient_id, urgent=first.urgent, digest=first.digest)
    return alike.exclude(kind__in=ABOUT_THE_ACCOUNT)


def _held_for_a_digest(first: Delivery, batch: QuerySet[Delivery]) -> bool:
    now, window = timezone.now(), timedelta(seconds=settings.METIS_DIGEST_SECONDS)
    alike = Delivery.objects.filter(
        recipient=first.recipient_id, service=first.service, digest=first.digest
    )
    being_sent = alike.filter(sent_at=None, claim__isnull=False).exclude(Delivery.is_due())
    # The upper bound leaves out mail that was sent while the clock was wrongly ahead.
    recent = alike.filter(sent_at__gt=now - window, sent_at__lt=now + window)
    if first.digest == Digest.ESCALATIONS and not _any_open(recent):
        recent = recent.none()  # a lead who has dealt with them all has no reason to look again
    last = now if being_sent.exists() else recent.aggregate(last=Max("sent_at"))["last"]
    if last is None:
        return False
    batch.update(claim=None, **Delivery.due_in(last + window - now))
    return True


def _drop_the_decided(batch: QuerySet[Delivery]) -> None:
    """Mail that has waited must not say that an agent is waiting, once somebody has decided."""
    for pk, workspace_id, ref in list(batch.values_list("pk", "workspace", "subject")):
        if not _is_open(workspace_id, ref):
            batch.filter(pk=pk).delete()


def _any_open(mailed: QuerySet[Delivery]) -> bool:
    return any(_is_open(*names) for names in mailed.values_list("workspace", "subject"))


def _is_open(workspace_id: str, ref: str) -> bool:
    return Escalation.with_ref(workspace_id, ref).filter(closed_at=None).exists()
