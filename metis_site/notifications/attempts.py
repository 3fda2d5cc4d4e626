"""Attempts to send the outbox: what is due, what goes together, and what a failure means."""

import logging
from collections.abc import Callable, Iterator
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db.models import Max, QuerySet
from django.utils import timezone

from metis_site.notifications.models import ABOUT_THE_ACCOUNT, Delivery, Digest
from retrieval.models import Escalation

logger = logging.getLogger(__name__)

# The ways in which sending can fail. Their messages are shown to admins, and are logged.


class NotSent(Exception):
    """This attempt failed, and a later one may succeed."""

    def __init__(self, cause: str, retry_after: timedelta = timedelta(0)) -> None:
        super().__init__("".join(filter(str.isprintable, cause))[:200])
        self.retry_after = retry_after


class Unreachable(NotSent):
    """The mail server did not answer, so the next message would fare no better."""


class SiteRefused(Unreachable):
    """The mail server turned this site away. The mail is kept until the operator mends that."""


class Refused(NotSent):
    """The other side said that it will never accept this. Only a person has it tried again."""


# One attempt to send some rows of the outbox. Any number of processes may make attempts at once.
#
# A process claims rows with a conditional update, and marks them sent only after sending. One that
# dies in between loses its claim, so a message may arrive twice, under the same id, but is not
# lost.

IN_ONE_MAIL = 100
# A gateway that has taken a message may be slow to say so, and giving up would send it twice.
REPLY_SECONDS = 120  # less than a claim lasts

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


# What goes to one person in one message: the first of a burst at once, the rest as a digest.

MAIL = ""  # the `service` of a notice that goes by mail


def ready_batches(service: str) -> Iterator[QuerySet[Delivery]]:
    """The caller attempts each batch before it asks for the next."""
    while first := _due(service).first():
        batch = _sent_together(first)
        if first.digest and _held_for_a_digest(first, batch):
            continue
        if first.digest == Digest.ESCALATIONS:
            _drop_the_decided(batch)
        yield batch


def postpone(service: str, failure: NotSent) -> None:
    """Spares each message from waiting out the same timeout in turn.

    It counts as no attempt of theirs, so they go first next time, in case one message was at fault.
    """
    _due(service).update(claim=None, error=str(failure), **Delivery.due_in(pauses(1)))


def _due(service: str) -> QuerySet[Delivery]:
    return due().filter(webhook=None, service=service)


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
