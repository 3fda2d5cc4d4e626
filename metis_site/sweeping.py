"""All the periodic work, once."""

import logging

from django.core.management import call_command

from audit.chain import attesting, ledger
from audit.database import scrub_write_ahead_log
from audit.models import Workspace
from audit.verbs import Result
from fragments import whispers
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
        for module in (chasing, expiry, whispers, attesting):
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
    return Swept(workspaces=len(workspaces), notices_sent=sent, errors=errors)
