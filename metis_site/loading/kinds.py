"""The kinds of file. Each checks its rows against the workspace, and then saves them by verbs."""

import json
from collections.abc import Container
from hashlib import sha256
from typing import Any, ClassVar

from django.db import transaction

from audit.chain.recording import recording
from audit.doors.verbs import declared_input
from audit.models import Participant
from audit.people import members
from audit.people.roles import Role
from audit.refusals import InvalidInput, quoted
from fragments import assets, capture, memory, terms
from fragments.conditions import fields
from fragments.formats import rich_text
from fragments.lifecycle import whispers
from fragments.models import Asset, MemoryItem
from fragments.quorum.submission import ChangeReport, preview
from fragments.records.upserts import Matcher, Stored, is_same_scope, read_stored
from fragments.stores.models import Store
from metis_site.loading import tables
from metis_site.loading.planning import Kind, LeftOut, Status
from metis_site.loading.predecessors import Predecessors, revision_in


class Facts(Kind):
    store: ClassVar[Store] = Store.SEMANTIC
    role, declaration = Role.REVIEWER, memory.MemoryInput
    required: ClassVar[tuple[str, ...]] = ("source", "content")
    optional: ClassVar[tuple[str, ...]] = ("context", *fields.IDENTITY)

    def admit(self) -> None:
        memory.require_editor(self.actor)

    def read(self, arguments: dict[str, Any]) -> Any:
        item = super().read(arguments)
        memory.check_context(self.store, item.context)
        return item

    def survey(self, items: list[Any]) -> None:
        matcher = Matcher(self.workspace_id, self.store, items)
        self._stored = {id(items[at]): row for at, row in matcher.matches(matcher.distinct)}

    def plan(self, item: Any) -> Status:
        if id(item) not in self._stored:  # it repeats an earlier row
            return "unchanged"
        if not (stored := self._stored.pop(id(item))):
            return "created"
        item.revision = stored.revision or None
        return self._revise(item, stored)

    def save(self, items: list[Any]) -> list[ChangeReport]:
        return memory.save_memories(self.actor, store=self.store, items=items).waiting

    def characters(self, item: Any) -> int:
        return len(item.content)

    def _revise(self, item: Any, stored: Stored) -> Status:
        """An empty cell clears a value. A column that is not in the file leaves it alone."""
        kept = self.absent if "context" in self.absent else ()
        context = {name: stored.context[name] for name in kept if name in stored.context}
        context |= item.context or {}
        item.context = stored.context if is_same_scope(context, stored.context) else context
        item.date = item.date if "date" in set(self.optional) - self.absent else stored.date
        item.replacing = stored.pk
        after = _of(item, "source", "revision", "date") | dict.fromkeys(stored.context)
        after |= item.context | {"content": item.content}
        if "work_type" in set(self.optional) - self.absent:
            after["work_type"] = item.work_type = item.work_type or None
        return self.compare(stored.source, stored._asdict() | stored.context, after)


class Cases(Facts):
    store, required = Store.EPISODIC, ("content",)
    optional = ("source", "date", "work_type", *Facts.optional)

    def plain(self, content: str) -> str:
        return rich_text.plain(content)

    def read(self, arguments: dict[str, Any]) -> Any:
        """A case happened somewhere, but one that names no machine is served for all of them."""
        if "source" in self.absent:
            # Named by all that it says, it is found again in a later export, and replaces no other.
            said = json.dumps(arguments, sort_keys=True, default=str).encode()
            arguments = arguments | {"source": f"Unnumbered {sha256(said).hexdigest()[:12]}"}
        item = super().read(arguments)
        given = arguments["context"]  # which may name a field, and have null for it
        columns = [name for name in fields.IDENTITY if name not in self.absent or name in given]
        needed = ["equipment_id"] if "equipment_id" in columns else columns
        if not needed or any(name in (item.context or {}) for name in needed):
            return item
        if self.choices.no_machine == "load":
            return item
        if self.choices.no_machine == "skip":
            raise LeftOut(f"it has no {needed[0]}")
        raise InvalidInput(
            "is empty, so the case would be served for every machine; fill it in, or say what to "
            "do with cases that name no machine (--no-machine).",
            field=needed[0],
        )


class Procedures(Facts):
    store, optional = Store.PROCEDURAL, ("revision", *Facts.optional)

    def survey(self, items: list[Any]) -> None:
        rows = MemoryItem.objects.filter(workspace=self.workspace_id, store=self.store)
        self._procedures = {row.source: row for row in read_stored(rows)}
        sent = {item.source: item.content for item in items}
        self._predecessors = Predecessors(self._procedures, sent, self.are_documents)
        self._answers = dict(self.choices.replaces)
        if "" in self._answers and len(sent) == 1:
            self._answers[items[0].source] = self._answers.pop("")
        for name in self._answers.keys() - sent.keys() if self.is_whole else ():
            raise InvalidInput(
                f"names {quoted(name)}, which is no source among those being loaded."
                if name
                else "must say which of the files it is for (--replaces 'NEW=OLD').",
                field="replaces",
            )
        self._keys: dict[str, str] = {}  # by a source as it will be, the source as it is stored
        self._revised = {name: name for name in sent if name in self._procedures}

    def plan(self, item: Any) -> Status:
        """New words with no revision given lose the old one, which no longer names them."""
        if self.is_repeat(item.source, item.model_copy(), "source"):
            return "unchanged"
        name, stored = item.source, self._replaced_by(item)
        if not stored:
            return "created"
        if self._revised.setdefault(stored.source, name) != name:
            raise InvalidInput(
                f"{quoted(self._revised[stored.source])} replaces {quoted(stored.source)} too; "
                "load only the newer of the two."
            )
        if name != stored.source:
            item.revision = item.revision or revision_in(name) or None
            # A stored name such as "SOP-30 rev B" would go on naming the old revision.
            item.source = name if revision_in(stored.source) else stored.source
        is_as_before = "revision" in self.absent and stored.content.split() == item.content.split()
        item.revision = item.revision or (stored.revision if is_as_before else None) or None
        self._keys[item.source] = stored.source
        return self._revise(item, stored)

    def _replaced_by(self, item: Any) -> Stored | None:
        """Nothing is replaced on a likeness, and nothing that is alike is added unasked."""
        name, answer = item.source, self._answers.get(item.source)
        if name in self._procedures and answer in (None, "", name):
            return self._procedures[name]
        if name in self._procedures:
            raise InvalidInput(f"{quoted(name)} is a procedure already, so it replaces no other.")
        if answer and answer not in self._procedures:
            raise InvalidInput(
                f"There is no procedure {quoted(answer)} to replace; give its source."
            )
        if answer is None and (loaded := self._predecessors.loaded_as(name)):
            return self._procedures[loaded]
        if alike := self._predecessors.of(name):
            self.questions[name] = [one for one in alike if one in self._procedures]
        if alike and answer is None and not self.choices.all_new:
            raise InvalidInput(_which_procedure(name, alike, self._procedures))
        return self._procedures[answer] if answer else None

    def needing_quorum(self, items: list[Any]) -> list[ChangeReport]:
        return memory.needing_quorum(self.actor, items)

    def key(self, item: Any) -> str:
        return self._keys.get(item.source, str(item.source))


def _which_procedure(name: str, alike: list[str], stored: Container[str]) -> str:
    if not (older := [quoted(one) for one in alike if one in stored]):
        return (
            f"It looks like another revision of {quoted(alike[0])}, which is being loaded too; "
            "load only the newer, or say that both are new procedures (--new)."
        )
    return (
        f"{quoted(name)} may be a revision of {' or '.join(older[:3])}; say which procedure it "
        "replaces (--replaces), or that it is a new one (--new)."
    )


class Assets(Kind):
    role, declaration = Role.REVIEWER, assets.AssetInput
    required = ("equipment_id",)
    optional = tuple(name for name in assets.AssetInput.model_fields if name != "equipment_id")

    def read(self, arguments: dict[str, Any]) -> Any:
        """One column is enough for an asset, so a report's own words could pass for one."""
        tag = str(arguments.get("equipment_id", ""))
        if tables.is_a_label(tag) or (len(arguments) == 1 and tables.is_a_sentence(tag)):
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
        before = members.as_listed(self.actor, person) if person else None
        with recording(self.actor):
            after = members.add_member(self.actor, **dict(item))
            transaction.set_rollback(True)
        if not (before and before.roles):
            return "created"
        shown = ("display_name", "email", "roles")
        return self.compare(item.uri, _of(before, *shown), _of(after, *shown))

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
        return capture.ObservationInput(**dict(super().read(arguments)))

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
                self._room[worker] = whispers.budget_left(record, person, with_questions=False)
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
