"""Work that falls due with time. It may run twice, or in two processes, with no second effect."""

from collections.abc import Callable
from typing import TypeVar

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
