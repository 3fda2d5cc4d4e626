"""Whether rows are as the chain last recorded them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.db.models import Exists, OuterRef, Q

from audit.chain.models import Change, Entry, key_of

if TYPE_CHECKING:
    from audit.chain.governed import Governed


def last_changes(keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Change]:
    """One query. A change counts only if its entry really holds that digest."""
    wanted, by_model = Q(pk__in=[]), defaultdict(list)
    for model, row in keys:
        by_model[model].append(row)
    for model, rows in by_model.items():
        wanted |= Q(model=model, row__in=rows)
    entry = Entry.objects.filter(
        workspace=OuterRef("workspace"), seq=OuterRef("seq"), text__contains=OuterRef("digest")
    )
    changes = sorted(Change.objects.filter(wanted, Exists(entry)), key=lambda change: change.seq)
    return {(change.model, change.row): change for change in changes}


def fault(row: "Governed", change: Change | None) -> str | None:
    if change is None or change.workspace_id != row.chain_id:
        return "was never recorded"
    if change.version not in row.recorded_fields or change.digest != row.digest(change.version):
        return f"differs from what entry {change.seq} recorded"
    return f"was changed outside Metis, at entry {change.seq}" if change.out_of_band else None


def altered(rows: Iterable["Governed | None"]) -> set[tuple[str, str]]:
    """The keys of those that are not as a verb left them."""
    keyed = {key_of(row): row for row in rows if row}
    last = last_changes(keyed)
    return {key for key, row in keyed.items() if fault(row, last.get(key))}
