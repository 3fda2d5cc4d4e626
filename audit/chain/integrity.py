"""Whether rows are as the chain last recorded them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import CharField, Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast, JSONArray, StrIndex
from django.db.models.lookups import GreaterThan

from audit.chain.digests import Digestible
from audit.chain.models import Change, Entry, key_of
from audit.db import prepared


class RecordedDigest(NamedTuple):
    """A row of `Change`."""

    seq: int
    workspace_id: str
    version: int
    digest: str
    out_of_band: bool

    @classmethod
    def of(cls, annotation: list[Any] | None) -> "RecordedDigest | None":
        """Reads the annotation that `last_change` selected."""
        return cls._make(annotation) if annotation else None


def last_change(model: type[Digestible], path: str) -> Subquery:
    """Annotates the recorded digest of the row of `model` that a queryset reaches by `path`."""
    row = Cast(OuterRef(path), CharField())
    changes = _held().filter(model=model._meta.label_lower, row=row).order_by("-seq")
    return Subquery(changes.values_list(JSONArray(*RecordedDigest._fields))[:1])


def last_changes(keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], RecordedDigest]:
    """The last recorded digest of each (model label, primary key), in one query."""
    by_model = defaultdict(list)
    for model, row in keys:
        by_model[model].append(row)
    changes = sorted(_changes(by_model)) if by_model else ()
    return {(model, row): RecordedDigest._make(rest) for model, row, *rest in changes}


@prepared.select
def _changes(by_model: dict[str, list[str]]) -> QuerySet:
    wanted = Q(*(Q(model=model, row__in=rows) for model, rows in by_model.items()), _connector=Q.OR)
    return _held().filter(wanted).values_list("model", "row", *RecordedDigest._fields)


def _held() -> QuerySet[Change]:
    """A change counts only if its entry really holds that digest."""
    entry = Entry.objects.filter(workspace=OuterRef("workspace"), seq=OuterRef("seq"))
    # Not `Exists`, which PostgreSQL may turn into a join that reads the whole chain.
    held_at = Subquery(entry.values(place=StrIndex("text", OuterRef("digest"))))
    return Change.objects.filter(GreaterThan(held_at, 0))


def changed_since(workspace_id: str, length: int, models: Iterable[type[Model]]) -> bool:
    """Whether any row of these models has changed since the chain had this length."""
    since = Change.objects.filter(workspace=workspace_id, seq__gte=length)
    changed = set(since.values_list("model", flat=True))
    return any(model._meta.label_lower in changed for model in models)


def fault(row: Digestible, change: RecordedDigest | None) -> str | None:
    if change is None or change.workspace_id != row.chain_id:
        return "was never recorded"
    if change.version not in row.recorded_fields or change.digest != row.digest(change.version):
        return f"differs from what entry {change.seq} recorded"
    return f"was changed outside Metis, at entry {change.seq}" if change.out_of_band else None


def altered(rows: Iterable[Digestible | None]) -> set[tuple[str, str]]:
    """The keys of the rows that are not as a verb left them."""
    keyed = {key_of(row): row for row in rows if row}
    last = last_changes(keyed)
    return {key for key, row in keyed.items() if fault(row, last.get(key))}
