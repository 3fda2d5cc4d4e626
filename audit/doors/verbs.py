"""What makes a function a verb: its signature is the one declaration of its input.

Every door passes a caller's arguments straight to the verb, so all of them validate alike, and
the same declaration gives MCP its schemas.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any, ParamSpec, Self, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import ErrorDetails

from audit.doors.language import in_english
from audit.refusals import InvalidInput, quoted, suggestion

P = ParamSpec("P")
R = TypeVar("R")
Declared = TypeVar("Declared", bound="Input")

_EXPECTED = {
    "bool": "true or false",
    "date": "a date such as 2027-03-31",
    "dict": "an object",
    "int": "a whole number",
    "list": "a list",
    "model": "an object",
    "string": "text",
}


class Input(BaseModel):
    """An argument that has parts."""

    model_config = ConfigDict(extra="forbid")


class Result(BaseModel):
    """What a verb answers. A field with a default is left out where it does not apply."""

    model_config = ConfigDict(defer_build=True, validate_by_name=True)

    @classmethod
    def from_row(cls, row: object, /, **given: Any) -> Self:
        """Each required field that is not given is the row's attribute of the same name."""
        required = (name for name, field in cls.model_fields.items() if field.is_required())
        return cls(**{name: getattr(row, name) for name in required if name not in given}, **given)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def as_json(result: Any) -> Any:
    return [item.as_json() for item in result] if isinstance(result, list) else result.as_json()


def page(offset: int, limit: int | None) -> slice:
    return slice(offset, offset + limit if limit else None)


def verb(function: Callable[P, R]) -> Callable[P, R]:
    """Validate a function's keyword arguments against their annotations. None means left out."""

    @wraps(function)
    def validated(*positional: P.args, **arguments: P.kwargs) -> R:
        call: Callable[..., R] = function
        with in_english():
            return call(*positional, **dict(parse(declared_input(validated), arguments)))

    return validated


@cache
def declared_input(function: Callable[..., Any]) -> type[Input]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    name = function.__name__.title().replace("_", "")
    return create_model(f"{name}Input", __base__=Input, **fields)


def declared_result(function: Callable[..., Any]) -> Any:
    return get_type_hints(function)["return"]


def parse(declaration: type[Declared], arguments: Mapping[str, Any]) -> Declared:
    # First, since a misspelt name explains the "missing" argument that it was meant to be.
    for name in arguments:
        if name not in declaration.model_fields:
            hint = suggestion(name, declaration.model_fields)
            raise InvalidInput(f"{quoted(name)} is not an argument; {hint}")
    try:
        return declaration.model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        parts = (str(part)[:60] for part in first["loc"] if part != "[key]")
        field = "".join(filter(str.isprintable, ".".join(parts)))
        if first["type"] == "extra_forbidden":
            raise InvalidInput(f"{quoted(field)} is not a known field; leave it out.") from None
        raise InvalidInput(_problem(first), field=field) from None


def _problem(error: ErrorDetails) -> str:
    kind, limits, given = error["type"], error.get("ctx", {}), error["input"]
    if kind == "value_error":
        return str(limits["error"])
    if kind == "missing":
        return "is missing; it is required."
    if kind in ("enum", "literal_error"):
        choices = limits["expected"].replace("'", "")
        shown = f"is {quoted(given)}, but " if isinstance(given, str) else ""
        return f"{shown}must be {choices}."
    if kind == "string_too_long":
        return f"has {len(given):,} characters; the limit is {limits['max_length']:,}."
    if kind == "too_long":
        return f"has too many entries; the limit is {limits['max_length']:,}."
    if kind == "too_short":
        return "is empty; give at least one."
    if kind == "greater_than_equal":
        return f"is too small; the least is {limits['ge']:,}."
    if kind == "less_than_equal":
        return f"is too large; the limit is {limits['le']:,}."
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        return f"must be {expected}."
    return f"is not valid: {error['msg']}."


# A route is a verb at a URL. The verb's own declarations give its body, query and result.

WORKSPACE = "/workspaces/{workspace}"
PAGE_SIZE = 100


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    verb: Callable[..., Any]
    summary: str
    example: Mapping[str, Any] | None = None
    status: int = 200
    walks_the_chain: bool = False
    defaults: Mapping[str, Any] = field(default_factory=dict)
    whole_body: str | None = None  # the argument that takes the body, if its shape is the caller's
    # For a request with no Authorization, from its headers, its body and the names in its path.
    key_that_signed: Callable[..., Any] | None = None

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @property
    def is_paged(self) -> bool:
        return "offset" in declared_input(self.verb).model_fields

    @property
    def starting_arguments(self) -> dict[str, Any]:
        given = {**({"offset": 0, "limit": PAGE_SIZE} if self.is_paged else {}), **self.defaults}
        return {name: value for name, value in given.items() if value is not None}
