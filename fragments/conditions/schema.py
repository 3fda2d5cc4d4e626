"""A context's JSON Schema, for callers to read. `validation` is what enforces it."""

from typing import Any

from fragments.conditions import fields
from fragments.conditions.ranges import BOUND_WORDS

_ONE = [
    {"type": "string", "maxLength": fields.VALUE_LIMIT},
    {"type": "number"},
    {"type": "boolean"},
]
_MANY = {"type": "array", "items": {"anyOf": _ONE}, "maxItems": fields.ENTRIES_LIMIT}
_VALUE = {"anyOf": [*_ONE, _MANY, {"type": "null"}]}
_FLAT = {"type": "object", "additionalProperties": _VALUE, "maxProperties": fields.ENTRIES_LIMIT}
_RANGE = {
    "type": "object",
    "description": "A range: min and max include their bound, above and below do not.",
    "properties": {
        **{name: {"type": ["number", "string"]} for name in BOUND_WORDS},
        "unit": {"type": "string"},
    },
    "additionalProperties": False,
}
_RANGED = {
    "additionalProperties": {
        "anyOf": [*_ONE, _RANGE, {**_MANY, "items": {"anyOf": [*_ONE, _RANGE]}}]
    }
}


def context_schema(*, situation: bool) -> dict[str, Any]:
    properties: dict[str, Any] = {
        name: {**_VALUE, "description": words} for name, words in fields.DESCRIPTIONS.items()
    }
    properties[fields.ENVIRONMENT] = {
        **_FLAT,
        "description": "Other readings, under any keys, such as 72 or 161.6 °F.",
    }
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if situation:
        properties["risk_class"] = {
            "type": "string",
            "enum": list(fields.RISK_CLASSES),
            "description": fields.DESCRIPTIONS["risk_class"],
        }
        about = "The situation now. Give all you know: a field left out never matches."
        return {**schema, "required": ["risk_class"], "description": about}
    properties[fields.ENVIRONMENT] |= _RANGED
    properties[fields.EXCLUSIONS] = {
        "type": "array",
        "items": _FLAT | _RANGED,
        "maxItems": fields.ENTRIES_LIMIT,
        "description": "Partial situations where it must not be used; environmental keys go flat.",
    }
    for name in fields.DATES:
        properties[name] = {"type": "string", "description": "An ISO 8601 date or time."}
    return {**schema, "description": "Where the practice applies. A list means any of its values."}
