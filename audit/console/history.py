"""What changed in a row, from django-simple-history, with the chain entry that recorded it."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

from django.contrib.admin.utils import display_for_field
from django.db.models import Q
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from simple_history.models import DeletedObject

from audit.chain import descriptions
from audit.chain.differences import Difference, changed_passages
from audit.models import Change, Entry

MOST = 100
_SHOWN_WHOLE = 100  # characters; longer values are compared word by word


class Moment(NamedTuple):
    entry: Entry
    what: str
    by: str
    differences: list[Difference]


def moments(row: Any, *fields: str, about: str = "") -> list[Moment]:
    """A row's history, newest first. `about` adds entries that name that id but change no row."""
    versions = row.history.order_by("-history_id")[: MOST + 1]
    changed: dict[int, list[Difference]] = defaultdict(list)
    for new, old in pairwise(versions):
        delta = new.diff_against(old, included_fields=fields, foreign_keys_are_objs=True)
        changed[new.chain_seq][:0] = [_in_words(row, change) for change in delta.changes]
    entries = Entry.objects.filter(workspace=row.workspace_id).order_by("-seq")
    model = row._meta.concrete_model._meta.label_lower
    recorded = Q(seq__in=Change.objects.filter(model=model, row=row.pk).values("seq"))
    wanted = [recorded, Entry.about(about)] if about else [recorded]
    found = {entry.seq: entry for one in wanted for entry in entries.filter(one)[:MOST]}
    return [
        Moment(e, descriptions.in_words(e.action), descriptions.speaker(e.sender), changed[seq])
        for seq, e in sorted(found.items(), reverse=True)[:MOST]
    ]


def _in_words(row: Any, change: Any) -> Difference:
    field = row._meta.get_field(change.field)

    def shown(value: Any) -> str:
        if isinstance(value, DeletedObject) and value.pk is None:  # its word for an empty relation
            return _("none")
        if isinstance(value, bool):
            return _("yes") if value else _("no")
        if isinstance(value, list | dict):
            return ", ".join(descriptions.lines(value))
        return str(display_for_field(value, field, "") or _("none"))

    label = str(capfirst(field.verbose_name))
    old, new = shown(change.old), shown(change.new)
    if len(old + new) <= _SHOWN_WHOLE:
        return Difference(label, [("removed", old), ("same", " → "), ("added", new)])
    return Difference(label, changed_passages(old, new))
