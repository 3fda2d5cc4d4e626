"""What reviewers know about a fragment beside its words: its evidence and its procedures."""

from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from pydantic import Field

from audit.chain.recording import recording
from audit.doors.arguments import LIST_LIMIT, Id, Name, Note, Notes
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments import events
from fragments.lifecycle import access
from fragments.lifecycle.confidence import Strength
from fragments.models import Evidence, Fragment, MemoryItem, ProcedureLink
from fragments.stores.models import Store

Recurrence = Annotated[int, Field(ge=1, le=1_000_000, description="How many times it was seen.")]
Part = Literal["supporting_cases", "counterexamples", "linked_outcome"]


class EvidenceSaved(Result):
    fragment_id: str
    strength: Strength
    recurrence: int
    supporting_cases: list[str]
    counterexamples: list[str]
    linked_outcome: str
    confidence: Annotated[float, Field(description="Agents see it from the next promotion.")]


class Linked(Result):
    fragment_id: str
    sources: list[str]


@verb
def record_evidence(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    strength: Strength,
    recurrence: Recurrence = 1,
    supporting_cases: Notes | None = None,
    counterexamples: Notes | None = None,
    linked_outcome: Note | None = None,
) -> Evidence:
    """Replace a fragment's evidence. The confidence that agents see follows at promotion."""
    with recording(actor) as record:
        fragment = open_to(actor, fragment_id)
        evidence = fragment.evidence
        evidence.strength, evidence.recurrence = strength, recurrence
        evidence.supporting_cases = supporting_cases or []
        evidence.counterexamples = counterexamples or []
        evidence.linked_outcome = linked_outcome or ""
        evidence.save()
        record.event(events.EVIDENCE_RECORDED, fragment.ref, strength=strength.value)
    return evidence


@verb
def update_evidence(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    strength: Strength | None = None,
    recurrence: Recurrence | None = None,
    supporting_cases: Notes | None = None,
    counterexamples: Notes | None = None,
    linked_outcome: Note | None = None,
    unset: list[Part] | None = None,
) -> EvidenceSaved:
    """Change parts of a fragment's evidence. A list replaces the old one, and the rest stays."""
    parts: dict[str, Any] = {
        "strength": strength,
        "recurrence": recurrence,
        "supporting_cases": supporting_cases,
        "counterexamples": counterexamples,
        "linked_outcome": linked_outcome,
    }
    given = {name: value for name, value in parts.items() if value is not None}
    for name in given.keys() & (unset or []):
        raise InvalidInput("is both given and unset; choose one.", field=name)
    if not (given or unset):
        raise InvalidInput(f"Nothing would change; give any of {', '.join(parts)}.")
    with recording(actor):
        fragment = open_to(actor, fragment_id)
        kept = {n: getattr(fragment.evidence, n) or None for n in parts if n not in (unset or [])}
        whole: dict[str, Any] = kept | given
        saved = record_evidence(actor, fragment_id=fragment.ref, **whole)
    return EvidenceSaved.from_row(
        saved, fragment_id=fragment.ref, confidence=saved.confidence / 100
    )


@verb
def link_procedures(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    sources: Annotated[list[Name], Field(max_length=LIST_LIMIT)],
) -> Linked:
    """Say which procedures a fragment bears on, in place of any named before."""
    with recording(actor) as record:
        fragment = open_to(actor, fragment_id)
        procedures = [procedure_named(actor, source, field="sources") for source in sources]
        fragment.procedure_links.exclude(procedure__in=procedures).delete()
        for procedure in procedures:
            ProcedureLink.objects.get_or_create(
                workspace=actor.workspace, fragment=fragment, procedure=procedure
            )
        if record.changes:
            record.event(events.EVIDENCE_PROCEDURES_LINKED, fragment.ref)
        return Linked(fragment_id=fragment.ref, sources=sources_of(fragment))


def procedures_in(workspace_id: str) -> QuerySet[MemoryItem]:
    return MemoryItem.objects.filter(workspace=workspace_id, store=Store.PROCEDURAL)


def procedure_named(actor: Actor, source: str, *, field: str = "procedure") -> MemoryItem:
    """People often give only a procedure's number, so the refusal offers its whole name."""
    procedures = procedures_in(actor.workspace.pk)
    if found := procedures.filter(source=source).first():
        return found
    alike = procedures.filter(source__icontains=source).order_by("source").first()
    hint = f"did you mean {alike.source!r}?" if alike else "load it first."
    raise NotFound(f"names {quoted(source)}, which is not loaded; {hint}", field=field)


def sources_of(fragment: Fragment) -> list[str]:
    return sorted(fragment.procedure_links.values_list("procedure__source", flat=True))


def open_to(actor: Actor, fragment_id: str) -> Fragment:
    actor.require(Role.REVIEWER)
    fragment = access.find_fragment(actor, fragment_id)
    access.refuse_own(actor, fragment)
    if fragment.is_final:
        raise Conflict(f"{fragment.ref} is {fragment.state}, and can no longer change.")
    return fragment
