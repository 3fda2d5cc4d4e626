"""The recall page. It is served beside escalations, since quality leads need it too."""

from django.core.paginator import Paginator
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from audit.console import scope
from audit.console.pages import ConsoleAdmin
from fragments.models import Fragment
from retrieval import recall
from retrieval.escalations import OVERSEERS


def recall_page(pages: ConsoleAdmin, request: HttpRequest, pk: int) -> HttpResponseBase:
    fragment = get_object_or_404(
        Fragment, pk=pk, workspace__in=scope.workspace_ids(request, *OVERSEERS)
    )
    actor = scope.actor_in(request, fragment.workspace)
    if "csv" in request.GET:
        return StreamingHttpResponse(
            recall.as_csv(recall.recall_all(actor, fragment.ref)),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": f'attachment; filename="recall-{fragment.ref}.csv"'},
        )
    page = Paginator(range(fragment.servings.count()), 100).get_page(request.GET.get("page"))
    return pages.show(
        request,
        "retrieval/recall.html",
        _("Who received %(ref)s") % {"ref": fragment.ref},
        subtitle=fragment.workspace,
        has_list=False,
        fragment=fragment,
        last=fragment.servings.order_by("seq").last(),
        page=page,
        receipts=recall.recall(actor, fragment_id=fragment.ref, offset=(page.number - 1) * 100),
    )
