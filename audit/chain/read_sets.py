"""Work that reads a workspace without its lock, and is confirmed once the lock is held."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.db import InterfaceError, OperationalError
from django.db.models import Exists, QuerySet

from audit.chain import clock
from audit.chain.models import Chain, ChapObject
from audit.chain.recording import Recording
from audit.db import prepared
from audit.db.prepared import CommitMark
from audit.db.upkeep import database_unavailable


@dataclass
class ReadSet:
    """All that a piece of work took from the database and from the clock."""

    workspace_id: str
    sender: str
    sender_has_joined: bool  # the chain; nobody leaves it
    began: float  # by `time.perf_counter`
    now: datetime  # the workspace's time
    head: str
    commit_mark: str
    reads: prepared.NotedReads
    # The work sets this to the first moment at which time alone could change its result.
    good_until: datetime | None = None

    def is_timely(self, now: datetime) -> bool:
        return self.now <= now and (self.good_until is None or now < self.good_until)


@contextmanager
def unlocked(workspace_id: str, sender: str) -> Iterator[ReadSet]:
    """Only prepared queries can be repeated, so work that sends another is seldom confirmed."""
    began = time.perf_counter()
    try:
        if not (found := _chain_as_it_stands(workspace_id, sender)):
            raise Chain.DoesNotExist(f"{workspace_id} has no chain.")
        (chain,) = found
        with prepared.noting_reads() as reads:
            yield ReadSet(
                workspace_id=workspace_id,
                sender=sender,
                sender_has_joined=chain.has_joined,
                began=began,
                now=clock.time_of(chain),
                head=chain.head,
                commit_mark=chain.commit_mark,
                reads=reads,
            )
    except (OperationalError, InterfaceError) as error:
        raise database_unavailable(error) from error


def confirm(record: Recording, read_sets: Sequence[ReadSet], *, own: ReadSet) -> list[bool]:
    """For each read set, whether the same work would have the same result now, under the lock.

    Every query is repeated, and so a row that SQL has altered is noticed too. The exception is a
    read set on this thread's `own` connection, if the database has had no commit at all since.
    """
    is_undisturbed = (
        len(read_sets) == 1
        and read_sets[0] is own
        and (own.head, own.commit_mark) == (record.writer.chain.head, record.writer.commit_mark)
    )
    held = [True] if is_undisturbed else prepared.are_unchanged(one.reads for one in read_sets)
    return [holds and one.is_timely(record.now) for one, holds in zip(read_sets, held, strict=True)]


@prepared.select
def _chain_as_it_stands(workspace_id: str, sender: str) -> QuerySet:
    member = ChapObject.objects.filter(workspace_id=workspace_id, key=sender)
    chain = Chain.objects.filter(pk=workspace_id).only("length", "head", "time", "clock_read")
    return chain.annotate(has_joined=Exists(member), commit_mark=CommitMark())
