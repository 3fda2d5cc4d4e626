"""What reviewers know about a fragment beside its words: its evidence and its procedures."""

from typing import Annotated

from pydantic import Field

from audit.chain.recording import recording
from audit.inputs.texts import LIST_LIMIT, Id, Name, Note, Notes
from audit.inputs.verbs import verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from fragments import events
from fragments.lifecycle import access
from fragments.lifecycle.confidence import Strength
from fragments.models import Evidence, Fragment, MemoryItem, ProcedureLink
from fragments.models.memory import Store


@verb
def record_evidence(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    strength: Strength,
    recurrence: Annotated[int, Field(ge=1, le=1_000_000)] = 1,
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
def link_procedures(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    sources: Annotated[list[Name], Field(max_length=LIST_LIMIT)],
) -> None:
    """Say which procedures a fragment bears on, in place of any named before."""
    with recording(actor) as record:
        fragment = open_to(actor, fragment_id)
        procedures = MemoryItem.objects.filter(
            workspace=actor.workspace, store=Store.PROCEDURAL, source__in=sources
        )
        if unknown := set(sources) - {procedure.source for procedure in procedures}:
            raise NotFound(f"There is no procedure {quoted(min(unknown))}; add it first.")
        fragment.procedure_links.exclude(procedure__in=procedures).delete()
        for procedure in procedures:
            ProcedureLink.objects.get_or_create(
                workspace=actor.workspace, fragment=fragment, procedure=procedure
            )
        if record.changes:
            record.event(events.EVIDENCE_PROCEDURES_LINKED, fragment.ref)


def open_to(actor: Actor, fragment_id: str) -> Fragment:
    actor.require(Role.REVIEWER)
    fragment = access.find_fragment(actor, fragment_id)
    access.refuse_own(actor, fragment)
    if fragment.is_final:
        raise Conflict(f"{fragment.ref} is {fragment.state}, and can no longer change.")
    return fragment
