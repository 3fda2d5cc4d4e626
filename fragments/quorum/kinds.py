"""What the quorum needs to know about a kind of thing that reviewers change, such as terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from audit.chain.digests import salted_digest
from audit.chain.recording import Recording

Columns = dict[str, Any]
Wanted = Mapping[str, Columns | None]  # by each row's key: its new columns, or None to remove it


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

    def __init__(self, workspace_id: str) -> None:
        self.workspace_id = workspace_id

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
        raise NotImplementedError

    def apply(self, record: Recording, edits: list[Edit]) -> None:
        raise NotImplementedError

    @staticmethod
    def describe(edit: Edit) -> str:
        raise NotImplementedError

    def edits(self, wanted: Wanted) -> list[Edit]:
        """What differs from the stored rows, in an order that does not depend on the caller's."""
        stored = self.stored(list(wanted))
        every = (Edit(key, stored.get(key), wanted[key]) for key in sorted(wanted))
        return [edit for edit in every if edit.before != edit.after]


KINDS: dict[str, type[Kind]] = {}


def in_words(name: str, edit: Edit, facts: Callable[[Columns], str]) -> str:
    """For a kind's `describe`."""
    if edit.after is None:
        return f"Remove {name} ({facts(edit.before or {})})."
    if edit.before is None:
        return f"Add {name} ({facts(edit.after)})."
    return f"Change {name} from ({facts(edit.before)}) to ({facts(edit.after)})."
