"""Emptying the outbox. Any number of processes may do it at once.

A process claims rows with a conditional update, and marks them sent only after sending. One that
dies in between loses its claim, so a message may arrive twice, under the same id, but never not.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db.models import Max, QuerySet
from django.utils import timezone

from metis_site.notifications import letters, webhooks
from metis_site.notifications.models import Delivery

logger = logging.getLogger(__name__)

DIGEST_WINDOW = timedelta(minutes=5)
IN_ONE_MAIL = 100
KEPT_AFTER_SENDING = timedelta(days=1)


def deliver_due() -> int:
    """Send all that is due, urgent things first, and return how many notices went."""
    sent = 0
    while first := _due().order_by("-urgent", "attempts", "pk").first():
        if first.webhook_id:
            sent += _send(_due().filter(pk=first.pk), webhooks.post)
            continue
        batch = _due().filter(recipient=first.recipient_id, urgent=first.urgent)
        if first.urgent or not _held_for_a_digest(first, batch):
            sent += _send(batch, letters.send)
    return sent


def forget_sent() -> None:
    """Sent rows say who was told about which fragment, so they are not kept."""
    Delivery.objects.filter(sent_at__lt=timezone.now() - KEPT_AFTER_SENDING).delete()


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(sent_at=None, due_at__lte=timezone.now())


def _held_for_a_digest(first: Delivery, batch: QuerySet[Delivery]) -> bool:
    """The first of a burst goes at once. The rest wait out the window, and go together."""
    earlier = Delivery.objects.filter(recipient=first.recipient_id, urgent=False)
    last = earlier.aggregate(last=Max("sent_at"))["last"]
    if last is None or last + DIGEST_WINDOW <= timezone.now():
        return False
    batch.update(due_at=last + DIGEST_WINDOW, claim=None)
    return True


def _send(batch: QuerySet[Delivery], carry: Callable[[list[Delivery]], None]) -> int:
    claim, pause = uuid4(), timedelta(seconds=settings.METIS_RETRY_SECONDS)
    wanted = list(batch.order_by("pk").values_list("pk", flat=True)[:IN_ONE_MAIL])
    batch.filter(pk__in=wanted).update(claim=claim, due_at=timezone.now() + 6 * pause)
    claimed = Delivery.objects.filter(pk__in=wanted, claim=claim)
    rows = list(claimed.select_related("workspace", "recipient", "webhook").order_by("pk"))
    if not rows:
        return 0
    try:
        carry(rows)
    except Exception as error:  # whatever is wrong with one message must not hold up the others
        attempts = max(row.attempts for row in rows) + 1
        wait = pause * min(2 ** min(attempts - 1, 7), 10 if rows[0].urgent else 120)
        cause = _cause(error, rows[0])
        claimed.update(claim=None, attempts=attempts, error=cause, due_at=timezone.now() + wait)
        logger.warning("A message was not sent, and will be tried again: %s", cause)
        return 0
    claimed.update(claim=None, error="", sent_at=timezone.now())
    return len(rows)


def _cause(error: Exception, delivery: Delivery) -> str:
    cause = f"{type(error).__name__}: {error}"
    if delivery.recipient and delivery.recipient.email:  # it could name an anonymous worker
        cause = cause.replace(delivery.recipient.email, "the recipient")
    return "".join(filter(str.isprintable, cause))[:200]
