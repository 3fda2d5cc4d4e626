"""All the periodic work, once."""

import logging
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from audit.chain import attesting, ledger
from audit.database import scrub_write_ahead_log
from audit.models import Workspace
from audit.verbs import Result
from fragments import whispers
from metis_site.insight import tallying
from metis_site.loading import uploads
from metis_site.notifications import delivering
from retrieval import chasing
from review import expiry

logger = logging.getLogger(__name__)


class Swept(Result):
    workspaces: int
    notices_sent: int
    errors: list[str]


def sweep() -> Swept:
    workspaces, errors = list(Workspace.objects.all()), []
    for workspace in workspaces:
        for module in (chasing, expiry, whispers, attesting, tallying):
            try:
                module.catch_up(workspace)
            except Exception as error:  # one workspace's trouble must not stop the others' chasing
                logger.exception("The sweep failed in %s.", workspace.pk)
                errors.append(f"{workspace.pk}: {error}")
        if not ledger.is_level(workspace.pk):
            errors.append(f"{workspace.pk}: the ledger differs; run `metis audit verify`.")
    sent = delivering.deliver_due()
    delivering.forget_sent()
    uploads.forget_old()
    call_command("clearsessions")
    scrub_write_ahead_log()  # in case a long reader was in the way of an erasure
    _note_the_end(len(errors))
    return Swept(workspaces=len(workspaces), notices_sent=sent, errors=errors)


def last_sweep() -> tuple[datetime | None, int]:
    """When a sweep last ended, in any process, and how many errors it met."""
    try:
        ended, errors = _mark().read_text().split()
        return datetime.fromisoformat(ended), int(errors)
    except (OSError, ValueError):
        return None, 0


def _note_the_end(errors: int) -> None:
    draft = _mark().with_suffix(f".{uuid4().hex}")  # so that a reader never meets half of it
    try:
        draft.write_text(f"{timezone.now().isoformat()} {errors}")
        draft.replace(_mark())
    except OSError as error:
        logger.error("The end of the sweep was not noted: %s", error)
        draft.unlink(missing_ok=True)


def _mark() -> Path:
    return Path(settings.METIS_HOME) / "last_sweep"
