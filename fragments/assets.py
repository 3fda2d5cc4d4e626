"""Keeping the asset register. It changes what is served, so only reviewers change it."""

from collections import defaultdict
from typing import Annotated

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from audit.chain.actions import Action
from audit.chain.recording import Recording, recording
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from audit.verbs import Input, verb
from fragments import signals
from fragments.conditions.sentences import clauses
from fragments.conditions.validation import Value
from fragments.conditions.values import normalise
from fragments.models import Asset, Fragment, Mention
from fragments.terms import vocabulary_of

SAVED = Action("asset.saved", _("The asset register was changed"), official=True)
REMOVED = Action("asset.removed", _("An asset was removed"), official=True)


class AssetInput(Input):
    equipment_id: Value
    equipment_family: Value | None = None
    line: Value | None = None
    area: Value | None = None
    site: Value | None = None

    @property
    def key(self) -> str:
        return normalise(self.equipment_id)

    @property
    def columns(self) -> dict[str, str]:
        return {name: value or "" for name, value in self}

    def differs_from(self, row: Asset) -> bool:
        return any(getattr(row, name) != value for name, value in self.columns.items())


@verb
def save_assets(
    actor: Actor, /, *, assets: Annotated[list[AssetInput], Field(max_length=500)]
) -> int:
    """Add or replace assets, and return how many changed."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        found = Asset.objects.filter(workspace=actor.workspace, key__in=[one.key for one in assets])
        stored = {row.key: row for row in found}
        before = {key: _in_words(row) for key, row in stored.items()}
        for one in assets:
            row = stored.setdefault(one.key, Asset(workspace=actor.workspace, key=one.key))
            if one.differs_from(row):
                vars(row).update(one.columns)
                row.save()
        if changed := len(record.changes):
            record.event(SAVED)
        _tell_linked(
            record, {stored[key]: (was, _in_words(stored[key])) for key, was in before.items()}
        )
    return changed


@verb
def remove_asset(actor: Actor, /, *, equipment_id: Value) -> str:
    """Take a machine out of the register, and return its id as it was written."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        row = Asset.objects.filter(workspace=actor.workspace, key=normalise(equipment_id)).first()
        if row is None:
            raise NotFound(f"There is no asset {quoted(equipment_id)} in the register.")
        _tell_linked(record, {row: (_in_words(row), "")})
        row.delete()
        record.event(REMOVED)
    return row.equipment_id


def values_affected(workspace_id: str, changes: list[AssetInput]) -> dict[str, set[str]]:
    """By field, the values that these assets have now or would have, and all that those cover."""
    keys, vocabulary = {one.key for one in changes}, vocabulary_of(workspace_id)
    affected: dict[str, set[str]] = defaultdict(set)
    stored = Asset.objects.filter(workspace_id=workspace_id).values("key", *AssetInput.model_fields)
    if len(keys) <= 500:  # a whole file may have more than a query can name
        stored = stored.filter(key__in=keys)
    before = [row for row in stored.iterator() if row["key"] in keys]
    for name in AssetInput.model_fields:
        terms = vocabulary[name]
        for value in {row[name] for row in (*before, *(one.columns for one in changes))} - {""}:
            affected[name] |= terms.spellings(terms.lineage(normalise(value)))
    return dict(affected)


def _in_words(row: Asset) -> str:
    filled = {name: getattr(row, name) for name in Asset.FILLS if getattr(row, name)}
    return "\n".join(clauses(filled)) or "registered"


def _tell_linked(record: Recording, texts: dict[Asset, tuple[str, str]]) -> None:
    """A fragment is linked to an asset that its conditions or exclusions name."""
    terms = vocabulary_of(record.workspace_id)["equipment_id"]
    for row, (before, after) in texts.items():
        if before == after:
            continue
        names = terms.spellings([terms.canonical(row.key)])
        naming = Mention.objects.filter(
            workspace=record.workspace_id,
            in_use__in=[True, False],  # so that the index is used
            key__in=[Mention.key_of("equipment_id", name) for name in names],
        )
        linked = Fragment.objects.filter(pk__in=naming.values("fragment"))
        signals.linked_changed.send(
            Asset, record=record, fragments=linked, what=str(row), before=before, after=after
        )
