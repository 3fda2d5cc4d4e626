"""What every kind of file does: say what each row would change, and save rows in batches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from typing import Any, ClassVar, Literal

from audit.chain.descriptions import changed_passages
from audit.doors import commands
from audit.doors.verbs import parse
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import InvalidInput
from fragments import assets
from fragments.quorum.submission import ChangeReport
from metis_site.loading.rows import FileChoices

Status = Literal["created", "updated", "unchanged", "queued"]

_CHARACTERS_IN_A_BATCH = 300_000  # since each word is indexed under the chain's lock


class LeftOut(Exception):
    """A row that the person has asked not to load. Its text says why."""


class Kind:
    role: ClassVar[Role]
    required: ClassVar[tuple[str, ...]]
    optional: ClassVar[tuple[str, ...]] = ()
    declaration: ClassVar[Any]
    batch_size: ClassVar[int] = 100  # small enough that a retrieval never waits long for the chain

    def __init__(self, actor: Actor, choices: FileChoices | None = None) -> None:
        self.actor, self.workspace_id = actor, actor.workspace.pk
        self.choices = choices or FileChoices()
        self.are_documents = False  # or else rows of a table
        self.is_whole = True  # false once a row is bad, since `survey` does not see that one
        self.questions: dict[str, list[str]] = {}  # by procedure, those that it may replace
        self._seen: dict[object, Any] = {}
        self.absent: set[str] = set()  # the optional columns that the file does not have
        self.overwritten: list[tuple[str, str, str, str]] = []  # by the row last planned

    def admit(self) -> None:
        self.actor.require(self.role)

    def plain(self, content: str) -> str:
        return content

    def read(self, arguments: dict[str, Any]) -> Any:
        return parse(self.declaration, arguments)

    def survey(self, items: list[Any]) -> None:
        """Look at all the rows, before each is planned."""

    def plan(self, item: Any) -> Status:
        raise NotImplementedError

    def save(self, items: list[Any]) -> list[ChangeReport] | None:
        """Returns the changes that wait for the quorum, for kinds that can have any."""
        raise NotImplementedError

    def needing_quorum(self, items: list[Any]) -> list[ChangeReport]:
        return []

    def characters(self, item: Any) -> int:
        """How much text the row has for the search index."""
        return 0

    def key(self, item: Any) -> str | None:
        """What a `ChangeReport` calls this row."""
        return None

    def affected(self, items: list[Any]) -> dict[str, set[str]] | None:
        """The values whose meaning to the gate would change, for kinds that can change any."""
        return None

    def keep_absent(self, item: Any, stored: Any) -> None:
        """An empty cell clears a value. A column that is not in the file leaves it alone."""
        for name in self.absent if stored else ():
            kept = getattr(stored, name)
            setattr(item, name, list(kept) if isinstance(kept, tuple) else kept or None)

    def compare(self, what: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Status:
        """Notes each value that the row would overwrite, for a person to see."""
        shown = (
            (name, differences_in_words(before.get(name)), differences_in_words(after[name]))
            for name in after
        )
        self.overwritten = [(what, name, old, new) for name, old, new in shown if old != new]
        return "updated" if self.overwritten else "unchanged"

    def is_repeat(self, key: object, item: Any, column: str) -> bool:
        """The same row twice is harmless. Two different rows for one thing are not."""
        first = self._seen.setdefault(key, item)
        if first != item:
            raise InvalidInput("is on an earlier row too, which says something else.", field=column)
        return first is not item


def batches(kind: Kind, items: list[Any], reports: list[ChangeReport]) -> Iterator[list[Any]]:
    """Rows that need the quorum are kept apart, so that a second load makes the same change."""
    waiting = {key for report in reports for key in report.keys}
    yield from _split(kind, [item for item in items if kind.key(item) not in waiting])
    for report in reports:
        together = [item for item in items if kind.key(item) in report.keys]
        yield from _split(kind, together, assets.AT_ONCE)


def _split(kind: Kind, items: list[Any], rows_at_least: int = 0) -> Iterator[list[Any]]:
    batch, characters = list[Any](), 0
    for item in items:
        characters += kind.characters(item)
        is_full = len(batch) == max(kind.batch_size, rows_at_least)
        if batch and (is_full or characters > _CHARACTERS_IN_A_BATCH):
            yield batch
            batch, characters = [], kind.characters(item)
        batch.append(item)
    if batch:
        yield batch


# What a load overwrites, with the old value and the new.

_SHORT = 120  # longer text is shown by the lines that differ


@dataclass(frozen=True, slots=True)
class Difference:
    row: int
    name: str  # of the asset, term, member or item
    field: str
    old: str
    new: str

    @property
    def is_long(self) -> bool:
        return "\n" in self.old + self.new or max(len(self.old), len(self.new)) > _SHORT

    @property
    def pieces(self) -> list[tuple[str, str]]:
        return changed_passages(self.old, self.new)

    def lines(self) -> Iterator[str]:
        start = f"{commands.as_cell(self.name)}: {self.field}"
        if not self.is_long:
            old, new = (commands.as_cell(text or "(empty)") for text in (self.old, self.new))
            yield f"{start} from {old} to {new}"
            return
        yield f"{start} changes"
        before, after = ([*filter(str.strip, text.split("\n"))] for text in (self.old, self.new))
        for line in list(unified_diff(before, after, n=1, lineterm=""))[2:]:
            yield "  …" if line.startswith("@@") else f"  {line[0]} {commands.as_cell(line[1:])}"


def differences_in_words(value: object) -> str:
    if isinstance(value, list | tuple | set | frozenset):
        return "|".join(sorted(map(str, value)))
    return "" if value is None else str(value)
