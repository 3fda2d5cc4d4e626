"""Has drf-spectacular describe each route from its verb's declarations."""

import inspect
from collections.abc import Iterator
from typing import Any, get_origin

from drf_spectacular.openapi import AutoSchema

from audit.doors.verbs import Route, declared_input, declared_result
from metis_site.api.schemas import optional_by_omission, schema_of

_ERROR = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_REFUSALS = {
    401: "The key is missing, unknown, expired or revoked.",
    403: "The caller lacks the role.",
    404: "There is no such thing in the caller's workspaces.",
    409: "Not in the state that things are in.",
    413: "The body is over 1 MB.",
    422: "Bad input. The sentence names the field.",
    429: "Too many calls with this key. See Retry-After.",
    503: "The record cannot be written just now.",
}
_PATH_EXAMPLES = {
    "workspace": "wsp_pump_1",
    "fragment_id": "TF-00001",
    "whisper_id": "WH-00002",
    "task_id": "ESC-00001",
    "outcome_id": "OUT-00001",
    "change_id": "CHG-00001",
    "ruling_id": "RUL-00001",
    "stop_id": "STOP-00001",
    "pattern_id": "PAT-00001",
    "question_id": "QN-00001",
    "topic_id": "PAT-00001",
    "floor_id": "RF-00001",
    "source": "cmms",
    "scenario_id": "SC-00001",
    "request_id": "CR-00001",
    "share_id": "SH-00001",
}


class RouteSchema(AutoSchema):
    def get_operation(
        self, path: str, path_regex: str, path_prefix: str, method: str, registry: Any
    ) -> Any:
        if not hasattr(self.view, "routes"):  # the schema's own pages
            return None
        route: Route = self.view.routes[method.upper()]
        declared = schema_of(declared_input(route.verb), "validation")
        sent = {n: s for n, s in declared["properties"].items() if n not in route.path_names}
        parameters = [
            {
                "name": n,
                "in": "path",
                "required": True,
                "schema": {"type": "string"},
                "example": _PATH_EXAMPLES[n],
            }
            for n in route.path_names
        ]
        operation = {
            "operationId": route.verb.__name__,
            "summary": route.summary,
            "description": inspect.getdoc(route.verb) or "",
            "tags": [route.verb.__module__.partition(".")[0]],
            "security": [{"key": []}],
            "parameters": parameters,
            "responses": _responses(route),
        }
        if route.method == "GET":
            defaults = route.starting_arguments
            for name, schema in sent.items():
                shown = optional_by_omission(schema) | (
                    {"default": defaults[name]} if name in defaults else {}
                )
                parameters.append({"name": name, "in": "query", "schema": shown})
            return operation
        required = [name for name in declared.get("required", ()) if name in sent]
        body = {
            "schema": declared | {"properties": sent, "required": required},
            "example": route.example,
        }
        if name := route.whole_body:
            body = {"schema": sent[name], "example": (route.example or {})[name]}
        return operation | {
            "requestBody": {"required": bool(required), "content": {"application/json": body}}
        }


def _responses(route: Route) -> dict[str, Any]:
    result = declared_result(route.verb)
    schema = (
        {"type": "object"} if get_origin(result) is Iterator else schema_of(result, "serialization")
    )
    success: dict[str, Any] = {
        "description": "Done.",
        "content": {"application/json": {"schema": schema}},
    }
    if route.is_paged:
        link = {"description": "The next page, if this one is full.", "schema": {"type": "string"}}
        success["headers"] = {"Link": link}
    refusals = {
        str(status): {"description": words, "content": {"application/json": {"schema": _ERROR}}}
        for status, words in _REFUSALS.items()
    }
    return {str(route.status): success, **refusals}
