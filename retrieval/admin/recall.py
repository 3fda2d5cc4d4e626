"""The recall page: who was given a fragment."""

from django.core.paginator import Paginator
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from audit.console import scope
from audit.console.plain_pages import ConsolePage, register_page
from fragments.models import Fragment
from retrieval import recall
from retrieval.escalations import OVERSEERS


@register_page
class RecallPage(ConsolePage):
    name, route = "recall_fragment", "retrieval/escalation/recall/<int:pk>/"
    seen_by = OVERSEERS

    def get(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        fragment = get_object_or_404(
            Fragment, pk=pk, workspace__in=scope.workspace_ids(request, *OVERSEERS)
        )
        actor = scope.actor_in(request, fragment.workspace)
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
            title=_("Who received %(ref)s") % {"ref": fragment.ref},
            subtitle=fragment.workspace,
            fragment=fragment,
            last=fragment.servings.order_by("seq").last(),
            page=page,
            receipts=recall.recall(actor, fragment_id=fragment.ref, offset=(page.number - 1) * 100),
        )
