"""The plant's file, which lists the tools and says how a call to each is put to the gate."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import mcp_types as types
from pydantic import AfterValidator, StrictBool, model_validator

from audit.doors import files
from audit.doors.verbs import Input, parse
from audit.refusals import InvalidInput
from fragments.conditions import fields
from fragments.conditions.validation import clean_situation
from metis_site.loading.ingest.mapping import found_at
from retrieval.tool_calls import ToolName


def _filled(value: Any, arguments: dict[str, Any]) -> Any:
    """Puts what each path selects in its place. Where it selects nothing, that is None."""
    if isinstance(value, dict):
        return {name: _filled(part, arguments) for name, part in value.items()}
    if isinstance(value, list):
        parts = [_filled(part, arguments) for part in value]
        return [one for part in parts for one in (part if isinstance(part, list) else [part])]
    if not (isinstance(value, str) and value.startswith("$")):
        return value
    found = found_at(value, arguments)
    return found if len(found) > 1 else next(iter(found), None)


def _sound(context: dict[str, Any]) -> dict[str, Any]:
    """Finds a wrong field or path when the guard starts, and not at an agent's first call."""
    if "risk_class" in context:
        raise ValueError("has risk_class; give that beside context, where no argument can set it.")
    clean_situation(_filled(context, {}) | {"risk_class": "low"})
    return context


class Rule(Input):
    guarded: StrictBool = True
    risk_class: str | None = None
    context: Annotated[dict[str, Any], AfterValidator(_sound)] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.guarded and self.risk_class not in fields.RISK_CLASSES:
            raise ValueError(f"needs a risk_class, one of {', '.join(fields.RISK_CLASSES)}.")
        if not self.guarded and (self.risk_class or self.context):
            raise ValueError("is not guarded, so its risk_class and context would do nothing.")
        return self

    def situation(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return {**_filled(self.context, arguments), "risk_class": self.risk_class}
        except ValueError as error:
            raise InvalidInput(f"An argument {error}") from None


class _File(Input):
    tools: dict[ToolName, Rule]


def read_rules(path: Path) -> Mapping[str, Rule]:
    text = files.decode(files.read_bytes(path, files.REQUEST_LIMIT), str(path))
    try:
        return parse(_File, tomllib.loads(text)).tools
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(f"{path} is not TOML: {error}.") from None
    except InvalidInput as refusal:
        raise InvalidInput(f"In {path}, {refusal}") from None


_HEADING = """\
# Every tool starts at high risk, where each call waits for a quality lead. Give it its real risk,
# and say in its context which arguments name the machine, as in equipment_id = "$.pump".
# For a tool that changes nothing, put guarded = false in place of both.
"""


def starting_file(tools: Iterable[types.Tool]) -> str:
    """What a server says of its own tools is only a hint, so none is left unguarded."""
    parts = [_HEADING]
    for tool in tools:
        arguments = list(tool.input_schema.get("properties", {}))
        named = [name for name in arguments if name in fields.NAMED and name != "risk_class"]
        context = ", ".join(f'{name} = "$.{name}"' for name in named)
        is_bare = tool.name.isascii() and tool.name.replace("-", "_").isidentifier()
        reads = tool.annotations and tool.annotations.read_only_hint
        hint = " It says that it only reads." if reads else ""
        parts.append(
            f"[tools.{tool.name if is_bare else json.dumps(tool.name)}]\n"
            f"# Its arguments are {json.dumps(arguments)}.{hint}\n"
            f'risk_class = "high"\ncontext = {{{context}}}\n'
        )
    return "\n".join(parts)
