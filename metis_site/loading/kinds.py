"""The kinds of file. Each checks its rows against the workspace, and then saves them by verbs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar

from django.db import transaction

from audit.chain.recording import recording
from audit.inputs.verbs import declared_input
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
from metis_site.loading import furniture
from metis_site.loading.planning import Kind, Status


class Facts(Kind):
    store: ClassVar[Store] = Store.SEMANTIC
    role, declaration = Role.REVIEWER, memory.MemoryInput
    required = ("source", "content")
    optional: ClassVar[tuple[str, ...]] = ("context", *fields.IDENTITY)

    def admit(self) -> None:
        memory.require_keeper(self.actor)

    def __init__(self, actor: Actor) -> None:
        super().__init__(actor)
        self._keys: dict[int, str] = {}  # by each item's `id`, since a key is slow to work out

    def read(self, arguments: dict[str, Any]) -> Any:
        item = super().read(arguments)
        memory.check_context(self.store, item.context)
        self._keys[id(item)] = self._key(item.source, item.context)
        return item

    def survey(self, items: list[Any]) -> None:
        rows = {(self._keys[id(item)], item.content, item.date) for item in items}
        self._in_file = Counter(key for key, _, _ in rows)
        self._known: set[object] = set()
        self._only: dict[str, Any] = {}  # None where several are stored under the key
        self._undated: dict[object, Any] = {}
        for row in self._stored_rows():
            if (key := self._key(row.source, row.context)) in self._in_file:
                row = row._replace(context=None)
                self._known |= {(key, row.content, row.date), (key, row.content, None)}
                self._only[key] = None if key in self._only else row
                if not row.date and "date" in set(self.optional) - self.absent:
                    self._undated[key, row.content] = row

    def plan(self, item: Any) -> Status:
        key = self._keys.pop(id(item))
        stored, is_known = (
            self._revised_by(item, key),
            (key, item.content, item.date) in self._known,
        )
        self._known.add((key, item.content, item.date))
        if not stored:
            return "unchanged" if is_known else "created"
        item.replacing, item.revision = stored.pk, stored.revision or None
        item.date = item.date if "date" in set(self.optional) - self.absent else stored.date
        return self.compare(item.source, stored._asdict(), _of(item, "content", "date"))

    def _revised_by(self, item: Any, key: str) -> Any:
        """A row revises an item where each is the only one with that source and context."""
        if self._in_file[key] == 1 and (stored := self._only.pop(key, None)):
            # Other words on another day are another case, from a source such as a shift log.
            is_another_day = item.date and stored.date and item.date != stored.date
            return None if is_another_day and item.content != stored.content else stored
        is_new = (key, item.content, item.date) not in self._known
        return self._undated.pop((key, item.content), None) if is_new else None

    def save(self, items: list[Any]) -> list[ChangeReport]:
        return memory.save_memories(self.actor, store=self.store, items=items).waiting

    def characters(self, item: Any) -> int:
        return len(item.content)

    def _stored_rows(self) -> Iterator[Any]:
        rows = MemoryItem.objects.filter(workspace=self.workspace_id, store=self.store)
        columns = ("pk", "source", "content", "context", "revision", "date")
        return rows.values_list(*columns, named=True).iterator(chunk_size=200)

    def _key(self, source: str, context: dict[str, Any] | None) -> str:
        identity = Conditions.of(context or {}).identity
        return repr([source, *(sorted(map(str, identity.get(n, ()))) for n in fields.IDENTITY)])


class Cases(Facts):
    store, optional = Store.EPISODIC, ("date", *Facts.optional)


class Procedures(Facts):
    store, optional = Store.PROCEDURAL, ("revision", *Facts.optional)

    def survey(self, items: list[Any]) -> None:
        sources = {item.source for item in items}
        self._stored = {row.source: row for row in self._stored_rows() if row.source in sources}

    def plan(self, item: Any) -> Status:
        """New words with no revision given lose the old one, which no longer names them."""
        if self.is_repeat(item.source, item.model_copy(), "source"):
            return "unchanged"
        if not (stored := self._stored.get(item.source)):
            return "created"
        kept = self.absent if "context" in self.absent else ()
        context = {name: stored.context[name] for name in kept if name in stored.context}
        item.context = context | (item.context or {})
        is_as_before = "revision" in self.absent and stored.content.split() == item.content.split()
        item.revision = (stored.revision or None) if is_as_before else item.revision
        item.replacing, item.date = stored.pk, stored.date
        after = _of(item, "revision") | dict.fromkeys(stored.context) | item.context
        before = stored._asdict() | stored.context
        return self.compare(item.source, before, after | {"content": item.content})

    def needing_quorum(self, items: list[Any]) -> list[ChangeReport]:
        return memory.needing_quorum(self.actor, items)

    def key(self, item: Any) -> str:
        return str(item.source)


class Assets(Kind):
    role, declaration = Role.REVIEWER, assets.AssetInput
    required = ("equipment_id",)
    optional = tuple(name for name in assets.AssetInput.model_fields if name != "equipment_id")

    def read(self, arguments: dict[str, Any]) -> Any:
        """One column is enough for an asset, so a report's own words could pass for one."""
        tag = str(arguments.get("equipment_id", ""))
        if furniture.is_a_label(tag) or (len(arguments) == 1 and furniture.is_a_sentence(tag)):
            raise InvalidInput(
                f"is {quoted(tag)}, which looks like a footer or a heading; remove the row, "
                "or fill in another of its columns.",
                field="equipment_id",
            )
        return super().read(arguments)

    def survey(self, items: list[Any]) -> None:
        rows = Asset.objects.filter(workspace=self.workspace_id)
        columns = rows.values_list("key", *self.required, *self.optional, named=True)
        self._stored = {row.key: row for row in columns.iterator()}

    def plan(self, item: Any) -> Status:
        stored = self._stored.get(item.key)
        item.model_fields_set.update(set(self.optional) - self.absent)  # an empty cell clears
        self.keep_absent(item, stored)
        if self.is_repeat(item.key, item, "equipment_id"):
            return "unchanged"
        if not stored:
            return "created"
        if not item.differs_from(stored):
            return "unchanged"
        return self.compare(item.equipment_id, stored._asdict(), item.columns)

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
        if key not in self._stored:
            return "created"
        names = ("term", "aliases", "parents")
        self.compare(item.term, _of(self._stored[key], *names), _of(item.definition, *names))
        return "updated"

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
        before = _of(person, "display_name", "email") | {"roles": held}
        return self.compare(item.uri, before, _of(after, *before) | {"roles": set(after.roles)})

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


def _of(thing: object, *names: str) -> dict[str, Any]:
    return {name: getattr(thing, name) for name in names}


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
