"""Keeping the asset register. It changes what is served, so only reviewers change it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field

from audit.chain.recording import Recording
from audit.inputs.verbs import Input, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from fragments import events
from fragments.conditions.sentences import clauses
from fragments.conditions.validation import Value
from fragments.conditions.values import normalise
from fragments.conditions.vocabulary import EVERY_FIELD
from fragments.conditions.widening import Naming
from fragments.lifecycle import signals
from fragments.models import Asset, Fragment, Mention, Term
from fragments.quorum import loosening
from fragments.quorum.kinds import Columns, Edit, Effect, Kind, Wanted, in_words
from fragments.quorum.results import Removed, Saved
from fragments.quorum.submission import submit
from fragments.terms import vocabulary_of

AT_ONCE = 500
_NEEDLESS_SEPARATOR = re.compile(r"(?<!\d)[_./]|[_./](?!\d)")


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
    actor: Actor,
    /,
    *,
    assets: Annotated[list[AssetInput], Field(max_length=AT_ONCE)],
    replace: bool = True,
) -> Saved:
    """Add or replace assets, and return how many changed now.

    A change that would serve a known machine anything new waits for the quorum.
    """
    actor.require(Role.REVIEWER)
    if not replace:
        refuse_existing(actor.workspace.pk, assets)
    outcome = submit(actor, AssetEdits(actor.workspace.pk), wanted(assets))
    return Saved(outcome.changed).after(outcome)


@verb
def remove_asset(actor: Actor, /, *, equipment_id: Value) -> Removed:
    """Take a machine out, or have that wait for the quorum. Returns its id as it was written."""
    actor.require(Role.REVIEWER)
    kind, key = AssetEdits(actor.workspace.pk), normalise(equipment_id)
    if not (stored := kind.stored([key]).get(key)):
        raise NotFound(f"There is no asset {quoted(equipment_id)} in the register.")
    return Removed(stored["equipment_id"]).after(submit(actor, kind, {key: None}))


class AssetEdits(Kind):
    name = "assets"

    def stored(self, keys: list[str]) -> Mapping[str, Columns]:
        rows = Asset.objects.filter(workspace=self.workspace_id)
        if len(keys) <= AT_ONCE:  # a whole file may have more than a query can name
            rows = rows.filter(key__in=keys)
        return {row.pop("key"): row for row in rows.values("key", *Naming.COLUMNS)}

    def effects(self, edits: list[Edit]) -> list[Effect]:
        """A new machine loosens nothing: there is no earlier answer about it to differ from."""
        known = self._ever_registered({edit.key for edit in edits})
        if not (edits := [edit for edit in edits if edit.before or edit.key in known]):
            return []
        vocabulary = vocabulary_of(self.workspace_id)
        before = self.stored([name for names in self.names(edits).values() for name in names])
        after = {**before, **{edit.key: edit.after for edit in edits}}
        return loosening.effects(
            self.workspace_id, Naming.of(vocabulary, before), Naming.of(vocabulary, after)
        )

    def names(self, edits: list[Edit]) -> dict[str, set[str]]:
        ids = vocabulary_of(self.workspace_id)["equipment_id"]
        return {edit.key: ids.spellings([ids.canonical(edit.key)]) for edit in edits}

    def apply(self, record: Recording, edits: list[Edit]) -> None:
        for start in range(0, len(edits), AT_ONCE):
            self._apply_some(record, edits[start : start + AT_ONCE])

    @staticmethod
    def describe(edit: Edit) -> str:
        name = f"the asset {(edit.after or edit.before or {})['equipment_id']}"
        return in_words(name, edit, lambda columns: _in_words(columns).replace("\n", "; "))

    def _apply_some(self, record: Recording, edits: list[Edit]) -> None:
        rows = Asset.objects.filter(workspace=self.workspace_id, key__in=[e.key for e in edits])
        stored = {row.key: row for row in rows}
        for edit in edits:
            if edit.after:
                row = stored.get(edit.key) or Asset(workspace_id=self.workspace_id, key=edit.key)
                vars(row).update(edit.after)
                row.save()
        if record.changes:
            record.event(events.ASSET_SAVED)
        texts = {
            stored[e.key]: (_in_words(e.before), _in_words(e.after)) for e in edits if e.before
        }
        _tell_linked(record, texts)
        for row in (stored[edit.key] for edit in edits if edit.after is None):
            row.delete()
            record.event(events.ASSET_REMOVED)

    def _ever_registered(self, keys: set[str]) -> set[str]:
        """Those that name a machine which is registered or once was, by any name that it has had.

        Otherwise one reviewer could remove a machine or its alias, and then add it back as new.
        """
        assets = Asset.history.filter(workspace_id=self.workspace_id).order_by()
        registered = set(map(_run_together, assets.values_list("key", flat=True).distinct()))
        terms = Term.history.filter(
            workspace_id=self.workspace_id, field__in=["equipment_id", EVERY_FIELD]
        )
        synonyms = (
            {_run_together(normalise(name)) for name in (term, *aliases)}
            for term, aliases in terms.values_list("term", "aliases")
        )
        known = registered.union(*(names for names in synonyms if names & registered))
        return {key for key in keys if _run_together(key) in known}


def wanted(assets: Iterable[AssetInput]) -> Wanted:
    return {one.key: one.columns for one in assets}


def refuse_existing(workspace_id: str, assets: list[AssetInput]) -> None:
    for known in AssetEdits(workspace_id).stored([one.key for one in assets]).values():
        raise Conflict(
            f"{quoted(known['equipment_id'])} is in the register already; "
            "open it from the list to change it.",
            field="equipment_id",
        )


def values_affected(workspace_id: str, changes: list[AssetInput]) -> dict[str, set[str]]:
    """By field, the values that these assets have now or would have, and all that those cover."""
    keys, vocabulary = {one.key for one in changes}, vocabulary_of(workspace_id)
    affected: dict[str, set[str]] = defaultdict(set)
    stored = Asset.objects.filter(workspace_id=workspace_id).values("key", *AssetInput.model_fields)
    if len(keys) <= AT_ONCE:  # a whole file may have more than a query can name
        stored = stored.filter(key__in=keys)
    before = [row for row in stored.iterator() if row["key"] in keys]
    for name in AssetInput.model_fields:
        terms = vocabulary[name]
        for value in {row[name] for row in (*before, *(one.columns for one in changes))} - {""}:
            affected[name] |= terms.spellings(terms.lineage(normalise(value)))
    return dict(affected)


def _run_together(key: str) -> str:
    """P101 is no new machine beside P-101, though A-1-12 is one beside A-11-2."""
    return _NEEDLESS_SEPARATOR.sub("", key)


def _in_words(columns: Columns | None) -> str:
    if columns is None:
        return ""
    filled = {name: columns[name] for name in Asset.FILLS if columns[name]}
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
