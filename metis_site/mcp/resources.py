"""The documents that agents can read."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from django.template.loader import render_to_string

from fragments.taxonomy import describe_taxonomy
from retrieval.gate import Reason


@dataclass(frozen=True)
class Resource:
    name: str
    description: str
    mime_type: str
    read: Callable[[], str]


RESOURCES = {
    "metis://taxonomy": Resource(
        "taxonomy",
        "The seventeen categories of tacit knowledge, for choosing an observation's category.",
        "application/json",
        lambda: json.dumps({"categories": describe_taxonomy()}, indent=2),
    ),
    "metis://governance": Resource(
        "governance",
        "The rules that an agent works under, and what each reason for withholding means.",
        "text/markdown",
        lambda: render_to_string("mcp/governance.md", {"reasons": list(Reason)}),
    ),
}
