"""Works out what a change would do. It can be slow, so it runs outside the workspace's lock."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from audit.chain import integrity
from audit.chain.digests import salted_digest
from audit.chain.models import Chain
from fragments.models import WaitingChange
from fragments.quorum import loosening
from fragments.quorum.kinds import Apply, Edit, Effect, Kind, Wanted

_KEYS_IN_A_QUERY = 500


@dataclass(frozen=True)
class Assessment:
    kind: Kind
    edits: list[Edit]
    effects: list[Effect]
    chain_length: int  # when the work began
    seconds: float  # that it took

    @classmethod
    def of(cls, kind: Kind, wanted: Wanted) -> "Assessment":
        began, length = time.monotonic(), Chain.objects.get(pk=kind.workspace_id).length
        edits = kind.edits(wanted)
        kind.check(edits)
        effects = kind.effects(edits) if edits else []
        return cls(kind, edits, effects, length, time.monotonic() - began)

    @cached_property
    def apply(self) -> Apply:
        return self.kind.prepare(self.edits)

    @property
    def wanted(self) -> Wanted:
        return wanted_by(self.edits)

    @cached_property
    def marks(self) -> set[str]:
        return {effect.mark for effect in self.effects}

    @property
    def version(self) -> str:
        return salted_digest("", sorted(self.marks))[:16]

    def is_stale(self) -> bool:
        watched = self.kind.watched or loosening.WATCHED
        return integrity.changed_since(self.kind.workspace_id, self.chain_length, watched)

    def waiting_change(self) -> WaitingChange | None:
        """The one that has these very edits."""
        waiting = open_changes(self.kind, self.wanted)
        return next((one for one in waiting if edits_of(one) == self.edits), None)


def wanted_by(edits: list[Edit]) -> Wanted:
    return {edit.key: edit.after for edit in edits}


def edits_of(change: WaitingChange) -> list[Edit]:
    return [Edit(*edit) for edit in change.edits]


def open_changes(kind: Kind, keys: Collection[str]) -> QuerySet[WaitingChange]:
    """The waiting changes that edit any of these rows, and perhaps others."""
    waiting = WaitingChange.objects.filter(workspace=kind.workspace_id, closed_at=None)
    if len(keys) <= _KEYS_IN_A_QUERY:
        waiting = waiting.filter(only_key__in=["", *keys])
    return waiting.filter(kind=kind.name, out_of_band=False).order_by("number")


def in_parts(kind: Kind, wanted: Wanted) -> list[Assessment]:
    """Splits a change into what applies at once, what repeats a waiting change, and the rest.

    The split is only a convenience. Each part is assessed by itself before it is applied.
    """
    whole = Assessment.of(kind, wanted)
    if not whole.effects:
        return [whole]
    if kind.one_at_a_time:
        return [Assessment.of(kind, wanted_by([edit])) for edit in whole.edits]
    names = kind.names(whole.edits)
    groups = _connected(whole.edits, names)
    repeated = []
    for change in open_changes(kind, whole.wanted):
        edits = edits_of(change)
        keys = {edit.key for edit in edits}
        shared = [edit for group in groups if any(e.key in keys for e in group) for edit in group]
        if wanted_by(shared) == wanted_by(edits):
            repeated.append(edits)
            groups = [group for group in groups if group[0].key not in keys]
    at_fault = {name for effect in whole.effects for name in effect.names}
    harmless: list[Edit] = []
    doubtful: list[Edit] = []
    for group in groups:
        is_clear = all(at_fault.isdisjoint(names[edit.key]) for edit in group)
        (harmless if is_clear else doubtful).extend(group)
    parts = [part for part in (harmless, *repeated, doubtful) if part]
    return [whole] if len(parts) == 1 else [Assessment.of(kind, wanted_by(p)) for p in parts]


def _connected(edits: list[Edit], names: dict[str, set[str]]) -> list[list[Edit]]:
    """Groups the edits that have a name in common, directly or through other edits."""
    naming: dict[str, list[Edit]] = {}
    for edit in edits:
        for name in names[edit.key]:
            naming.setdefault(name, []).append(edit)
    groups, placed = [], set[str]()
    for first in edits:
        group, waiting = [], [first]
        while waiting:
            if (edit := waiting.pop()).key not in placed:
                placed.add(edit.key)
                group.append(edit)
                waiting += [other for name in names[edit.key] for other in naming.pop(name, ())]
        if group:
            groups.append(group)
    return groups
