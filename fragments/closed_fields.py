"""Closing a field's vocabulary, so that a value which is no known term rules no exclusion out."""

from collections.abc import Mapping
from typing import Any

from audit.chain.recording import Recording
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import InvalidInput, quoted
from fragments import events, terms
from fragments.conditions.vocabulary import Vocabulary
from fragments.models import ClosedField, VocabularyEdition
from fragments.quorum.kinds import Columns, Edit, Effect, Kind
from fragments.quorum.submission import Changed, submit


class Closed(Result):
    field: str
    terms: int


@verb
def close_field(actor: Actor, /, *, field: terms.FieldName) -> Changed:
    """Say that the vocabulary lists every value of a field. It only ever withholds more."""
    actor.require(Role.REVIEWER)
    if not terms.vocabulary_of(actor.workspace.pk)[field].definitions:
        raise InvalidInput(
            f"{quoted(field)} has no terms, so no value could rule its exclusions out; "
            "add its terms first.",
            field="field",
        )
    return submit(actor, Closures(actor.workspace.pk), {field: {"field": field}})


@verb
def reopen_field(actor: Actor, /, *, field: terms.FieldName) -> Changed:
    """Let unknown values rule exclusions out again. If that weakens one, it waits for a quorum."""
    actor.require(Role.REVIEWER)
    if field not in terms.vocabulary_of(actor.workspace.pk).closed:
        raise InvalidInput(f"{quoted(field)} is not closed; check its name.", field="field")
    return submit(actor, Closures(actor.workspace.pk), {field: None})


@verb
def list_closed_fields(actor: Actor, /) -> list[Closed]:
    """The fields whose vocabulary is closed."""
    actor.require(*READERS)
    vocabulary = terms.vocabulary_of(actor.workspace.pk)
    names = sorted(vocabulary.closed)
    return [Closed(field=name, terms=len(vocabulary[name].definitions)) for name in names]


def renew_vocabulary(instance: ClosedField, **_: Any) -> None:
    """Each process caches the vocabulary, and its closed fields with it, under this token."""
    VocabularyEdition(workspace_id=instance.workspace_id).save()


class Closures(Kind):
    name = "closed_fields"

    def stored(self, keys: list[str]) -> Mapping[str, Columns]:
        return {name: {"field": name} for name in terms.vocabulary_of(self.workspace_id).closed}

    def effects(self, edits: list[Edit]) -> list[Effect]:
        now = terms.vocabulary_of(self.workspace_id)
        closed = now.closed ^ {edit.key for edit in edits}
        return terms.effects_of(self.workspace_id, Vocabulary(now.definitions, closed))

    def apply(self, record: Recording, edits: list[Edit]) -> None:
        for edit in edits:
            names = {"workspace_id": self.workspace_id, "field": edit.key}
            if edit.after:
                ClosedField.objects.create(**names)
            else:
                ClosedField.objects.get(**names).delete()
            record.event(events.VOCABULARY_CLOSED if edit.after else events.VOCABULARY_REOPENED)

    @staticmethod
    def describe(edit: Edit) -> str:
        return f"{'Close' if edit.after else 'Reopen'} the vocabulary of {edit.key}."
