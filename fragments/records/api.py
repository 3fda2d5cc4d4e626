"""REST routes for reading and sending the plant's records."""

from collections.abc import Callable

from audit.doors.verbs import WORKSPACE, Route
from fragments.records import reading, upserts

_PUMP = {"equipment_id": "P-101"}
_ASSET = {**_PUMP, "description": "Feed pump", "criticality": "high", "parent": "SKID-1"}
_TERM = {"field": "equipment_family", "term": "gear_pump", "parents": ["pump"]}
_PROCEDURE = {"source": "SOP-21", "revision": "C", "content": "Vent the casing.", "context": _PUMP}
_FACT = {"source": "Datasheet 88", "content": "Rated for 40 m3/h.", "context": _PUMP}
_CASE = {"source": "WO-4711", "date": "2026-03-02", "content": "Seal replaced.", "context": _PUMP}


def _pair(
    name: str, read: Callable, upsert: Callable, example: dict, **defaults: int
) -> list[Route]:
    path = f"{WORKSPACE}/{name}"
    return [
        Route("GET", path, read, f"List the {name}", defaults=defaults),
        Route("PUT", path, upsert, f"Add or update {name}", example={name: [example]}),
    ]


ROUTES = [
    *_pair("assets", reading.read_assets, upserts.upsert_assets, _ASSET),
    *_pair("terms", reading.read_terms, upserts.upsert_terms, _TERM),
    *_pair("procedures", reading.read_procedures, upserts.upsert_procedures, _PROCEDURE, limit=20),
    *_pair("facts", reading.read_facts, upserts.upsert_facts, _FACT),
    *_pair("cases", reading.read_cases, upserts.upsert_cases, _CASE),
]
