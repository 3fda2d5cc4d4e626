"""The chain browser: read-only, and in plain words."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from audit.chain import descriptions, reading, verification
from audit.console import scope
from audit.console.pages import ConsoleAdmin, WorkspaceFilter
from audit.models import Entry
from audit.people.roles import MEMBER_READERS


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
    list_display = ["seq", "what", "subject", "by", "at", "workspace"]
    list_display_links = ["seq", "what"]
    list_filter = [WorkspaceFilter, ActionFilter, "at"]
    list_select_related = ["workspace"]
    search_fields = ["subject"]
    search_help_text = _("An entry's number, or an id such as TF-00001.")
    sortable_by = ()

    @admin.display(description=_("what happened"))
    def what(self, row: Entry) -> str:
        return descriptions.in_words(row.action)

    @admin.display(description=_("by"))
    def by(self, row: Entry) -> str:
        return descriptions.speaker(row.sender)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        term = search_term.strip().upper()
        if term.isascii() and term.isdigit():
            return queryset.filter(seq=int(term[:18])), False
        return (queryset.filter(Entry.about(term)) if term else queryset), False

    def get_urls(self) -> list[URLPattern]:
        verify = self.admin_site.admin_view(require_POST(self.verify))
        return [
            path("verify/<str:workspace_id>/", verify, name="verify_chain"),
            *super().get_urls(),
        ]

    def detail(self, request: HttpRequest, row: Entry) -> HttpResponse:
        sees_members = scope.holds(request, row.workspace_id, *MEMBER_READERS)
        return self.show(
            request,
            "audit/entry.html",
            self.what(row),
            subtitle=_("Entry %(seq)s of %(name)s") % {"seq": row.seq, "name": row.workspace},
            entry=row,
            by=self.by(row),
            facts=descriptions.facts_of(row if sees_members else reading.for_reviewers(row)),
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
