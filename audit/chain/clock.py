"""A workspace's time: the server's clock, except that it never runs before the newest entry.

Whatever ends with time is judged by it, so a clock that is set back revives nothing.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from audit.chain.models import Chain
from audit.db import prepared

# Hosts may differ by this much. Time then stands still until the slower clock has caught up.
SKEW = timedelta(minutes=5)
COLUMNS = ("time", "clock_read", "steady_until")


def now(workspace_id: str) -> datetime:
    """The workspace's time. This costs a query, so inside a recording use `record.now`."""
    found = _chain(workspace_id)
    return time_of(found[0]) if found else timezone.now()


def time_of(chain: Chain, clock: datetime | None = None) -> datetime:
    """The time of a chain that is already loaded, when the server's clock reads `clock`."""
    clock = clock or timezone.now()
    if clock >= chain.time - SKEW:
        return max(clock, chain.time)
    # The clock was set back. Time runs on from where it was, or no decision would ever end.
    return chain.time + max(clock - chain.clock_read, timedelta(0))


def has_leapt(chain: Chain, time: datetime) -> bool:
    """Whether `time` lies beyond a leap forward that the operator has not confirmed."""
    if chain.leapt_to and time >= chain.leapt_to - SKEW:
        return True
    return time - chain.steady_until > timedelta(hours=settings.METIS_CLOCK_LEAP_HOURS)


def is_trusted(workspace_id: str) -> bool:
    """Ask before doing anything irreversible because of the time."""
    return not any(has_leapt(chain, time_of(chain)) for chain in _chain(workspace_id))


def may_date_an_entry(workspace_id: str) -> bool:
    """False if an entry made now would be the first to carry the workspace's time over a leap."""
    chains = _chain(workspace_id)
    return all(has_leapt(one, one.time) or not has_leapt(one, time_of(one)) for one in chains)


def advance(chain: Chain, time: datetime, clock: datetime) -> None:
    """Bring a locked chain to `time`. The caller saves `COLUMNS`."""
    if not has_leapt(chain, time):
        chain.steady_until = time
    # A slightly slower host must not lower the reading, or each faster one would add the gap anew.
    if not chain.clock_read - SKEW < clock < chain.clock_read:
        chain.clock_read = clock
    chain.time = time


def settle(chain: Chain, time: datetime, clock: datetime) -> None:
    """Take the operator's word that `time` is right. It is the only way for time to go back."""
    chain.time, chain.clock_read, chain.steady_until, chain.leapt_to = time, clock, time, None
    chain.save(update_fields=[*COLUMNS, "leapt_to"])


@prepared.select
def _chain(workspace_id: str) -> QuerySet[Chain]:
    return Chain.objects.filter(pk=workspace_id)
