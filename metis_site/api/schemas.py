"""JSON Schemas that every MCP client can read: no `$ref`, and no `null` branch to trip on."""

from typing import Any, Literal

from pydantic import TypeAdapter


def schema_of(annotation: Any, mode: Literal["validation", "serialization"]) -> dict[str, Any]:
    schema = TypeAdapter(annotation).json_schema(mode=mode)
    inlined: dict[str, Any] = _inlined(schema, schema.get("$defs", {}))
    return inlined


def optional_by_omission(schema: dict[str, Any]) -> dict[str, Any]:
    """An optional argument is simply not required. Null is still accepted."""
    branches = [branch for branch in schema.get("anyOf", ()) if branch != {"type": "null"}]
    if len(branches) != 1:
        return schema
    return {**branches[0], **{k: v for k, v in schema.items() if k not in ("anyOf", "default")}}


def _inlined(node: Any, definitions: dict[str, Any], *, is_schema: bool = True) -> Any:
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    dropped = ("$ref", "$defs", "title") if is_schema else ()
    return {
        key: _inlined(value, definitions, is_schema=not (is_schema and key == "properties"))
        for key, value in node.items()
        if key not in dropped
    }
