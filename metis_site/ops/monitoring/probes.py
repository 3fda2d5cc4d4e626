"""`/healthz`, `/readyz` and `/metrics`."""

import hmac
from collections.abc import Callable
from functools import cache

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from audit.chain.models import Chain
from audit.db import upkeep
from audit.db.upkeep import database_unavailable, prepare_database
from audit.refusals import NotFound, NotIdentified, Refusal, Unavailable


def alive(request: HttpRequest) -> HttpResponse:
    """Asks nothing of the database: restarting this process would not mend that."""
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    """The gate needs only the database. Mail, Redis and the ledger catch up by themselves."""
    try:
        _migrated_once()
        Chain.objects.exists()
        can_grow = upkeep.can_grow()
    except DatabaseError as error:
        raise database_unavailable(error) from error
    if not can_grow:
        raise Unavailable(
            "The database cannot be written to, so nothing is served. Its disk may be full, "
            "or it may be read-only."
        )
    return JsonResponse({"status": "ok"})


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METIS_METRICS_TOKEN:
        raise NotFound("Metrics are off; set METIS_METRICS_TOKEN.")
    scheme, _space, token = request.headers.get("Authorization", "").partition(" ")
    is_right = hmac.compare_digest(token.strip().encode(), settings.METIS_METRICS_TOKEN.encode())
    if scheme.lower() != "bearer" or not is_right:
        raise NotIdentified("Send METIS_METRICS_TOKEN, as the header Authorization: Bearer TOKEN.")

    from metis_site.ops.monitoring import gauges  # only a site that is scraped pays for the import

    return HttpResponse(gauges.exposition(), content_type=gauges.CONTENT_TYPE)


_migrated_once = cache(prepare_database)

PROBES: dict[str, Callable[[HttpRequest], HttpResponse]] = {
    "/healthz": alive,
    "/readyz": ready,
    "/metrics": metrics,
}


class ProbeMiddleware(MiddlewareMixin):
    """Comes first: a prober calls one host by its own address, over plain HTTP, all day long."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.path not in PROBES:
            return None
        try:
            response = PROBES[request.path](request)
        except Refusal as refusal:
            said = {"detail": str(refusal)}
            response = JsonResponse(said, status=refusal.status, headers=refusal.headers)
        response["Cache-Control"] = "no-store"
        return response
