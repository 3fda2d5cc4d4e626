"""What the quorum needs to know about a kind of thing that reviewers change, such as terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

from django.db.models import Model

from audit.chain.descriptions import Difference
from audit.chain.digests import salted_digest
from audit.chain.recording import Recording
from audit.people.actors import Actor
from audit.people.roles import Role

Columns = dict[str, Any]
Wanted = Mapping[str, Columns | None]  # by each row's key: its new columns, or None to remove it
Apply = Callable[[Recording], None]


class Edit(NamedTuple):
    """One row, before and after. None means that there is no such row."""

    key: str
    before: Columns | None
    after: Columns | None


@dataclass(frozen=True)
class Effect:
    """One reason why some edits must wait."""

    subject: str  # the id of what is loosened, such as a fragment
    harm: str
    how: str
    example: dict[str, Any] | None
    names: frozenset[str]  # the values through which it is loosened
    extent: object  # JSON that differs whenever it is loosened in another way

    @property
    def mark(self) -> str:
        """An approval lists these, so that it covers no more than its reviewer could see."""
        return salted_digest(self.subject, self.extent)[:16]


class Kind:
    """Subclass it and add it to `KINDS`. Its verbs then pass their changes to `submit`."""

    name: ClassVar[str]
    one_at_a_time: ClassVar[bool] = False  # whether each edit waits as a change of its own
    # The models that its assessment reads, if not those of the vocabulary, register and rules.
    watched: ClassVar[tuple[type[Model], ...]] = ()

    def __init__(self, workspace_id: str) -> None:
        self.workspace_id = workspace_id

    def admit(self, actor: Actor) -> None:
        """Refuse whoever may not ask for such a change. Only a reviewer's asking is an approval."""
        actor.require(Role.REVIEWER, Role.RECORDS)

    def stored(self, keys: list[str]) -> Mapping[str, Columns]:
        """The rows that exist now, of these at least."""
        raise NotImplementedError

    def check(self, edits: list[Edit]) -> None:
        """Refuse edits that could never be applied."""

    def effects(self, edits: list[Edit]) -> list[Effect]:
        """Edits with no effects apply at once."""
        raise NotImplementedError

    def names(self, edits: list[Edit]) -> dict[str, set[str]]:
        """By key, the values that each edit is about. Edits that share one go together."""
        return {edit.key: {edit.key} for edit in edits}

    def prepare(self, edits: list[Edit]) -> Apply:
        """Does what it can before the workspace's lock is taken, and gives the rest to do under it.

        The result is dropped if a watched row changes meanwhile.
        """
        return partial(self.apply, edits=edits)

    def apply(self, record: Recording, edits: list[Edit]) -> None:
        raise NotImplementedError

    @staticmethod
    def describe(edit: Edit) -> str:
        raise NotImplementedError

    @staticmethod
    def differences(edit: Edit) -> list[Difference]:
        """For a row that is too long for `describe` to say all that changes."""
        return []

    def completed(self, before: Columns | None, given: Columns) -> Columns:
        """All of a row's new columns. One that the caller left out keeps its value."""
        return (before or {}) | given

    def edits(self, wanted: Wanted) -> list[Edit]:
        """What differs from the stored rows, in an order that does not depend on the caller's."""
        stored = self.stored(list(wanted))
        given = ((key, stored.get(key), wanted[key]) for key in sorted(wanted))
        every = (Edit(key, old, new and self.completed(old, new)) for key, old, new in given)
        return [edit for edit in every if edit.before != edit.after]


KINDS: dict[str, type[Kind]] = {}


def in_words(name: str, edit: Edit, facts: Callable[[Columns], str]) -> str:
    """For a kind's `describe`."""
    if edit.after is None:
        return f"Remove {name} ({facts(edit.before or {})})."
    if edit.before is None:
        return f"Add {name} ({facts(edit.after)})."
    return f"Change {name} from ({facts(edit.before)}) to ({facts(edit.after)})."
