"""All the periodic work, once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from audit.chain import attesting, clock, ledger
from audit.db.upkeep import scrub_write_ahead_log
from audit.doors.files import write_whole
from audit.doors.verbs import Result
from audit.models import Workspace
from fragments.discovery import addressing
from fragments.interviewing import retention
from fragments.lifecycle import whispers
from fragments.lookup import unrecognised_queue
from fragments.stores import index, vectors
from metis_site.insight import counting
from metis_site.loading import uploads
from metis_site.notifications import mail, outbox, pushing, webhooks
from metis_site.ops import clock_leaps, daily_verification
from metis_site.report import effect
from retrieval import stops
from retrieval.closures import tampering
from retrieval.closures.closing import remind_of_closures
from retrieval.escalation import queue
from review import erasure, expiry
from review.sharing import news

logger = logging.getLogger(__name__)

# Each step, with what it needs of the workspace's time. Chasing loses nothing, and agents wait on
# it, so it goes on after a leap of the clock once the workspace is in use at the new time.
STEPS = (
    (queue.chase_undecided, clock.may_date_an_entry),
    (tampering.close_if_found, clock.may_date_an_entry),
    (stops.catch_up, clock.may_date_an_entry),
    (remind_of_closures, clock.may_date_an_entry),
    (news.deliver, clock.may_date_an_entry),
    (erasure.catch_up, clock.may_date_an_entry),
    (expiry.catch_up, clock.is_trusted),
    (whispers.catch_up, clock.is_trusted),
    (retention.catch_up, clock.is_trusted),
    (addressing.catch_up, clock.is_trusted),
    (outbox.remind_of_questions, clock.is_trusted),
    (attesting.catch_up, clock.is_trusted),
    (counting.catch_up, clock.is_trusted),
    (unrecognised_queue.catch_up, clock.is_trusted),
    (effect.catch_up, clock.is_trusted),
)


def _forget_expired_sessions() -> None:
    call_command("clearsessions")


# The steps that belong to no workspace.
HOUSEKEEPING = (
    outbox.forget_sent,
    uploads.forget_old,
    _forget_expired_sessions,
    index.finish_purging,
    scrub_write_ahead_log,  # in case a long reader was in the way of an erasure
)


class Swept(Result):
    workspaces: int
    notices_sent: int
    errors: list[str]
    warnings: list[str] = []


def sweep_once(*, with_slow_work: bool = True) -> Swept:
    """A step that fails is noted, and every other step still runs.

    A server leaves the slow work, of verifying, calling receivers and embedding, to other jobs.
    """
    workspaces = list(Workspace.objects.all())
    errors: list[str] = []
    warnings: list[str] = []
    sent = 0
    for workspace in workspaces:
        _sweep_workspace(workspace, errors, warnings)
    with _noting_errors("Mail", errors):
        sent += mail.send_due()
    for step in HOUSEKEEPING:
        with _noting_errors(f"{step.__module__}.{step.__name__}", errors):
            step()
    _note_the_end(len(errors))
    if with_slow_work:
        with _noting_errors("Verification", errors):
            if daily_verification.verify_due():
                sent += mail.send_due()
        with _noting_errors("Notification services", errors):
            sent += pushing.push_due()
        with _noting_errors("Webhooks", errors):
            sent += webhooks.post_due()
        with _noting_errors("Search by meaning", errors):
            vectors.make_waiting()
    return Swept(workspaces=len(workspaces), notices_sent=sent, errors=errors, warnings=warnings)


def _sweep_workspace(workspace: Workspace, errors: list[str], warnings: list[str]) -> None:
    with _noting_errors(workspace.pk, errors):
        time = clock_leaps.watch(workspace)
        if time.advice:
            (errors if time.leapt_from else warnings).append(f"{workspace.pk}: {time.advice}")
            logger.warning("The time is in doubt in %s. %s", workspace.pk, time.advice)
    for catch_up, may_run in STEPS:
        with _noting_errors(workspace.pk, errors):
            if may_run(workspace.pk):
                catch_up(workspace)
    with _noting_errors(workspace.pk, errors):
        if not ledger.is_in_sync(workspace.pk):
            errors.append(f"{workspace.pk}: the ledger differs; run `metis audit verify`.")


@contextmanager
def _noting_errors(where: str, errors: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.exception("A step of the sweep failed: %s.", where)
        errors.append(f"{where}: {error}")


def last_sweep() -> tuple[datetime | None, int]:
    """When a sweep last ended, in any process, and how many errors it met."""
    try:
        ended, errors = _mark().read_text().split()
        return datetime.fromisoformat(ended), int(errors)
    except (OSError, ValueError):
        return None, 0


def _note_the_end(errors: int) -> None:
    try:
        write_whole(_mark(), f"{timezone.now().isoformat()} {errors}".encode())
    except OSError as error:
        logger.error("The end of the sweep was not noted: %s", error)


def _mark() -> Path:
    return Path(settings.METIS_HOME) / "last_sweep"
