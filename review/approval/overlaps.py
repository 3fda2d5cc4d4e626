"""The fragments in use that could be served together with a proposal."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from audit.inputs.verbs import Result
from audit.refusals import Conflict
from fragments.conditions.matching import flattened
from fragments.conditions.overlap import Scope
from fragments.conditions.sentences import clauses
from fragments.lookup import neighbours
from fragments.models import Fragment
from fragments.states import Layer

LISTED = 20


class Overlap(Result):
    fragment_id: str
    guidance: str
    example: dict[str, Any] | None

    @property
    def where(self) -> str:
        if self.example is None:
            return "Their exclusions are too tangled to settle, so they may overlap."
        return f"Both apply when {' and '.join(clauses(flattened(self.example)))}."


class Overlaps(Result):
    listed: list[Overlap]
    more: bool

    @property
    def refs(self) -> list[str]:
        return [one.fragment_id for one in self.listed]

    @property
    def sentence(self) -> str:
        rest = f", and more: only {LISTED} are listed" if self.more else ""
        return f"It could be served together with {', '.join(self.refs)}{rest}."


class UnseenOverlap(Conflict):
    def __init__(self, overlaps: Overlaps) -> None:
        super().__init__(f"overlap is not acknowledged. {overlaps.sentence}")
        self.overlaps = overlaps


def with_proposal(fragment: Fragment, content: Mapping[str, Any]) -> Overlaps:
    """The predecessor is left out, since it goes at the moment that this comes into use."""
    scope = Scope(content["conditions"], content["layer"] == Layer.CONTROLLED)
    others = neighbours.servable_near(fragment.workspace_id, scope)
    if content["supersedes"]:
        others = others.exclude(pk=content["supersedes"].pk)
    found = list(islice(neighbours.among(others, fragment, scope, content["account"]), LISTED + 1))
    return Overlaps(
        listed=[
            Overlap(fragment_id=one.ref, guidance=one.account, example=one.example)
            for one in found[:LISTED]
        ],
        more=len(found) > LISTED,
    )
