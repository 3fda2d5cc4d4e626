"""Console pages for what came of guidance: reported outcomes, and who was given a fragment."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.text import Truncator
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm, paragraph
from audit.doors.pages import ConsoleAdmin, ConsolePage, register_page
from audit.models import Entry
from audit.people.roles import Role
from fragments.models import Fragment
from retrieval import outcomes, recall
from retrieval.escalations import OVERSEERS
from retrieval.models import OutcomeReport
from review import reviews


class WeighForm(VerbForm):
    reason = paragraph(_("Your reason"), required=False, help_text=_("Name no worker."))


@admin.register(OutcomeReport)
class OutcomeAdmin(ConsoleAdmin):
    purpose = _("What agents say came of guidance. It counts only once a reviewer accepts it.")
    when_empty = _("No agent has reported an outcome yet.")
    list_display = ["__str__", "fragment", "effect", "said", "standing", "reported_at"]
    list_filter = ["effect"]
    list_select_related = ["fragment"]
    search_fields = ["note"]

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
        form, actor = WeighForm(request), scope.actor_in(request, row.workspace)
        accept = "accept" in request.POST
        if form.is_bound:
            self.require(request, row, Role.REVIEWER)
        if form.submit(outcomes.weigh_outcome, actor, outcome_id=row.ref, accept=accept):
            then = reviews.find_open(row.fragment) or row.fragment
            said = _("%(ref)s is weighed. The fragment itself stays as it was.")
            return self.done(request, said % {"ref": row.ref}, then)
        entry = Entry.objects.get(workspace=row.workspace_id, seq=row.seq)
        return self.show(
            request,
            "retrieval/outcome.html",
            f"{row.ref}: {row.get_effect_display()}",
            report=row,
            form=form,
            entry=entry,
            may_act=scope.holds(request, row.workspace_id, Role.REVIEWER)
            and not row.fragment.is_final,
        )


@register_page
class RecallPage(ConsolePage):
    name, route = "recall_fragment", "retrieval/escalation/recall/<int:pk>/"
    seen_by = OVERSEERS

    def get(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        fragment = get_object_or_404(
            Fragment, pk=pk, workspace__in=scope.workspace_ids(request, *OVERSEERS)
        )
        actor = scope.actor_in(request, scope.enter(request, fragment.workspace_id))
        if "csv" in request.GET:
            return StreamingHttpResponse(
                recall.as_csv(recall.recall_all(actor, fragment.ref)),
                content_type="text/csv; charset=utf-8",
                headers={
                    "Content-Disposition": f'attachment; filename="recall-{fragment.ref}.csv"'
                },
            )
        page = Paginator(range(fragment.servings.count()), 100).get_page(request.GET.get("page"))
        return self.show(
            "retrieval/recall.html",
            title=gettext("Who received %(ref)s") % {"ref": fragment.ref},
            fragment=fragment,
            last=fragment.servings.order_by("seq").last(),
            page=page,
            receipts=recall.recall(actor, fragment_id=fragment.ref, offset=(page.number - 1) * 100),
        )
