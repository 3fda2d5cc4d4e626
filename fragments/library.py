"""Reading fragments. Nothing here is recorded, and an agent gets no account from it."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from audit.chain import integrity
from audit.chain.models import key_of
from audit.doors.arguments import Id, Name, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.people.actors import Actor
from audit.people.roles import LISTERS, READERS, Role
from audit.refusals import InvalidInput, suggestion
from fragments import states
from fragments.conditions.vocabulary import EVERY_FIELD, normalise
from fragments.lifecycle import access
from fragments.lifecycle.confidence import Strength
from fragments.lookup import gate_index
from fragments.models import Fragment, Mention, Revision
from fragments.models.fragment import UseConstraint
from fragments.states import Layer, State
from fragments.taxonomy import Category
from fragments.terms import vocabulary_of

_CHECKED_TOGETHER = 256


class TacitMemory(Result):
    memory_id: str
    fragment_id: str
    title: str
    category: Category
    authority_layer: Layer
    conditions: dict[str, Any]
    review_due_at: datetime


class FragmentSummary(Result):
    fragment_id: str
    title: str
    category: Category
    state: State
    authority_layer: Layer
    validation_state: str
    contested: bool
    confidence: float
    review_due_at: datetime | None


class ConsentRecord(Result):
    status: str
    attribution: str
    contributor: str
    granted_at: datetime
    withdrawn_at: datetime | None


class Provenance(Result):
    observed_by: str
    observed_at: datetime
    source: str
    category_source: str
    model_help: list[str]


class EvidenceRecord(Result):
    strength: Strength
    recurrence: int
    supporting_cases: list[str]
    counterexamples: list[str]
    linked_outcome: str
    counted_for: list[str]
    counted_against: list[str]


class FragmentDetail(FragmentSummary):
    endogenous: bool
    revision: int
    account: str
    work_as_imagined: str
    conditions: dict[str, Any]
    use_constraints: list[UseConstraint]
    change_control: dict[str, str]
    near_miss_escalates: bool
    supersedes: str | None
    procedures: list[str]
    consent: ConsentRecord | None
    provenance: Provenance | None
    evidence: EvidenceRecord


def servable_in(*workspace_ids: str) -> QuerySet[Fragment]:
    return Fragment.objects.servable().filter(workspace__in=workspace_ids)


def count_servable(*workspace_ids: str) -> int:
    """`servable_in(...).count()` at any size: the stored counts, less the few that it omits."""
    listed = Fragment.objects.in_use().filter(workspace__in=workspace_ids)
    lapsed = listed.filter(usable_until__lt=timezone.now()).values("pk")
    altered = Fragment.objects.filter(out_of_band=True).values("pk")
    reworded = Fragment.objects.filter(revision__in=Revision.objects.filter(out_of_band=True))
    suspects = Fragment.objects.filter(pk__in=lapsed.union(altered, reworded.values("pk")))
    left_out = sum(
        workspace_id in workspace_ids and state in states.IN_USE
        for workspace_id, state in suspects.values_list("workspace", "state")
    )
    kept = map(gate_index.count_by_state, workspace_ids)
    return sum(counts[state] for counts in kept for state in states.IN_USE) - left_out


def unaltered(fragments: Iterable[Fragment]) -> Iterator[Fragment]:
    """As at the gate, nobody is shown what differs from the chain."""
    remaining = iter(fragments)
    while batch := list(islice(remaining, _CHECKED_TOGETHER)):
        altered = integrity.altered(part for fragment in batch for part in fragment.parts)
        yield from (f for f in batch if altered.isdisjoint(map(key_of, f.parts)))


@verb
def list_tacit_memory(
    actor: Actor,
    /,
    *,
    mentions: Annotated[
        Name | None, Field(description="A value in its conditions or exclusions, such as PUMP-A.")
    ] = None,
    category: Category | None = None,
    authority_layer: Layer | None = None,
    offset: Offset = 0,
    limit: PageSize | None = None,
) -> list[TacitMemory]:
    """The memory in use, with its conditions and without its words."""
    actor.require(*LISTERS)
    listed = servable_in(actor.workspace.pk).select_related("revision", "consent")
    if mentions:
        listed = listed.filter(pk__in=_mentioning(actor.workspace.pk, normalise(mentions)))
    if category:
        listed = listed.filter(revision__category=category)
    if authority_layer:
        listed = listed.filter(state__in=[s for s in State if states.layer(s) == authority_layer])
    # A page reads on past an altered fragment, since a short page would seem to be the last.
    from_here = listed.order_by("number")[offset:].iterator(_CHECKED_TOGETHER)
    return [
        TacitMemory(
            memory_id=fragment.memory_id,
            fragment_id=fragment.ref,
            title=fragment.current.title,
            category=fragment.current.category,
            authority_layer=fragment.layer,
            conditions=fragment.current.conditions,
            review_due_at=fragment.review_due_at,
        )
        for fragment in islice(unaltered(from_here), limit)
    ]


def _mentioning(workspace_id: str, value: str) -> QuerySet:
    """Under any of the value's aliases, in any field."""
    keys = {Mention.key_of(EVERY_FIELD, value)}
    for term in vocabulary_of(workspace_id).definitions:
        if value in term.spellings:
            keys |= {Mention.key_of(term.field, spelling) for spelling in term.spellings}
    found = Mention.objects.filter(workspace=workspace_id, in_use=True, key__in=keys)
    return found.values("fragment")


@verb
def list_fragments(
    actor: Actor,
    /,
    *,
    state: State | None = None,
    authority_layer: Layer | None = None,
    validation_state: Id | None = None,
    offset: Offset = 0,
    limit: PageSize | None = None,
) -> list[FragmentSummary]:
    """A worker gets their own; a reviewer or an auditor, all."""
    actor.require(Role.WORKER, *READERS)
    known = {states.validation_state(one) for one in State}
    if validation_state and validation_state not in known:
        raise InvalidInput(
            f"is not known; {suggestion(validation_state, sorted(known))}", field="validation_state"
        )
    wanted = [
        one
        for one in State
        if state in (None, one)
        and authority_layer in (None, states.layer(one))
        and validation_state in (None, states.validation_state(one))
    ]
    fragments = access.readable(actor).filter(state__in=wanted).order_by("number")
    return [_summary(one) for one in fragments[page(offset, limit)]]


@verb
def show_fragment(actor: Actor, /, *, fragment_id: Id) -> FragmentDetail:
    """All that a fragment holds. A worker may read only their own."""
    actor.require(Role.WORKER, *READERS)
    fragment = access.find_fragment(actor, fragment_id)
    revision, consent = fragment.current, fragment.given_consent
    return FragmentDetail.from_row(
        revision,
        **dict(_summary(fragment)),
        endogenous=fragment.endogenous,
        revision=revision.number,
        use_constraints=revision.constraints,
        supersedes=revision.supersedes.ref if revision.supersedes else None,
        procedures=list(fragment.procedure_links.values_list("procedure__source", flat=True)),
        consent=consent and ConsentRecord.from_row(consent, contributor=consent.credit),
        provenance=provenance(fragment),
        evidence=EvidenceRecord.from_row(fragment.evidence),
    )


def provenance(fragment: Fragment) -> Provenance | None:
    seen, consent = fragment.observation, fragment.given_consent
    if seen is None:
        return None
    observer = (
        "a person, under a pseudonym" if seen.observer.startswith("human:") else seen.observer
    )
    return Provenance(
        observed_by="the worker"
        if consent and seen.observer == consent.pseudonym.uri
        else observer,
        observed_at=seen.observed_at,
        source=seen.channel,
        category_source=seen.category_source,
        model_help=sorted(set(fragment.drafts.values_list("model", flat=True))),
    )


def _summary(fragment: Fragment) -> FragmentSummary:
    return FragmentSummary.from_row(
        fragment,
        fragment_id=fragment.ref,
        title=fragment.current.title,
        category=fragment.current.category,
        authority_layer=fragment.layer,
        confidence=fragment.confidence / 100,
    )
