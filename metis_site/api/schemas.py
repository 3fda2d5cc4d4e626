"""JSON Schemas that every MCP client can read: no `$ref`, and no `null` branch to trip on."""

from typing import Any, Literal

from pydantic import TypeAdapter

_TEXT = {"type": "string"}
_JSON_TEXT = {"type": "string", "description": "As JSON."}
_UNREMARKABLE = 10**6  # a limit this high is not worth a model's attention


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


def for_models(schema: dict[str, Any]) -> dict[str, Any]:
    """A short input schema that the OpenAI, Anthropic and Google SDKs all convert.

    It has no `additionalProperties`, no null, no list of types, and nothing beside an `anyOf`.
    The verb still enforces all that this leaves unsaid.
    """
    schema = optional_by_omission(schema)
    said = {"description": schema["description"]} if "description" in schema else {}
    if "anyOf" in schema:  # a number or a truth value reads the same as its text
        kinds = {branch["type"]: branch for branch in schema["anyOf"]}
        several = [{"type": "array", "items": _TEXT}] if "array" in kinds else []
        return {"anyOf": [_TEXT | said, *several]} if several else _TEXT | said
    kept = {name: schema[name] for name in ("type", "enum", "required") if name in schema} | said
    if schema["type"] == "array":
        return kept | {"items": for_models(schema["items"])}
    if "properties" in schema:
        return kept | {"properties": {n: for_models(s) for n, s in schema["properties"].items()}}
    if schema["type"] == "object":
        # A strict converter allows no keys that are not listed, so these may come as JSON text.
        values = schema.get("additionalProperties")
        branches = values.get("anyOf", ()) if isinstance(values, dict) else ()
        words = " ".join(one["description"] for one in (schema, *branches) if "description" in one)
        return {"anyOf": [kept | ({"description": words} if words else {}), _JSON_TEXT]}
    if schema.get("maximum", _UNREMARKABLE) < _UNREMARKABLE:
        return kept | {"maximum": schema["maximum"]}
    return kept


def in_brief(schema: dict[str, Any]) -> dict[str, Any]:
    """A field from `for_models` with no descriptions, and as text if it is text or a list."""
    if branches := [in_brief(one) for one in schema.get("anyOf", ())]:
        return _TEXT if branches[0] == _TEXT else {"anyOf": branches}
    return {
        name: in_brief(value) if name == "items" else value
        for name, value in schema.items()
        if name != "description"
    }
