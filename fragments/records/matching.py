"""Which stored fact or case a record is. It reads only the rows that could be the same."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from fragments.conditions.matching import Conditions
from fragments.memory import MemoryInput
from fragments.models import MemoryItem
from fragments.models.memory import Store

_FEW = 20


class Alike(NamedTuple):
    """The stored items with one source and context: all of them, or else those that matter."""

    rows: list[MemoryItem]
    is_all: bool

    def match(self, given: MemoryInput, *, is_alone: bool) -> MemoryItem | None:
        """The item that says the same, or else the only one, unless that is plainly another."""
        same = [row for row in self.rows if row.content == given.content]
        for day in (given.date, None):
            for row in same:
                if row.date == day or "date" not in given.model_fields_set:
                    return row
        if not (is_alone and self.is_all and len(self.rows) == 1):
            return None
        # Other words on another day are another case, from a source such as a shift log.
        is_another_day = given.date and self.rows[0].date not in (None, given.date)
        return None if is_another_day and not same else self.rows[0]


def key_of(item: MemoryInput | MemoryItem) -> Hashable:
    return item.source, frozenset(Conditions.of(item.context or {}).identity.items())


def stored_alike(
    workspace_id: str, store: Store, items: list[MemoryInput]
) -> Iterator[tuple[Hashable, Alike]]:
    groups = defaultdict(list)
    for item in items:
        groups[key_of(item)].append(item)
    for key, group in groups.items():
        identity = Conditions.of(group[0].context or {}).identity
        rows = MemoryItem.objects.filter(
            workspace=workspace_id, store=store, source=group[0].source
        )
        # Some plants give every case its own source, and others give thousands the same one.
        if len(found := list(rows[:_FEW])) == _FEW:
            rows = rows.filter(**next(MemoryItem.combinations(identity, most=1)))
            found = list(rows[:_FEW])
        if not (is_all := len(found) < _FEW):
            found = list(rows.filter(content__in=[item.content for item in group]))
        yield key, Alike([row for row in found if key_of(row) == key], is_all)
