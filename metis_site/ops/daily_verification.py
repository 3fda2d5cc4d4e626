"""Verifies each workspace's record once a day, and tells its admins and auditors of a failure."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from audit.chain import clock
from audit.chain.models import Chain
from audit.chain.verification import verify_chain
from audit.db.locks import Held, locked
from audit.db.upkeep import writers_queue
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import Unavailable
from metis_site.notifications import outbox
from metis_site.notifications.models import Kind
from metis_site.notifications.notices import Notice

logger = logging.getLogger(__name__)

INTERVAL = timedelta(days=1)


def due() -> QuerySet[Chain]:
    """A date in the future is due too, so neither a wrong clock nor SQL can put it off for long."""
    now = timezone.now()
    return Chain.objects.exclude(verified_at__range=(now - INTERVAL, now + clock.SKEW))


def verify_due() -> int:
    """Returns how many faults it found."""
    total = 0
    with suppress(Held), locked(settings.METIS_HOME / "verifying.lock", patience=0):
        for chain in due().select_related("workspace"):
            with suppress(Unavailable):  # it stays due, and the next sweep tries again
                total += (faults := _count_faults(chain))
                _note(chain, faults)
    return total


def _count_faults(chain: Chain) -> int:
    try:
        return len(verify_chain(Actor.metis(chain.workspace)).errors)
    except Unavailable:
        raise
    except Exception:  # what SQL has written may not even be readable
        logger.exception("The record of %s could not be read.", chain.pk)
        return 1


def _note(chain: Chain, faults: int) -> None:
    with writers_queue(chain.pk), transaction.atomic():
        now = timezone.now()
        # Another host may have verified it meanwhile, and then has told everyone.
        if due().filter(pk=chain.pk).update(verified_at=now, faults_found=faults) and faults:
            logger.error("The record of %s does not verify. Faults: %s.", chain.pk, faults)
            outbox.enqueue(chain.pk, [_notice(chain, faults)], now)


def _notice(chain: Chain, faults: int) -> Notice:
    """It names no row, since admins and webhooks may not know which fragments there are."""
    reason = f"Faults found: {faults}. `metis audit verify` lists them, as does Verify all on Home"
    path = reverse("admin:index")
    notice = Notice(Kind.UNVERIFIED, "Record", path, {"reason": reason}, urgent=True)
    return notice.to([*holders(chain.pk, Role.ADMIN), *holders(chain.pk, Role.AUDITOR)])
