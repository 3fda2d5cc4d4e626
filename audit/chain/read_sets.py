"""Work that reads a workspace without its lock, and is confirmed once the lock is held."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from django.db import InterfaceError, OperationalError
from django.db.models import Exists, QuerySet
from django.utils import timezone

from audit.chain import clock
from audit.chain.models import Chain, ChapObject
from audit.chain.recording import Recording
from audit.db import prepared, sending
from audit.db.upkeep import database_unavailable

T = TypeVar("T")


@dataclass
class ReadSet:
    """All that a piece of work took from the database and from the clock."""

    workspace_id: str
    sender: str
    sender_has_joined: bool  # the chain; nobody leaves it
    began: float  # by `time.perf_counter`
    now: datetime
    commit_mark: str | None
    reads: sending.NotedReads
    # The work sets this to the first moment at which time alone could change its result.
    good_until: datetime | None = None

    def is_timely(self, now: datetime) -> bool:
        """Whether the work's time will do for the workspace's, which is known under the lock."""
        is_near = self.now <= now <= self.now + clock.SKEW
        return is_near and (self.good_until is None or now < self.good_until)


def unlocked(workspace_id: str, sender: str, work: Callable[[ReadSet], T]) -> tuple[ReadSet, T]:
    """Only prepared queries can be repeated, so work that sends another is seldom confirmed."""
    began = time.perf_counter()

    def attempt(*, may_guess: bool) -> tuple[ReadSet, T]:
        with sending.noting_reads(may_guess=may_guess) as reads:
            with sending.guessing():
                ((_, has_joined, mark),) = _standing(workspace_id, sender)
            if may_guess and not (has_joined or mark):  # it may have joined since that guess
                return attempt(may_guess=False)
            if mark:  # which moves with every commit, whatever that changed
                reads.answers.clear()
            read_set = ReadSet(workspace_id, sender, has_joined, began, timezone.now(), mark, reads)
            return read_set, work(read_set)

    try:
        try:
            return attempt(may_guess=True)
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            return attempt(may_guess=False)
    except (OperationalError, InterfaceError) as error:
        raise database_unavailable(error) from error


def confirm(record: Recording, read_sets: Sequence[ReadSet], *, own: ReadSet) -> list[bool]:
    """For each read set, whether the same work would have the same result now, under the lock.

    Every query is repeated, and so a row that SQL has altered is noticed too. The exception is a
    read set on this thread's `own` connection, if SQLite has had no commit at all since.
    """
    is_alone = len(read_sets) == 1 and read_sets[0] is own
    if is_alone and own.commit_mark and own.commit_mark == record.writer.commit_mark:
        return [own.is_timely(record.now)]
    if unrepeated := [one.reads for one in read_sets if not one.reads.repeated]:
        sending.repeat(unrepeated)
    return [one.reads.are_unchanged and one.is_timely(record.now) for one in read_sets]


def sender_has_joined(read_set: ReadSet) -> bool:
    """As the database has it now, and not as it was guessed."""
    return any(joined for _, joined, _ in _standing(read_set.workspace_id, read_set.sender))


@prepared.select
def _standing(workspace_id: str, sender: str) -> QuerySet:
    member = ChapObject.objects.filter(workspace_id=workspace_id, key=sender)
    return Chain.objects.filter(pk=workspace_id).values_list(
        "pk", Exists(member), sending.CommitMark()
    )
