"""Reported outcomes in the console, and a reviewer's weighing of one."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.pages import ConsoleAdmin, WorkspaceFilter
from audit.models import Entry
from audit.people.roles import Role
from fragments.models import Fragment
from retrieval import outcomes
from retrieval.models import OutcomeReport
from review import reviews


@admin.register(OutcomeReport)
class OutcomeAdmin(ConsoleAdmin):
    purpose = _("What agents say came of guidance. It counts only once a reviewer accepts it.")
    when_empty = _("No agent has reported an outcome yet.")
    list_display = ["__str__", "fragment", "effect", "said", "standing", "reported_at", "workspace"]
    list_filter = [WorkspaceFilter, "effect"]
    list_select_related = ["fragment", "workspace"]
    search_fields = ["note"]
    search_help_text = _("A fragment's id, or words from the note.")

    @admin.display(description=_("note"))
    def said(self, row: OutcomeReport) -> str:
        return Truncator(row.note).chars(90)

    @admin.display(description=_("evidence"))
    def standing(self, row: OutcomeReport) -> Any:
        return row.standing

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        if number := Fragment.number_in(search_term.strip()):
            return queryset.filter(fragment__number=number), False
        return super().get_search_results(request, queryset, search_term)

    def detail(self, request: HttpRequest, row: OutcomeReport) -> HttpResponse:
        if request.method == "POST":
            actor = scope.actor_in(request, row.workspace)
            outcomes.weigh_outcome(actor, outcome_id=row.ref, accept="accept" in request.POST)
            then = reviews.find_open(row.fragment) or row.fragment
            return self.done(request, _("%(ref)s is weighed.") % {"ref": row.ref}, then)
        entry = Entry.objects.get(workspace=row.workspace_id, seq=row.seq)
        return self.show(
            request,
            "retrieval/outcome.html",
            f"{row.ref}: {row.get_effect_display()}",
            subtitle=row.workspace,
            report=row,
            entry=entry,
            may_act=scope.holds(request, row.workspace_id, Role.REVIEWER)
            and not row.fragment.is_final,
        )
