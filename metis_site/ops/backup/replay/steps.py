"""What a step that replays a lost entry is given, and what it reports."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from audit.chain.recording import Recording
from audit.events import Action
from audit.people.actors import Actor
from fragments.models import Asset, Fragment
from metis_site.ops.backup.old_ledger import LostEntry
from retrieval.models import Escalation

PLACE = ("equipment_id", *Asset.FILLS)
REASON = "Applied again after a restore, from the ledger of the lost entries."


class StepResult(NamedTuple):
    applied: str | None = None  # what the restore did
    to_do: str | None = None  # what only the operator can do
    loss: str | None = None  # what bears on answers and was not replayed, so the gate closes


@dataclass
class Replay:
    actor: Actor
    entries: list[LostEntry]
    now: datetime
    # The situations in which agents asked, by the escalation that they were told to wait for.
    asked: dict[str, list[dict[str, Any]]]
    done: set[int] = field(default_factory=set)  # entries that an earlier one's step has covered
    # The primary keys of the stops that were placed again, by the subject of the lost entry.
    stops: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    @property
    def workspace_id(self) -> str:
        return str(self.actor.workspace.pk)

    def fragment(self, lost: LostEntry) -> Fragment | None:
        """The entry's subject, unless that was captured after the backup."""
        return Fragment.with_ref(self.workspace_id, lost.subject).first()

    def situations(self, task_id: str) -> list[dict[str, Any]]:
        """Those of an escalation, from the backup and then from the ledger."""
        escalation = Escalation.with_ref(self.workspace_id, task_id).first()
        kept = escalation.undecided().values_list("context", flat=True) if escalation else ()
        return [*kept, *self.asked.get(task_id, ())]

    def each(self, action: Action) -> Iterator[LostEntry]:
        return (lost for lost in self.entries if lost.action == action.name)


Results = Iterator[StepResult]
Step = Callable[[Replay, Recording, LostEntry], Results]
STEPS: dict[str, list[Step]] = {}


def replays(*actions: Action) -> Callable[[Step], Step]:
    """Registers a step. It yields nothing where the restored site is as strict as the lost one."""

    def register(step: Step) -> Step:
        for action in actions:
            STEPS.setdefault(action.name, []).append(step)
        return step

    return register
