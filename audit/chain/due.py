"""Work that falls due with time. It may run twice, or in two processes, with no second effect."""

import time
from collections.abc import Callable
from typing import TypeVar

from django.db import connection
from django.db.models import Model, QuerySet

from audit.chain.recording import Recording, recording
from audit.models import Workspace
from audit.people.actors import Actor

Row = TypeVar("Row", bound=Model)


def each_due(
    workspace: Workspace, due: QuerySet[Row], step: Callable[[Recording, Row], None]
) -> None:
    """Handles each due row in its own transaction, so that retrievals get a turn in between."""
    for pk in sorted(due.values_list("pk", flat=True)):
        with recording(Actor.metis(workspace)) as record:
            for row in due.filter(pk=pk):  # read again under the lock: another may have been first
                step(record, row)
        give_way()


def give_way() -> None:
    """Between transactions. A lock that is taken again at once may never reach a waiting caller."""
    if not connection.in_atomic_block:
        time.sleep(0.003)
