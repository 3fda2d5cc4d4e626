"""QR labels to print and stick on machines. Each opens that machine's page."""

from urllib.parse import urlencode

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.pages import ConsolePage, register_page
from audit.people.roles import READERS, Role
from fragments.conditions.fields import VALUE_LIMIT
from fragments.models import Asset
from retrieval.machine_pages import search_machines

LABELS_A_PAGE = 48
_LONGEST_QUERY = 200  # past this, the code is too dense to scan at a label's size


@register_page
class Labels(ConsolePage):
    name, route, title = "labels", "fragments/labels/", _("Machine labels")
    seen_by = (*READERS, Role.ADMIN)

    def get(self, request: HttpRequest) -> HttpResponse:
        workspace = scope.here(request)
        typed = request.GET.get("q", "")[:VALUE_LIMIT]
        machines = Paginator(search_machines([workspace.pk], typed), LABELS_A_PAGE)
        page = machines.get_page(request.GET.get("page"))
        return self.show(
            "my/labels.html",
            workspace=workspace,
            typed=typed,
            page=page,
            labels=[(machine, _code(address_of(machine))) for machine in page],
            site_address=settings.METIS_BASE_URL,
            is_reachable=settings.METIS_PRODUCTION,
        )


def address_of(machine: Asset) -> str:
    """It names the machine and not its row, so a label outlives a reload of the register."""
    query = urlencode({"workspace": machine.workspace_id, "id": machine.equipment_id})
    if len(query) > _LONGEST_QUERY:
        return f"{settings.METIS_BASE_URL}{reverse('my:machine', args=[machine.pk])}"
    return f"{settings.METIS_BASE_URL}{reverse('my:machines')}?{query}"


def _code(address: str) -> str:
    import segno

    return segno.make_qr(address, error="m").svg_data_uri(light="#fff", omitsize=True)
