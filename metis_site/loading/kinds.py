"""The kinds of file. Each checks its rows against the workspace, and then saves them by verbs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from django.db import transaction

from audit.chain.recording import recording
from audit.inputs.verbs import declared_input, parse
from audit.models import Participant
from audit.people import members
from audit.people.actors import Actor
from audit.people.permissions import roles_of
from audit.people.roles import Role
from audit.refusals import InvalidInput, quoted
from fragments import assets, capture, memory, terms
from fragments.conditions import fields
from fragments.conditions.matching import Conditions
from fragments.lifecycle import whispers
from fragments.models import Asset, MemoryItem
from fragments.models.memory import Store
from fragments.quorum.results import ChangeReport
from fragments.quorum.submission import preview

Status = Literal["created", "updated", "unchanged", "queued"]


class Kind:
    role: ClassVar[Role]
    required: ClassVar[tuple[str, ...]]
    optional: ClassVar[tuple[str, ...]] = ()
    declaration: ClassVar[Any]
    batch_size: ClassVar[int] = 200  # small enough that a retrieval never waits long for the chain

    def __init__(self, actor: Actor) -> None:
        self.actor, self.workspace_id = actor, actor.workspace.pk
        self._seen: dict[object, Any] = {}
        self.absent: set[str] = set()  # the optional columns that the file does not have

    def admit(self) -> None:
        self.actor.require(self.role)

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

    def is_repeat(self, key: object, item: Any, column: str) -> bool:
        """The same row twice is harmless. Two different rows for one thing are not."""
        first = self._seen.setdefault(key, item)
        if first != item:
            raise InvalidInput("is on an earlier row too, which says something else.", field=column)
        return first is not item


class Facts(Kind):
    store: ClassVar[Store] = Store.SEMANTIC
    role, declaration = Role.REVIEWER, memory.MemoryInput
    required = ("source", "content")
    optional: ClassVar[tuple[str, ...]] = ("context", *fields.IDENTITY)

    def admit(self) -> None:
        memory.require_keeper(self.actor)

    def read(self, arguments: dict[str, Any]) -> Any:
        item = super().read(arguments)
        memory.check_context(self.store, item.context)
        return item

    def survey(self, items: list[Any]) -> None:
        self._in_file = Counter(
            key for key, _ in {(self._key(i.source, i.context), i.content) for i in items}
        )
        self._stored: dict[object, dict[str, int]] = defaultdict(dict)
        rows = MemoryItem.objects.filter(workspace=self.workspace_id, store=self.store)
        for pk, source, content, context in rows.values_list(
            "pk", "source", "content", "context"
        ).iterator():
            self._stored[self._key(source, context)][content] = pk

    def plan(self, item: Any) -> Status:
        """A row revises an item only where each is the only one with that source and context."""
        key = self._key(item.source, item.context)
        if item.content in self._stored[key]:
            return "unchanged"
        if self._in_file[key] == len(self._stored[key]) == 1:
            (item.replacing,) = self._stored[key].values()
        self._stored[key][item.content] = 0
        return "updated" if item.replacing else "created"

    def save(self, items: list[Any]) -> None:
        memory.save_memories(self.actor, store=self.store, items=items)

    def _key(self, source: str, context: dict[str, Any] | None) -> object:
        return source, frozenset(Conditions.of(context or {}).identity.items())


class Cases(Facts):
    store = Store.EPISODIC


class Procedures(Facts):
    store, optional = Store.PROCEDURAL, ()

    def plan(self, item: Any) -> Status:
        self.is_repeat(item.source, item.content, "source")
        return super().plan(item)


class Assets(Kind):
    role, declaration = Role.REVIEWER, assets.AssetInput
    required, optional = ("equipment_id",), Asset.FILLS

    def survey(self, items: list[Any]) -> None:
        self._stored = {row.key: row for row in Asset.objects.filter(workspace=self.workspace_id)}

    def plan(self, item: Any) -> Status:
        self.keep_absent(item, self._stored.get(item.key))
        if self.is_repeat(item.key, item, "equipment_id"):
            return "unchanged"
        if item.key not in self._stored:
            return "created"
        return "updated" if item.differs_from(self._stored[item.key]) else "unchanged"

    def save(self, items: list[Any]) -> list[ChangeReport]:
        return assets.save_assets(self.actor, assets=items).waiting

    def needing_quorum(self, items: list[Any]) -> list[ChangeReport]:
        return preview(self.actor, assets.AssetEdits(self.workspace_id), assets.wanted(items))

    def key(self, item: Any) -> str:
        return str(item.key)

    def affected(self, items: list[Any]) -> dict[str, set[str]]:
        return assets.values_affected(self.workspace_id, items)


class Terms(Kind):
    role, declaration = Role.REVIEWER, terms.TermInput
    required, optional = ("term",), ("field", "aliases", "parents")
    batch_size = terms.MOST_TERMS

    def survey(self, items: list[Any]) -> None:
        known = terms.vocabulary_of(self.workspace_id).definitions
        self._stored = {terms.identity(one): one for one in known}
        for item in items:
            self.keep_absent(item, self._stored.get(terms.identity(item.definition)))
        self._faults = terms.vocabulary_with(
            self.workspace_id, [i.definition for i in items]
        ).faults()

    def plan(self, item: Any) -> Status:
        key = terms.identity(item.definition)
        if self.is_repeat(key, item, "term") or self._stored.get(key) == item.definition:
            return "unchanged"
        if fault := self._faults.get(item.definition):
            raise InvalidInput(fault)
        return "updated" if key in self._stored else "created"

    def save(self, items: list[Any]) -> list[ChangeReport]:
        return terms.save_terms(self.actor, terms=items).waiting

    def needing_quorum(self, items: list[Any]) -> list[ChangeReport]:
        return preview(self.actor, terms.TermEdits(self.workspace_id), terms.wanted(items))

    def key(self, item: Any) -> str:
        return terms.key_of(item.definition)

    def affected(self, items: list[Any]) -> dict[str, set[str]]:
        return terms.values_affected(self.workspace_id, [item.definition for item in items])


class Members(Kind):
    role, declaration = Role.ADMIN, declared_input(members.add_member)
    required, optional = ("uri", "roles"), ("display_name", "email")
    batch_size = 10

    def plan(self, item: Any) -> Status:
        """Rehearses the verb and rolls it back, since its rules depend on who is there already."""
        if self.is_repeat(item.uri.lower(), item, "uri"):
            return "unchanged"
        person = Participant.objects.find(item.uri)
        held = roles_of(person, self.workspace_id) if person else frozenset()
        with recording(self.actor):
            after = members.add_member(self.actor, **dict(item))
            transaction.set_rollback(True)
        if not (person and held):
            return "created"
        before = (held, person.display_name, person.email)
        return (
            "unchanged"
            if before == (frozenset(after.roles), after.display_name, after.email)
            else "updated"
        )

    def save(self, items: list[Any]) -> None:
        with recording(self.actor):
            for item in items:
                members.add_member(self.actor, **dict(item))


class Observations(Kind):
    role, declaration = Role.CAPTURE, declared_input(capture.submit_observation)
    required = ("observation_id", "worker", "work_as_done")
    optional = ("work_as_imagined", "category", "title", "supersedes", "context", *fields.EVERY)
    batch_size = 10

    def read(self, arguments: dict[str, Any]) -> Any:
        if "worker" not in arguments:
            raise InvalidInput("is missing; name the person, as human:NAME.", field="worker")
        return capture.Seen(**dict(super().read(arguments)))

    def survey(self, items: list[Any]) -> None:
        self._room: dict[str, int] = {}

    def plan(self, item: Any) -> Status:
        if self.is_repeat(item.observation_id, item, "observation_id") or capture.was_loaded(
            self.actor, item
        ):
            return "unchanged"
        worker = item.worker.lower()
        if worker not in self._room:
            with recording(self.actor) as record:  # a rehearsal, as for members
                person = members.worker_named(record, self.actor, item.worker)
                self._room[worker] = whispers.room(record, person, with_questions=False)
                transaction.set_rollback(True)
        self._room[worker] -= 1
        return "created" if self._room[worker] >= 0 else "queued"

    def save(self, items: list[Any]) -> None:
        with recording(self.actor) as record:
            for item in items:
                capture.observe_or_queue(record, self.actor, item)


KINDS: dict[str, type[Kind]] = {
    "observations": Observations,
    "procedures": Procedures,
    "facts": Facts,
    "cases": Cases,
    "assets": Assets,
    "terms": Terms,
    "members": Members,
}


def kind_named(name: str) -> type[Kind]:
    if name not in KINDS:
        raise InvalidInput(
            f"is {quoted(name)}, but must be one of {', '.join(KINDS)}.", field="kind"
        )
    return KINDS[name]


def batches(kind: Kind, items: list[Any], reports: list[ChangeReport]) -> Iterator[list[Any]]:
    """Rows that need the quorum are kept apart, so that a second load makes the same change."""
    waiting = {key for report in reports for key in report.keys}
    yield from _split([item for item in items if kind.key(item) not in waiting], kind.batch_size)
    for report in reports:
        together = [item for item in items if kind.key(item) in report.keys]
        yield from _split(together, max(kind.batch_size, assets.AT_ONCE))


def _split(items: list[Any], size: int) -> Iterator[list[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))
