"""The one search box. It asks each list that the person may open, in all of their workspaces."""

from typing import Any, NamedTuple

from django.contrib.admin.utils import lookup_field
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Numbered
from audit.doors import scope
from audit.doors.pages import ConsoleAdmin, ConsolePage, page_url, register_page
from audit.models import Workspace
from metis_site.console import menu

LISTED = 5
_LONGEST, _MOST_WORDS = 200, 8


class Found(NamedTuple):
    tab: menu.Tab
    workspace: Workspace
    rows: list[tuple[str, list[Any]]]  # each row's address, and its first columns
    has_more: bool


@register_page
class SearchPage(ConsolePage):
    name, route, title = "search", "search/", _("Search")
    seen_by = scope.CONSOLE_ROLES

    def get(self, request: HttpRequest) -> HttpResponse:
        typed = " ".join(request.GET.get("q", "")[:_LONGEST].split()[:_MOST_WORDS])
        here, everywhere = scope.here(request), scope.console_workspaces(request).values()
        lists = [tab for tab in menu.tabs() if typed and isinstance(tab.page, ConsoleAdmin)]
        found = []
        for workspace in sorted(everywhere, key=lambda one: one != here):
            for tab in lists:
                rows = tab.page.get_queryset(request).filter(workspace=workspace)
                number = issubclass(rows.model, Numbered) and rows.model.number_in(typed.upper())
                if number:
                    rows = rows.filter(number=number)
                    if workspace == here and (named := rows.first()):
                        return redirect(page_url(named))
                elif tab.page.search_fields:
                    rows, has_repeats = tab.page.get_search_results(request, rows, typed)
                    rows = rows.distinct() if has_repeats else rows
                else:
                    continue
                found.append(self._listed(tab, workspace, rows))
        return self.show("console/search.html", typed=typed, found=[f for f in found if f.rows])

    def _listed(self, tab: menu.Tab, workspace: Workspace, rows: QuerySet) -> Found:
        first, page = list(rows[: LISTED + 1]), tab.page
        if first:
            page.prepare_rows(self.request, first)
        shown = [
            (page_url(row), [lookup_field(name, row, page)[2] for name in page.list_display[:2]])
            for row in first[:LISTED]
        ]
        return Found(tab, workspace, shown, len(first) > LISTED)
