"""What pages show of the chain: a row's history, and ids as links."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from django.contrib import admin
from django.contrib.admin.utils import display_for_field
from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from simple_history.models import DeletedObject

from audit.chain import descriptions, reading, sentences
from audit.chain.descriptions import Difference, changed_passages
from audit.chain.governed import Numbered
from audit.doors import scope
from audit.doors.pages import ConsoleAdmin
from audit.doors.plain_words import plain
from audit.models import Change, Entry
from audit.people.roles import MEMBER_READERS

# What changed in a row, from django-simple-history, with the chain entry that recorded it.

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
    names = sentences.Names([entry for entry in found.values() if _is_readable(entry)])
    return [
        Moment(e, descriptions.in_words(e.action), names.of(e, e.sender), changed[seq])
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


# Turns ids such as TF-00001 into links, for any numbered model that the console has a page for.

_ID = re.compile(r"(?<![\w:-])([A-Z]{2,6}-[0-9]{5,9})\b")


def page_for(request: HttpRequest, workspace_id: str, ref: str) -> Any:
    """The console's pages for the kind of row that an id names, if the person may open them."""
    for model, pages in admin.site._registry.items():
        is_named = issubclass(model, Numbered) and model.number_in(ref)
        if is_named and isinstance(pages, ConsoleAdmin):
            return pages if scope.holds(request, workspace_id, *pages.seen_by) else None
    return None


def with_links(request: HttpRequest, workspace_id: str, text: str) -> SafeString:
    """Each link finds its row when it is followed, so a page of them costs no query."""
    parts = []
    for place, part in enumerate(_ID.split(plain(text, workspace_id))):
        if place % 2 and page_for(request, workspace_id, part):
            url = reverse("admin:find", args=[workspace_id, part])
            parts.append(format_html('<a href="{}">{}</a>', url, part))
        else:
            parts.append(escape(part))
    return mark_safe("".join(parts))  # noqa: S308 - every part is escaped


def as_shown(request: HttpRequest, entry: Entry) -> Entry:
    sees_members = scope.holds(request, entry.workspace_id, *MEMBER_READERS)
    return entry if sees_members else reading.for_reviewers(entry)


def entry_as_html(request: HttpRequest, entries: Sequence[Entry]) -> list[SafeString]:
    """Each entry as a sentence with links."""
    shown = {entry.pk: as_shown(request, entry) for entry in entries if _is_readable(entry)}
    names = sentences.Names(list(shown.values()))
    said = {pk: sentences.sentence(entry, names) for pk, entry in shown.items()}
    damaged = _("This entry cannot be read. Verify the chain.")
    return [
        with_links(request, entry.workspace_id, said.get(entry.pk, damaged)) for entry in entries
    ]


def _is_readable(entry: Entry) -> bool:
    """An auditor needs the list most when an entry in it has been tampered with."""
    try:
        return isinstance(entry.facts, dict)
    except (AttributeError, LookupError, TypeError, ValueError):
        return False
