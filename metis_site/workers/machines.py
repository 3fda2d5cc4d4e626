"""A machine's page, and the search for it. Nothing here records who looked at what."""

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.utils.translation import gettext as _

from audit.chain import integrity
from audit.doors import scope
from audit.people.roles import Role
from fragments.conditions.fields import VALUE_LIMIT
from fragments.conditions.vocabulary import normalise
from fragments.models import Asset, MemoryItem
from fragments.stores.index import split_sections
from fragments.stores.models import Store
from metis_site.workers.pages import paged, show, worker_page
from retrieval.machine_pages import read_machine, search_machines

MACHINES_LISTED = 20


@worker_page
def machines(request: HttpRequest) -> HttpResponse:
    """A label leads here with the machine's workspace and id."""
    mine = scope.workspace_ids(request, Role.WORKER)
    if not mine:
        raise PermissionDenied
    if scanned := request.GET.get("id", "")[:VALUE_LIMIT]:
        registered = Asset.objects.filter(workspace__in=mine, key=normalise(scanned))
        if labelled := registered.filter(workspace=request.GET.get("workspace")).first():
            return redirect("my:machine", labelled.pk)
    typed = request.GET.get("q", scanned)[:VALUE_LIMIT]
    found = list(search_machines(mine, typed).prefetch_related("workspace")[: MACHINES_LISTED + 1])
    return show(
        request,
        "machines",
        _("Find a machine"),
        typed=typed,
        is_unknown_label=bool(scanned),
        machines=found[:MACHINES_LISTED],
        has_more=len(found) > MACHINES_LISTED,
        has_several_workspaces=len(mine) > 1,
    )


@worker_page
def machine(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Asset, pk=pk, workspace__in=scope.workspace_ids(request, Role.WORKER))
    actor = scope.actor_in(request, row.workspace)
    typed = request.GET.get("q", "")[:VALUE_LIMIT].strip()
    read = read_machine(actor, equipment_id=row.equipment_id, question=typed or None)
    listed = [(one.fragment, one) for one in read.readable]
    page = paged(request, [*listed, *((fragment, None) for fragment in read.unreadable)])
    shown = {"found": read.found, "matching": read.matching, "typed": typed, "page": page}
    return show(request, "machine", row.equipment_id, machine=row, **shown)


@worker_page
def procedure(request: HttpRequest, pk: int) -> HttpResponse:
    mine = scope.workspace_ids(request, Role.WORKER)
    row = get_object_or_404(MemoryItem, pk=pk, store=Store.PROCEDURAL, workspace__in=mine)
    if integrity.altered([row]):
        raise Http404
    return show(request, "procedure", row.source, procedure=row, parts=split_sections(row.content))


urlpatterns = [
    path("machines/", machines, name="machines"),
    path("machines/<int:pk>/", machine, name="machine"),
    path("procedures/<int:pk>/", procedure, name="procedure"),
]
