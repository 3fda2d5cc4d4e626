"""The rulings in force, and the page that lifts one."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.pages import ConsoleAdmin, WorkspaceFilter
from audit.people.roles import Role
from fragments.models import Fragment
from retrieval import escalations, rulings
from retrieval.admin.decision_form import LiftForm
from retrieval.models import Ruling


@admin.register(Ruling)
class RulingAdmin(ConsoleAdmin):
    seen_by = escalations.OVERSEERS
    purpose = _("What quality leads have decided that still binds the gate, newest first.")
    when_empty = _("No ruling is in force.")
    list_display = ["__str__", "outcome", "fragment", "where", "holds_until", "workspace"]
    list_display_links = ["__str__", "outcome"]
    list_filter = [WorkspaceFilter, "outcome"]
    search_fields = ["decision__rationale"]
    search_help_text = _("A fragment's id, or words from the lead's reason.")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return rulings.in_force_in(scope.workspace_ids(request, *self.seen_by)).order_by("-pk")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        if number := Fragment.number_in(search_term.strip()):
            return queryset.filter(revision__fragment__number=number), False
        return super().get_search_results(request, queryset, search_term)

    @admin.display(description=_("fragment"))
    def fragment(self, row: Ruling) -> Any:
        return row.revision and row.revision.fragment.ref

    @admin.display(description=_("where it holds"))
    def where(self, row: Ruling) -> str:
        return rulings.where(row)

    def detail(self, request: HttpRequest, row: Ruling) -> HttpResponse:
        form = LiftForm(request, row.workspace_id, lifts_a_stop=False)
        actor = scope.actor_in(request, row.workspace)
        if form.attempt(
            lambda: rulings.lift_ruling(
                form.signed(actor), ruling_id=row.ref, **form.given("reason")
            )
        ):
            return self.done(request, _("%(ref)s is lifted.") % {"ref": row.ref})
        may_lift = scope.holds(request, row.workspace_id, Role.ESCALATION, Role.REVIEWER)
        return self.show(
            request,
            "retrieval/lift.html",
            f"{row.ref}: {row.get_outcome_display()}",
            form=form,
            rulings=[row],
            button=_("Lift it") if may_lift else None,
        )
