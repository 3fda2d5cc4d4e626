"""What each step that applies a lost entry again is given, and what it says."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from audit.chain.actions import Action
from audit.chain.recording import Recording
from audit.inputs.verbs import Result
from audit.people.actors import Actor
from fragments.models import Fragment
from metis_site.ops.backup.old_ledger import Lost

REASON = "Applied again after a restore, from the ledger of the lost entries."


class Finding(Result):
    entry: int
    at: str
    action: str
    applied: str | None
    to_do: str | None


class Said(NamedTuple):
    applied: str | None = None  # what the restore did
    to_do: str | None = None  # what only a person can do


@dataclass
class Job:
    actor: Actor
    entries: list[Lost]
    # The situations in which agents asked, by the escalation that they were told to wait for.
    situations: dict[str, list[dict[str, Any]]]
    done: set[int] = field(default_factory=set)  # entries that an earlier one's step has covered

    @property
    def workspace_id(self) -> str:
        return str(self.actor.workspace.pk)

    def fragment(self, lost: Lost) -> Fragment | None:
        """The entry's subject, unless that was captured after the backup."""
        return Fragment.with_ref(self.workspace_id, lost.subject).first()

    def each(self, action: Action) -> Iterator[Lost]:
        return (lost for lost in self.entries if lost.action == action.name)


Step = Callable[[Job, Recording, Lost], Iterator[Said]]
STEPS: dict[str, list[Step]] = {}


def applies(*actions: Action) -> Callable[[Step], Step]:
    """Registers a step. It yields nothing where the restored site is as strict as the lost one."""

    def register(step: Step) -> Step:
        for action in actions:
            STEPS.setdefault(action.name, []).append(step)
        return step

    return register
