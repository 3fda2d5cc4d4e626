"""The fragments, in use or on their way to it, that could be served together with a proposal."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any

from audit.chain import integrity
from audit.chain.models import Chain
from audit.doors.verbs import Result
from audit.refusals import Conflict, InvalidInput
from fragments.conditions.matching import flattened
from fragments.conditions.overlap import Scope
from fragments.conditions.sentences import clauses
from fragments.lookup import neighbours
from fragments.models import Asset, ClosedField, Fragment, Revision, Term
from fragments.states import Layer
from review.models import STANDING, Review, Vote

LISTED = 20
_TRIES_OUTSIDE_THE_LOCK = 2
_DECIDING = ("conditions", "layer", "supersedes", "account")  # of a proposal's content
_READ = (Asset, ClosedField, Fragment, Revision, Term, Vote)


class Overlap(Result):
    fragment_id: str
    guidance: str
    example: dict[str, Any] | None
    in_use: bool = True  # or else it has an approval, and waits for more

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
        return list(dict.fromkeys(one.fragment_id for one in self.listed))

    @property
    def in_use(self) -> list[str]:
        return [one.fragment_id for one in self.listed if one.in_use]

    @property
    def sentence(self) -> str:
        rest = f", and more: only {LISTED} are listed" if self.more else ""
        return f"It could be served together with {', '.join(self.refs)}{rest}."


class UnseenOverlap(Conflict):
    def __init__(self, overlaps: Overlaps) -> None:
        super().__init__(f"overlap is not acknowledged. {overlaps.sentence}")
        self.overlaps = overlaps


class _Survey:
    """One proposal's overlaps, which are worked out again only as far as the workspace changes."""

    def __init__(self, fragment: Fragment, content: Mapping[str, Any]) -> None:
        self.fragment, self.content = fragment, content
        self._settled: neighbours.Settled = {}
        self.can_apply = neighbours.can_apply(fragment.workspace_id, _scope(content))
        self.renew()

    def renew(self) -> None:
        self._length = Chain.objects.get(pk=self.fragment.workspace_id).length
        self.found = _search(self.fragment, self.content, self._settled)

    def is_stale(self) -> bool:
        return integrity.changed_since(self.fragment.workspace_id, self._length, _READ)

    def is_of(self, fragment: Fragment, content: Mapping[str, Any]) -> bool:
        return fragment == self.fragment and all(content[n] == self.content[n] for n in _DECIDING)


_surveys: ContextVar[tuple[_Survey, ...]] = ContextVar("overlap surveys", default=())


@contextmanager
def foreseen(proposals: Iterable[tuple[Fragment, Mapping[str, Any]]]) -> Iterator[None]:
    """Does the slow work before the workspace's lock, so that `with_proposal` only confirms it."""
    new = [_Survey(*proposal) for proposal in proposals if not _survey_of(*proposal)]
    for _try in range(_TRIES_OUTSIDE_THE_LOCK):
        for survey in filter(_Survey.is_stale, new):
            survey.renew()
    token = _surveys.set((*_surveys.get(), *new))
    try:
        yield
    finally:
        _surveys.reset(token)


def with_proposal(fragment: Fragment, content: Mapping[str, Any]) -> Overlaps:
    """As things stand now."""
    if not (survey := _survey_of(fragment, content)):
        return _search(fragment, content, {})
    if survey.is_stale():
        survey.renew()
    return survey.found


def refuse_if_never_served(fragment: Fragment, content: Mapping[str, Any]) -> None:
    if survey := _survey_of(fragment, content):
        can_apply = survey.can_apply
    else:
        can_apply = neighbours.can_apply(fragment.workspace_id, _scope(content))
    if not can_apply:
        raise InvalidInput(
            f"of {fragment.ref} can never hold: the exclusions, or the asset register, rule out "
            "every situation that they allow.",
            field="conditions",
        )


def _scope(content: Mapping[str, Any]) -> Scope:
    return Scope(content["conditions"], content["layer"] == Layer.CONTROLLED)


def _survey_of(fragment: Fragment, content: Mapping[str, Any]) -> _Survey | None:
    return next((one for one in _surveys.get() if one.is_of(fragment, content)), None)


def _search(
    fragment: Fragment, content: Mapping[str, Any], settled: neighbours.Settled
) -> Overlaps:
    """The predecessor is left out, since it goes at the moment that this comes into use."""
    scope = _scope(content)
    served = neighbours.revisions_of(neighbours.servable_near(fragment.workspace_id, scope))
    waiting = Review.objects.filter(workspace=fragment.workspace_id, closed_at=None)
    approvals = Vote.objects.filter(STANDING, review__in=waiting)
    approved = Revision.objects.filter(pk__in=approvals.values("revision")).exclude(pk__in=served)
    near = (
        Overlap(fragment_id=one.ref, guidance=one.account, example=one.example, in_use=in_use)
        for revisions, in_use in ((served, True), (approved, False))
        for one in neighbours.among(
            revisions.exclude(fragment=content["supersedes"]),
            fragment,
            scope,
            content["account"],
            settled=settled,
        )
    )
    found = list(islice(near, LISTED + 1))
    return Overlaps(listed=found[:LISTED], more=len(found) > LISTED)
