"""A fragment's history: its chain entries, each with the before and after that it recorded."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from django.utils import formats, timezone
from django.utils.translation import gettext as _

from audit.chain import descriptions
from audit.models import Change, Entry
from fragments.models import Fragment

MOST = 100


@dataclass(frozen=True)
class Moment:
    entry: Entry
    what: str
    by: str
    changes: list[str]


def moments(fragment: Fragment) -> list[Moment]:
    """Newest first."""
    history = list(fragment.history.order_by("history_id").select_related("revision"))
    changed: dict[int, list[str]] = {}
    for before, after in pairwise(history):
        changed.setdefault(after.chain_seq, []).extend(_differences(before, after))
    entries = Entry.objects.filter(workspace=fragment.workspace_id)
    about = entries.filter(Entry.about(fragment.ref)).order_by("-seq")[:MOST]
    # An out-of-band change names no subject, but it did record this row.
    recorded = Change.objects.filter(model=Fragment._meta.label_lower, row=fragment.pk)
    found = {
        entry.seq: entry for entry in [*about, *entries.filter(seq__in=recorded.values("seq"))]
    }
    return [
        Moment(
            e, descriptions.in_words(e.action), descriptions.speaker(e.sender), changed.get(seq, [])
        )
        for seq, e in sorted(found.items(), reverse=True)[:MOST]
    ]


def _differences(before: Any, after: Any) -> list[str]:
    if before.revision is None:
        return []
    old, new = _shown(before), _shown(after)
    return [f"{name}: {old[name]} → {new[name]}" for name in old if old[name] != new[name]]


def _shown(row: Any) -> dict[str, object]:
    due: datetime | None = row.review_due_at
    return {
        _("Standing"): row.get_state_display(),
        _("Revision"): row.revision.number,
        _("Contested"): _("yes") if row.contested else _("no"),
        _("Confidence"): f"{row.confidence / 100:.2f}",
        _("Review date"): formats.date_format(timezone.localdate(due)) if due else _("none"),
    }
