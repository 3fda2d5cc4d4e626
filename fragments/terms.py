"""Keeping a workspace's vocabulary. It changes what is served, so only reviewers change it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from pydantic import AfterValidator, Field

from audit import prepared
from audit.chain.actions import Action
from audit.chain.recording import recording
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import InvalidInput, NotFound, quoted
from audit.texts import LIST_LIMIT
from audit.verbs import Input, verb
from fragments.conditions import fields
from fragments.conditions.validation import Value, misspelt_field
from fragments.conditions.values import normalise
from fragments.conditions.vocabulary import EVERY_FIELD, NO_TERMS, Definition, Vocabulary
from fragments.models import Term, VocabularyEdition

SAVED = Action("vocabulary.saved", _("The vocabulary was changed"), official=True)
REMOVED = Action("vocabulary.removed", _("A term was removed from the vocabulary"), official=True)

MOST_TERMS = 5_000
_IN_ONE_ENTRY = 500


def _field(text: str) -> str:
    name = normalise(text)
    if name == "risk_class" or (name in fields.EVERY and name not in fields.NAMED):
        raise ValueError(f"cannot be {name}, which has no vocabulary.")
    if name not in fields.NAMED and (meant := misspelt_field(name)):
        raise ValueError(f"is {quoted(text)}; did you mean {meant}?")
    return name


class TermInput(Input):
    term: Value
    field: Annotated[Value, AfterValidator(_field)] | None = None
    aliases: Annotated[list[Value], Field(max_length=LIST_LIMIT)] = []
    parents: Annotated[list[Value], Field(max_length=LIST_LIMIT)] = []

    @property
    def definition(self) -> Definition:
        return Definition(
            self.field or EVERY_FIELD, self.term, tuple(self.aliases), tuple(self.parents)
        )


@verb
def save_terms(
    actor: Actor, /, *, terms: Annotated[list[TermInput], Field(max_length=MOST_TERMS)]
) -> int:
    """Add or replace terms, all at once, since half a vocabulary could serve wrongly.

    Returns how many changed.
    """
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        wanted = [one.definition for one in terms]
        for fault in vocabulary_with(actor.workspace.pk, wanted).faults().values():
            raise InvalidInput(fault)
        stored = {
            (row.field, row.key): row for row in Term.objects.filter(workspace=actor.workspace)
        }
        changed = 0
        for (field, key), one in {identity(one): one for one in wanted}.items():
            row = stored.get((field, key)) or Term(workspace=actor.workspace, field=field, key=key)
            if row.definition != one:
                row.term, row.aliases, row.parents = one.term, list(one.aliases), list(one.parents)
                row.save()
                changed += 1
            if len(record.changes) == _IN_ONE_ENTRY:
                record.event(SAVED)
        if record.changes:
            record.event(SAVED)
    return changed


@verb
def remove_term(actor: Actor, /, *, term: Value, field: Value | None = None) -> str:
    """Take a term out of the vocabulary, and return it as it was written."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        names = {"field": normalise(field or ""), "key": normalise(term)}
        row = Term.objects.filter(workspace=actor.workspace, **names).first()
        if row is None:
            raise NotFound(f"There is no term {quoted(term)} for that field.")
        row.delete()
        record.event(REMOVED)
    return row.term


def identity(one: Definition) -> tuple[str, str]:
    return one.field, normalise(one.term)


def vocabulary_of(workspace_id: str) -> Vocabulary:
    """One query when nothing has changed, and never stale."""
    return next((_edition(workspace_id, token) for (token,) in _token(workspace_id)), NO_TERMS)


def vocabulary_with(workspace_id: str, changes: Iterable[Definition]) -> Vocabulary:
    """The vocabulary as it would be."""
    merged = {identity(one): one for one in (*vocabulary_of(workspace_id).definitions, *changes)}
    if len(merged) > MOST_TERMS:
        raise InvalidInput(f"That makes {len(merged):,} terms; the limit is {MOST_TERMS:,}.")
    return Vocabulary(merged.values())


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
    rows = Term.objects.filter(workspace_id=workspace_id).order_by("pk")
    return Vocabulary(row.definition for row in rows)
