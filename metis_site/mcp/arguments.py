"""Reads a tool's arguments as models and their clients really send them."""

from typing import Any

from audit.inputs.files import parse_json

_ADDED_BY_N8N = frozenset({"sessionId", "action", "chatInput", "toolCallId"})


def as_meant(sent: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Any other unknown argument is passed on, whatever its value, for the verb to refuse."""
    known = schema["properties"]
    meant: dict[str, Any] = {}
    for name, value in sent.items():
        if name not in known:
            meant |= {} if name in _ADDED_BY_N8N else {name: value}
        elif value is not None and (value != "" or name in schema["required"]):
            meant[name] = _unpacked(value, known[name], name)
    return meant


def _unpacked(value: Any, schema: dict[str, Any], name: str) -> Any:
    """An object or a list may come as JSON text. Text stays text, whatever it looks like."""
    expected = schema.get("anyOf", [schema])[0]
    if isinstance(value, str) and expected["type"] in ("object", "array"):
        value = parse_json(value, name) if value else None
    if isinstance(value, dict) and (fields := expected.get("properties")):
        return {
            key: _unpacked(part, fields[key], f"{name}.{key}") if key in fields else part
            for key, part in value.items()
        }
    if isinstance(value, list) and expected["type"] == "array":
        return [_unpacked(part, expected["items"], name) for part in value]
    return value
