"""Turns ids such as TF-00001 into links, for any numbered model that the console has a page for."""

import re
from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from audit.chain import reading, sentences
from audit.chain.governed import Numbered
from audit.console import scope
from audit.console.pages import ConsoleAdmin
from audit.models import Entry
from audit.people.roles import MEMBER_READERS

_ID = re.compile(r"(?<![\w:-])([A-Z]{2,6}-[0-9]{5,9})\b")


def page_for(request: HttpRequest, workspace_id: str, ref: str) -> Any:
    """The console's pages for the kind of row that an id names, if the person may open them."""
    for model, pages in admin.site._registry.items():
        is_named = issubclass(model, Numbered) and model.number_in(ref)
        if is_named and isinstance(pages, ConsoleAdmin):
            return pages if scope.holds(request, workspace_id, *pages.seen_by) else None
    return None


def linked(request: HttpRequest, workspace_id: str, text: str) -> SafeString:
    """Each link finds its row when it is followed, so a page of them costs no query."""
    parts = []
    for place, part in enumerate(_ID.split(text)):
        if place % 2 and page_for(request, workspace_id, part):
            url = reverse("admin:find", args=[workspace_id, part])
            parts.append(format_html('<a href="{}">{}</a>', url, part))
        else:
            parts.append(escape(part))
    return mark_safe("".join(parts))  # noqa: S308 - every part is escaped


def as_shown(request: HttpRequest, entry: Entry) -> Entry:
    sees_members = scope.holds(request, entry.workspace_id, *MEMBER_READERS)
    return entry if sees_members else reading.for_reviewers(entry)


def told(request: HttpRequest, entries: Sequence[Entry]) -> list[SafeString]:
    """Each entry as a sentence with links."""
    shown = {entry.pk: as_shown(request, entry) for entry in entries if _is_readable(entry)}
    names = sentences.Names(list(shown.values()))
    said = {pk: sentences.sentence(entry, names) for pk, entry in shown.items()}
    damaged = _("This entry cannot be read. Verify the chain.")
    return [linked(request, entry.workspace_id, said.get(entry.pk, damaged)) for entry in entries]


def _is_readable(entry: Entry) -> bool:
    """An auditor needs the list most when an entry in it has been tampered with."""
    try:
        return isinstance(entry.facts, dict)
    except (AttributeError, LookupError, TypeError, ValueError):
        return False
