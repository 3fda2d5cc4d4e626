"""Fields that search on the server as a person types, and the page that answers them."""

import re
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import Column, Note, Row, RowsField
from audit.doors.pages import ConsolePage, register_page
from audit.people.roles import READERS, Role
from fragments.conditions.fields import VALUE_LIMIT
from fragments.conditions.vocabulary import normalise
from fragments.lookup import completions
from fragments.models import Fragment, MemoryItem
from fragments.stores.models import Store

# Whoever records an observation or places a stop needs the plant's names, and no fragment's words.
NAMERS = (*READERS, Role.CAPTURE, Role.ESCALATION)


def _readable(request: HttpRequest, workspace_id: str, *roles: Role) -> list[str]:
    """That workspace or, where a form has not yet been given one, all of the person's."""
    return [pk for pk in scope.workspace_ids(request, *roles) if workspace_id in (pk, "")]


@register_page
class SuggestionsPage(ConsolePage):
    name, route, seen_by = "suggestions", "fragments/suggestions/", NAMERS

    def get(self, request: HttpRequest) -> HttpResponse:
        kind, typed, field, workspace_id = (
            request.GET.get(name, "")[:VALUE_LIMIT].strip()
            for name in ("kind", "q", "field", "workspace")
        )
        if kind in ("", "value"):
            mine = _readable(request, workspace_id, *NAMERS)
            names = completions.values(mine, normalise(field), typed.strip('"'))
            found = {as_typed(value): about for value, about in names.items()}
        elif kind == "machine":
            mine = _readable(request, workspace_id, *NAMERS)
            found = completions.values(mine, "equipment_id", typed)
        elif kind == "fragment":
            found = completions.fragments(_readable(request, workspace_id, *READERS), typed)
        elif kind == "procedure":
            found = completions.procedures(_readable(request, workspace_id, *READERS), typed)
        else:
            raise Http404
        return JsonResponse({"found": [{"value": v, "about": about} for v, about in found.items()]})


class SuggestingField(RowsField):
    roles: tuple[Role, ...] = READERS

    @property
    def workspace_ids(self) -> list[str]:
        return _readable(self.form.request, self.form.workspace_id, *self.roles)

    def suggestions_url(self) -> str:
        query = urlencode({"workspace": self.form.workspace_id})
        return f"{reverse('admin:suggestions')}?{query}" if self.workspace_ids else ""


class _OneValueField(SuggestingField):
    add_label = None

    def to_python(self, value: Any) -> str:
        return str(value[0][""]) if value else ""

    def prepare_value(self, value: Any) -> list[Row]:
        return [{"": value}] if value and isinstance(value, str) else list(value or [])


class MachineField(_OneValueField):
    """One machine's id, which need not be in the register."""

    roles = NAMERS
    columns = (Column("", _("Its id, or words to search for"), suggests="machine"),)


class PredecessorField(_OneValueField):
    """A fragment's id. Anything else is taken as a search, and what it finds is offered."""

    columns = (Column("", _("Search by its words, its machine or its id"), suggests="fragment"),)

    def faults(self, rows: list[Row]) -> dict[int, Note]:
        typed = self.to_python(rows)
        if not typed or Fragment.number_in(typed):
            return {}
        return {0: _choose_among(completions.fragments(self.workspace_ids, _searchable(typed)))}

    def notes(self, rows: list[Row]) -> dict[int, Note]:
        if not Fragment.number_in(typed := self.to_python(rows)):
            return {}
        for about in completions.fragments(self.workspace_ids, typed).values():
            return {0: Note(about, is_warning=False)}
        return {0: Note(_("No fragment that could be replaced has this id."))}


class ProceduresField(SuggestingField):
    add_label = _("Add a procedure")
    columns = (Column("", _("Search by its name or its words"), suggests="procedure"),)

    def to_python(self, value: Any) -> list[str]:
        return [row[""] for row in value or [] if row[""]]

    def prepare_value(self, value: Any) -> list[Row]:
        return [{"": row} if isinstance(row, str) else row for row in value or []]

    def faults(self, rows: list[Row]) -> dict[int, Note]:
        typed = {place: _searchable(row[""]) for place, row in enumerate(rows) if row[""]}
        stored = MemoryItem.objects.filter(
            workspace__in=self.workspace_ids, store=Store.PROCEDURAL, source__in=typed.values()
        )
        known = set(stored.values_list("source", flat=True))
        missing = [place for place, source in typed.items() if source not in known]
        return {
            place: _choose_among(completions.procedures(self.workspace_ids, typed[place]))
            for place in missing[: completions.MOST]
        }


def _searchable(typed: str) -> str:
    return typed[:VALUE_LIMIT].replace("\x00", "")


def _choose_among(found: completions.Suggestions) -> Note:
    if not found:
        return Note(_("Nothing has these words. Try fewer, or empty the box."))
    return Note(_("Choose one:"), {value: f"{value}: {about}" for value, about in found.items()})


_LOOKS_LIKE_A_LIST = re.compile(r"[,;|]|\sor\s")


def as_typed(value: str) -> str:
    """What has to be in a row for it to mean this one value."""
    needs_quotes = _LOOKS_LIKE_A_LIST.search(value) or value.startswith('"')
    return f'"{value}"' if needs_quotes else value
