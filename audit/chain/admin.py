"""The chain browser: read-only, and in plain words."""

import json
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from audit.chain import descriptions, ledger, reading, sentences, verification
from audit.doors import history, scope
from audit.doors.pages import ConsoleAdmin, ConsolePage, page_url, register_page
from audit.doors.panels import panel
from audit.models import Chain, Entry
from audit.people.roles import READERS

LINKS_CHECKED = 200


class ActionFilter(admin.SimpleListFilter):
    title = _("what happened")
    parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(descriptions.FAMILIES.items())

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(action__startswith=f"{self.value()}.") if self.value() else queryset


@admin.register(Entry)
class EntryAdmin(ConsoleAdmin):
    purpose = _("Everything that happened, newest first. Nobody can change it.")
    list_display = ["seq", "sentence", "at"]
    list_filter = [ActionFilter, "at"]
    search_fields = ["subject"]
    sortable_by = ()

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        for row, told in zip(rows, history.entry_as_html(request, rows), strict=True):
            row.told = told

    @admin.display(description=_("what happened"))
    def sentence(self, row: Any) -> Any:
        return row.told

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        term = search_term.strip().upper()
        if term.isascii() and term.isdigit():
            return queryset.filter(seq=int(term[:18])), False
        return (queryset.filter(reading.naming(queryset, term)) if term else queryset), False

    def get_urls(self) -> list[URLPattern]:
        verify = self.admin_site.admin_view(require_POST(self.verify))
        return [
            path("verify/<str:workspace_id>/", verify, name="verify_chain"),
            *super().get_urls(),
        ]

    def detail(self, request: HttpRequest, row: Entry) -> HttpResponse:
        shown = history.as_shown(request, row)
        facts = [
            (label, [history.with_links(request, row.workspace_id, line) for line in lines])
            for label, lines in descriptions.facts_of(shown, plain=True)
        ]
        return self.show(
            request,
            "audit/entry.html",
            descriptions.in_words(row.action),
            subtitle=_("Entry %(seq)s of %(name)s") % {"seq": row.seq, "name": row.workspace},
            entry=row,
            sentence=history.entry_as_html(request, [row])[0],
            by=sentences.Names([shown]).of(row, row.sender),
            facts=facts,
            raw=json.dumps(shown.envelope, indent=2, ensure_ascii=False),
        )

    def verify(self, request: HttpRequest, workspace_id: str) -> HttpResponse:
        workspace = get_object_or_404(
            scope.workspaces(request, *scope.CONSOLE_ROLES), pk=workspace_id
        )
        result = verification.verify_chain(scope.actor_in(request, workspace))
        names = {"name": workspace, "count": result.entries, "errors": " ".join(result.errors[:5])}
        if result.verified:
            said = _("%(name)s: all %(count)s entries link up, and the ledger agrees.")
            messages.success(request, said % names)
        else:
            messages.error(request, _("%(name)s does not verify. %(errors)s") % names)
        return redirect("admin:index")


@register_page
class FindPage(ConsolePage):
    """Leads from an id to its page or, if the row is gone, to the entries about it."""

    name, route, seen_by = "find", "audit/find/<str:workspace_id>/<str:ref>/", scope.CONSOLE_ROLES

    def get(self, request: HttpRequest, workspace_id: str, ref: str) -> HttpResponse:
        if not (pages := history.page_for(request, workspace_id, ref)):
            raise Http404
        number = pages.model.number_in(ref)
        for row in pages.get_queryset(request).filter(workspace=workspace_id, number=number):
            return redirect(page_url(row))
        query = urlencode({"workspace": workspace_id, "q": ref})
        return redirect(f"{reverse('admin:audit_entry_changelist')}?{query}")


@panel("home", "audit/health_panel.html", order=90)
def chain_health(request: HttpRequest) -> dict[str, Any]:
    chains = Chain.objects.filter(pk__in=scope.workspace_ids(request, *scope.CONSOLE_ROLES))
    return {
        "chains": [
            {
                "workspace": chain.workspace,
                "length": chain.length,
                "faults_found": chain.faults_found,
                "checked": min(chain.length, LINKS_CHECKED),
                "links_hold": verification.newest_links_hold(chain, LINKS_CHECKED),
                "ledger_is_in_sync": ledger.is_in_sync(chain.pk),
                "may_read": scope.holds(request, chain.pk, *READERS),
            }
            for chain in chains.select_related("workspace").order_by("workspace__name")
        ]
    }
