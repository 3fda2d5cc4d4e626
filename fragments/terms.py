"""Keeping a workspace's vocabulary. It changes what is served, so only reviewers change it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import AfterValidator, Field

from audit.chain.bulk import Batch
from audit.chain.recording import Recording
from audit.db import prepared
from audit.doors.arguments import LIST_LIMIT
from audit.doors.verbs import Input, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments import events
from fragments.conditions import fields
from fragments.conditions.validation import Value, misspelt_field
from fragments.conditions.vocabulary import EVERY_FIELD, NO_TERMS, Definition, Vocabulary, normalise
from fragments.conditions.widening import Naming
from fragments.models import Asset, ClosedField, Term, VocabularyEdition
from fragments.quorum import loosening
from fragments.quorum.kinds import Apply, Columns, Edit, Effect, Kind, Wanted, in_words
from fragments.quorum.submission import Removed, Saved, submit

MOST_TERMS = 5_000


def _field(text: str) -> str:
    name = normalise(text)
    if name == "risk_class" or (name in fields.EVERY and name not in fields.NAMED):
        raise ValueError(f"cannot be {name}, which has no vocabulary.")
    if name not in fields.NAMED and (meant := misspelt_field(name)):
        raise ValueError(f"is {quoted(text)}; did you mean {meant}?")
    return name


FieldName = Annotated[Value, AfterValidator(_field)]


class TermInput(Input):
    term: Value
    field: FieldName | None = None
    aliases: Annotated[list[Value], Field(max_length=LIST_LIMIT)] = []
    parents: Annotated[list[Value], Field(max_length=LIST_LIMIT)] = []

    @property
    def definition(self) -> Definition:
        return Definition(
            self.field or EVERY_FIELD, self.term, tuple(self.aliases), tuple(self.parents)
        )


@verb
def save_terms(
    actor: Actor,
    /,
    *,
    terms: Annotated[list[TermInput], Field(max_length=MOST_TERMS)],
    replace: bool = True,
) -> Saved:
    """Add or replace terms, and return how many changed now.

    Terms that would widen what is served wait for the quorum, along with those that they name.
    """
    actor.require(Role.REVIEWER)
    if not replace:
        refuse_existing(actor.workspace.pk, terms)
    outcome = submit(actor, TermEdits(actor.workspace.pk), wanted(terms))
    return Saved(outcome.changed).after(outcome)


@verb
def remove_term(actor: Actor, /, *, term: Value, field: Value | None = None) -> Removed:
    """Take a term out, or have that wait for the quorum. Returns the term as it was written."""
    actor.require(Role.REVIEWER)
    kind, key = TermEdits(actor.workspace.pk), key_of(Definition(normalise(field or ""), term))
    if not (stored := kind.stored([key]).get(key)):
        raise NotFound(f"There is no term {quoted(term)} for that field.")
    return Removed(stored["term"]).after(submit(actor, kind, {key: None}))


class TermEdits(Kind):
    name = "terms"

    def stored(self, keys: list[str]) -> Mapping[str, Columns]:
        return {key_of(one): _columns(one) for one in vocabulary_of(self.workspace_id).definitions}

    def check(self, edits: list[Edit]) -> None:
        for fault in self._after(edits).faults().values():
            raise InvalidInput(fault)

    def effects(self, edits: list[Edit]) -> list[Effect]:
        return effects_of(self.workspace_id, self._after(edits))

    def names(self, edits: list[Edit]) -> dict[str, set[str]]:
        return {edit.key: _names(edit.before) | _names(edit.after) for edit in edits}

    def prepare(self, edits: list[Edit]) -> Apply:
        rows = Term.objects.filter(workspace=self.workspace_id)
        stored = {key_of(row.definition): row for row in rows}
        saved = []
        for key, _before, after in edits:
            if after:
                saved.append(row := stored.get(key) or Term(workspace_id=self.workspace_id))
                vars(row).update(after, key=normalise(after["term"]))
        batch = Batch(Term, saved)

        def apply(record: Recording) -> None:
            for row in (stored[edit.key] for edit in edits if edit.after is None):
                row.delete()
                record.event(events.VOCABULARY_REMOVED)
            batch.save(record, events.VOCABULARY_SAVED)

        return apply

    @staticmethod
    def describe(edit: Edit) -> str:
        return in_words(f"the term {(edit.after or edit.before or {})['term']}", edit, _facts)

    def _after(self, edits: list[Edit]) -> Vocabulary:
        saved = [_definition(edit.after) for edit in edits if edit.after]
        merged = vocabulary_with(self.workspace_id, saved)
        removed = {edit.key for edit in edits if edit.after is None}
        return Vocabulary(
            (d for d in merged.definitions if key_of(d) not in removed), merged.closed
        )


def wanted(terms: Iterable[TermInput]) -> Wanted:
    return {key_of(one.definition): _columns(one.definition) for one in terms}


def refuse_existing(workspace_id: str, terms: list[TermInput]) -> None:
    stored = TermEdits(workspace_id).stored([])
    for known in (stored[key] for key in wanted(terms) if key in stored):
        raise Conflict(
            f"{quoted(known['term'])} is in the vocabulary already ({_facts(known)}); "
            "open it from the list to change it.",
            field="term",
        )


def effects_of(workspace_id: str, changed: Vocabulary) -> list[Effect]:
    """What this vocabulary would loosen, if it took the place of the workspace's."""
    rows = Asset.objects.filter(workspace=workspace_id).values_list("key", *Naming.COLUMNS)
    register = {row[0]: row[1:] for row in rows}
    now = Naming(vocabulary_of(workspace_id), register)
    return loosening.effects(workspace_id, now, Naming(changed, register))


def key_of(one: Definition) -> str:
    return " ".join(identity(one))  # a normalised name holds no space


def identity(one: Definition) -> tuple[str, str]:
    return one.field, normalise(one.term)


def vocabulary_of(workspace_id: str) -> Vocabulary:
    """One query when nothing has changed, and never stale."""
    return next((_edition(workspace_id, token) for (token,) in _token(workspace_id)), NO_TERMS)


def vocabulary_at(workspace_id: str, token: UUID | None) -> Vocabulary:
    """For a caller that has just read the edition's token, along with something else."""
    return _edition(workspace_id, token) if token else NO_TERMS


def vocabulary_with(workspace_id: str, changes: Iterable[Definition]) -> Vocabulary:
    """The vocabulary as it would be."""
    merged = {identity(one): one for one in (*vocabulary_of(workspace_id).definitions, *changes)}
    if len(merged) > MOST_TERMS:
        raise InvalidInput(f"That makes {len(merged):,} terms; the limit is {MOST_TERMS:,}.")
    return Vocabulary(merged.values(), vocabulary_of(workspace_id).closed)


def values_affected(workspace_id: str, changes: list[Definition]) -> dict[str, set[str]]:
    """By field, the values whose meaning would change if these were saved or removed."""
    affected: dict[str, set[str]] = defaultdict(set)
    for vocabulary in (vocabulary_of(workspace_id), vocabulary_with(workspace_id, changes)):
        for one in changes:
            terms, key = vocabulary[one.field], normalise(one.term)
            affected[one.field] |= terms.spellings(terms.lineage(key) | terms.kinds(key))
    return dict(affected)


@prepared.select
def _token(workspace_id: str) -> QuerySet:
    return VocabularyEdition.objects.filter(pk=workspace_id).values_list("token")


@lru_cache(maxsize=32)
def _edition(workspace_id: str, token: UUID) -> Vocabulary:
    stored = Term.objects.filter(workspace_id=workspace_id).order_by("pk")
    rows = stored.values("field", "term", "aliases", "parents")
    closed = ClosedField.objects.filter(workspace_id=workspace_id).values_list("field", flat=True)
    return Vocabulary(map(_definition, rows), closed)


def _columns(one: Definition) -> Columns:
    lists = {"aliases": list(one.aliases), "parents": list(one.parents)}
    return {"field": one.field, "term": one.term, **lists}


def _definition(columns: Mapping[str, Any]) -> Definition:
    aliases, parents = tuple(columns["aliases"]), tuple(columns["parents"])
    return Definition(columns["field"], columns["term"], aliases, parents)


def _names(columns: Columns | None) -> set[str]:
    texts = [columns["term"], *columns["aliases"], *columns["parents"]] if columns else []
    return set(map(normalise, texts))


def _facts(columns: Columns) -> str:
    said = [f"for {columns['field'] or 'every field'}"]
    if columns["aliases"]:
        said.append(f"also called {', '.join(columns['aliases'])}")
    if columns["parents"]:
        said.append(f"a kind of {', '.join(columns['parents'])}")
    return "; ".join(said)
