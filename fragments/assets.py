"""Keeping the asset register. It changes what is served, so reviewers watch over it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from audit.chain.bulk import Batch
from audit.chain.recording import Recording
from audit.doors.arguments import EMPTY_CLEARS, Name
from audit.doors.verbs import Input, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from fragments import events, signals
from fragments.conditions.sentences import clauses
from fragments.conditions.validation import Value
from fragments.conditions.vocabulary import normalise
from fragments.conditions.widening import Naming
from fragments.models import Asset, Mention
from fragments.models.vocabulary import Criticality
from fragments.quorum import loosening
from fragments.quorum.kinds import Apply, Columns, Edit, Effect, Kind, Wanted, in_words
from fragments.quorum.submission import Removed, Saved, submit
from fragments.records import register
from fragments.terms import vocabulary_of

AT_ONCE = register.IN_A_QUERY
_COLUMNS = (*Naming.COLUMNS, *Asset.DETAILS)


def _any_case(value: Any) -> Any:
    return value.strip().lower() or None if isinstance(value, str) else value


class AssetInput(Input):
    """A description, criticality or parent that is left out is kept. An empty one is cleared."""

    equipment_id: Value
    equipment_family: Annotated[Value | None, EMPTY_CLEARS] = None
    line: Annotated[Value | None, EMPTY_CLEARS] = None
    area: Annotated[Value | None, EMPTY_CLEARS] = None
    site: Annotated[Value | None, EMPTY_CLEARS] = None
    description: Annotated[Name | None, EMPTY_CLEARS] = None
    criticality: Annotated[Criticality | None, BeforeValidator(_any_case)] = None
    parent: Annotated[Value | None, EMPTY_CLEARS] = None

    @property
    def key(self) -> str:
        return normalise(self.equipment_id)

    @property
    def columns(self) -> dict[str, str]:
        kept = set(Asset.DETAILS) - self.model_fields_set
        return {name: str(value or "") for name, value in self if name not in kept}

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
        return register.rows(self.workspace_id, keys, *_COLUMNS)

    def completed(self, before: Columns | None, given: Columns) -> Columns:
        return (before or dict.fromkeys(_COLUMNS, "")) | given

    def check(self, edits: list[Edit]) -> None:
        register.refuse_loops(self.workspace_id, edits)

    def effects(self, edits: list[Edit]) -> list[Effect]:
        """A new machine loosens nothing: there is no earlier answer about it to differ from."""
        new = {edit.key for edit in edits if not edit.before}
        new -= register.ever_registered(self.workspace_id, new)
        edits = [e for e in edits if e.key not in new and _place(e.before) != _place(e.after)]
        if not edits:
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

    def prepare(self, edits: list[Edit]) -> Apply:
        stored = register.instances(self.workspace_id, [edit.key for edit in edits])
        saved = []
        for key, _before, after in edits:
            if after:
                saved.append(row := stored.get(key) or Asset(workspace_id=self.workspace_id))
                vars(row).update(after, key=key)
        batch = Batch(Asset, saved)

        def apply(record: Recording) -> None:
            batch.save(record, events.ASSET_SAVED)
            _tell_linked(record, {stored[edit.key]: edit for edit in edits if edit.before})
            for row in (stored[edit.key] for edit in edits if edit.after is None):
                row.delete()
                record.event(events.ASSET_REMOVED)

        return apply

    @staticmethod
    def describe(edit: Edit) -> str:
        name = f"the asset {(edit.after or edit.before or {})['equipment_id']}"
        return in_words(name, edit, _facts)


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
    vocabulary = vocabulary_of(workspace_id)
    stored = AssetEdits(workspace_id).stored([one.key for one in changes])
    rows: list[Columns] = []
    for after in (one.columns for one in changes):
        before = stored.get(normalise(after["equipment_id"]), after)
        only_details_differ = _place(before) == _place(after) and before != before | after
        rows += [] if only_details_differ else [before, after]
    affected: dict[str, set[str]] = defaultdict(set)
    for name in Naming.COLUMNS:
        terms = vocabulary[name]
        for value in {row[name] for row in rows} - {""}:
            affected[name] |= terms.spellings(terms.lineage(normalise(value)))
    return dict(affected)


def _place(columns: Columns | None) -> list[str] | None:
    """All that the gate reads of an asset."""
    return [columns[name] for name in Naming.COLUMNS] if columns else None


def _facts(columns: Columns) -> str:
    labels = {"description": "described as", "criticality": "criticality", "parent": "part of"}
    details = [f"{label} {columns[name]}" for name, label in labels.items() if columns.get(name)]
    return "; ".join([*_in_words(columns).splitlines(), *details])


def _in_words(columns: Columns | None) -> str:
    if columns is None:
        return ""
    filled = {name: columns[name] for name in Asset.FILLS if columns[name]}
    return "\n".join(clauses(filled)) or "registered"


def _tell_linked(record: Recording, edits: dict[Asset, Edit]) -> None:
    """A fragment is linked to an asset that its conditions or exclusions name."""
    terms = vocabulary_of(record.workspace_id)["equipment_id"]
    texts = {row: (_in_words(edit.before), _in_words(edit.after)) for row, edit in edits.items()}
    keys = {
        row: [
            Mention.key_of("equipment_id", n) for n in terms.spellings([terms.canonical(row.key)])
        ]
        for row, (before, after) in texts.items()
        if before != after
    }
    mentions = Mention.objects.filter(
        workspace=record.workspace_id,
        in_use__in=[True, False],  # so that the index is used
        key__in=[key for some in keys.values() for key in some],
    )
    naming = defaultdict(list)
    for mention in mentions.select_related("fragment").order_by("fragment"):
        naming[mention.key].append(mention.fragment)
    for row, some in keys.items():
        if linked := list(dict.fromkeys(fragment for key in some for fragment in naming[key])):
            before, after = texts[row]
            signals.linked_changed.send(
                Asset, record=record, fragments=linked, what=str(row), before=before, after=after
            )
