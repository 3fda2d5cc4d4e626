"""REST routes for pushing records, and for defining their sources."""

from audit.doors.verbs import WORKSPACE, Route
from metis_site.loading.ingest import pushes, signatures, sources

SOURCES = f"{WORKSPACE}/sources"

_WORK_ORDERS = [{"wonum": 4711, "status": "CLOSED", "asset": "P-101", "text": "Seal replaced."}]
_MAPPING = {
    "kind": "cases",
    "filter": "@.status == 'CLOSED'",
    "fields": {"id": "$.wonum", "content": "$.text", "equipment_id": "$.asset"},
}

ROUTES = [
    Route(
        "POST",
        f"{WORKSPACE}/ingest/{{source}}",
        pushes.ingest,
        "Push a source's records",
        example={"body": _WORK_ORDERS},
        whole_body="body",
        key_that_signed=signatures.key_that_signed,
    ),
    Route(
        "PUT",
        f"{SOURCES}/{{source}}/signature",
        signatures.accept_signature,
        "Accept a source's signature in place of an API key",
        example={
            "key_id": "0123456789ab",
            "header": "X-Signature",
            "secret": "the source's own secret",
        },
    ),
    Route("GET", SOURCES, sources.list_sources, "List the sources of records"),
    Route(
        "PUT",
        SOURCES,
        sources.save_source,
        "Define a source of records",
        example={"source": "cmms", "mapping": _MAPPING},
    ),
    Route(
        "POST",
        f"{SOURCES}/{{source}}/try",
        sources.try_source,
        "Try a mapping on a sample",
        example={"sample": _WORK_ORDERS, "mapping": _MAPPING},
    ),
    Route(
        "POST", f"{SOURCES}/{{source}}/remove", sources.remove_source, "Remove a source", example={}
    ),
]
