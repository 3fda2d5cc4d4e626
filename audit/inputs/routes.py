"""A route is a verb at a URL. The verb's own declarations give its body, query and result."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from audit.inputs.verbs import declared_input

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
