"""One attempt to send some rows of the outbox. Any number of processes may make attempts at once.

A process claims rows with a conditional update, and marks them sent only after sending. One that
dies in between loses its claim, so a message may arrive twice, under the same id, but is not lost.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from metis_site.notifications.failures import NotSent, Refused
from metis_site.notifications.models import Delivery

logger = logging.getLogger(__name__)

IN_ONE_MAIL = 100

# Spans of time, as multiples of METIS_RETRY_SECONDS.
CLAIM_LASTS = 6
SHORT_BACK_OFF = 10
LONG_BACK_OFF = 120


def pauses(count: int) -> timedelta:
    return timedelta(seconds=settings.METIS_RETRY_SECONDS * count)


def back_off(failures: int, longest: int) -> timedelta:
    """The wait doubles with each failure in a row."""
    return pauses(min(2 ** min(failures - 1, 7), longest))


def due() -> QuerySet[Delivery]:
    """The rows to send now, in the order to send them."""
    return Delivery.waiting().filter(Delivery.is_due()).order_by("-urgent", "attempts", "pk")


def attempt(batch: QuerySet[Delivery], carry: Callable[[list[Delivery]], None]) -> int:
    """Returns how many rows were sent. A failure is noted on the rows, and raised as `NotSent`."""
    claim = uuid4()
    wanted = list(batch.order_by("pk").values_list("pk", flat=True)[:IN_ONE_MAIL])
    batch.filter(pk__in=wanted).update(claim=claim, **Delivery.due_in(pauses(CLAIM_LASTS)))
    claimed = Delivery.objects.filter(pk__in=wanted, claim=claim)
    rows = list(claimed.select_related("workspace", "recipient", "webhook").order_by("pk"))
    if not rows:
        return 0
    try:
        carry(rows)
    except NotSent as failure:
        _note_failure(claimed, failure)
        raise
    except Exception as error:  # whatever is wrong with one message must not hold up the others
        logger.exception("A message could not be prepared.")
        unforeseen = NotSent(f"Metis could not prepare it ({type(error).__name__}); see the log.")
        _note_failure(claimed, unforeseen)
        raise unforeseen from error
    claimed.update(claim=None, error="", old_address="", sent_at=timezone.now())
    return len(rows)


def _note_failure(rows: QuerySet[Delivery], failure: NotSent) -> None:
    is_final = isinstance(failure, Refused)
    groups = list(rows.order_by().values_list("attempts", "urgent").distinct())
    for attempts, urgent in groups:
        wait = back_off(attempts + 1, SHORT_BACK_OFF if urgent else LONG_BACK_OFF)
        rows.filter(attempts=attempts, urgent=urgent).update(
            claim=None,
            attempts=attempts + 1,
            error=str(failure),
            refused=is_final,
            **Delivery.due_in(max(wait, failure.retry_after)),
        )
    if groups:
        then = "will not be tried again" if is_final else "will be tried again"
        logger.warning("A message was not sent, and %s: %s", then, str(failure))
