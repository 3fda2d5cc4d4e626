"""Puts an agent's situation to the gate, and records the answer before giving it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from audit.chain.actions import Action
from audit.chain.digests import new_salt, salted_digest
from audit.chain.recording import METIS, Recording, recording
from audit.db import prepared
from audit.inputs.texts import Name, Note
from audit.inputs.verbs import verb
from audit.models import Entry
from audit.people.actors import Actor
from audit.people.roles import Role
from fragments import states
from fragments.conditions.matching import Situation
from fragments.conditions.validation import SituationInput
from fragments.conditions.values import normalise
from fragments.lookup import situations
from fragments.models.memory import Store
from fragments.states import Layer
from fragments.stores import scope
from retrieval import events
from retrieval.answer import candidates, wording
from retrieval.answer.candidates import Judged
from retrieval.answer.consultation import Consultation, consult
from retrieval.answer.results import Guidance, Retrieved, TaskContext, Withheld
from retrieval.gate import Question, Reason
from retrieval.handover import queue
from retrieval.models import Serving

ANSWERS = (events.RETRIEVAL_ANSWERED, events.RETRIEVAL_TASK_CONTEXT)

WITHHELD_MOST = 50


def _comparable(role: str) -> str:
    if not normalise(role):
        raise ValueError("is blank; name the role, or leave it out.")
    return normalise(role)


RoleInput = Annotated[
    Annotated[Name, AfterValidator(_comparable)] | None,
    Field(description="The job of the person you act for. Guidance for other jobs is withheld."),
]
Intent = Annotated[
    Note | None,
    Field(description="What you are about to do. A person sees it if this escalates."),
]


@dataclass
class _Answer:
    served: list[Judged]
    decision: dict[str, Any]  # the fields of a `GateDecision`
    notes: list[str]
    situation: Situation


@verb
def retrieve_guidance(
    actor: Actor, /, *, context: SituationInput, role: RoleInput = None, intent: Intent = None
) -> Retrieved:
    """The approved know-how that applies to a situation, and why the rest does not."""
    with recording(actor) as record:
        answer = _ask_the_gate(record, actor, context, role, intent, events.RETRIEVAL_ANSWERED)
    return Retrieved(
        **answer.decision,
        guidance=[_guidance(one) for one in answer.served],
        note=" ".join(answer.notes),
    )


@verb
def agent_memory_context(
    actor: Actor,
    /,
    *,
    task: Annotated[Note, Field(description="A label for what you are about to do.")],
    context: SituationInput,
    role: RoleInput = None,
    intent: Intent = None,
) -> TaskContext:
    """Procedures, facts and past cases for a task, beside the know-how that the gate lets by."""
    with recording(actor) as record:
        # The salt is thrown away: Metis keeps no task label, so none can be recovered.
        label = salted_digest(new_salt(), task)
        answer = _ask_the_gate(
            record, actor, context, role, intent, events.RETRIEVAL_TASK_CONTEXT, task=label
        )
        stores = {store.value: scope.recall(actor, store, answer.situation) for store in Store}
    answer.decision["required_human_actions"] += wording.checks_required(answer.served)
    return TaskContext(
        **answer.decision,
        **stores,
        task=task,
        tacit=[_guidance(one) for one in answer.served],
        governance_notes=[wording.STANDING, *answer.notes],
    )


def _ask_the_gate(
    record: Recording,
    actor: Actor,
    context: dict[str, Any],
    role: str | None,
    intent: str | None,
    action: Action,
    **facts: str,
) -> _Answer:
    actor.require(Role.AGENT)
    resolved = situations.resolve(actor.workspace.pk, context)
    question = Question(resolved.situation, role, record.now)
    asked = consult(actor.workspace.pk, actor.participant.pk, resolved.context, question)
    about = asked.found.about
    _raise_the_alarm(record, [one for one in about if not one.candidate.intact])
    escalation = queue.hand_over(record, actor, asked, intent or "")
    served = sorted(filter(asked.serves, about), key=_precedence)
    refused = [one for one in about if not asked.serves(one)]

    named = sorted(refused, key=lambda one: (not asked.is_pending(one), not one.fragment.in_use))
    del named[WITHHELD_MOST:]
    counts = asked.fragments_by_state
    elsewhere = sum(counts[state] for state in states.IN_USE) - sum(
        j.fragment.in_use for j in about
    )
    named += islice(asked.found.others, max(candidates.WITHHELD_FILL - len(named), 0))

    task_id = escalation.ref if escalation else None
    entry = record.event(
        action,
        context=asked.context,
        risk_class_asked=asked.risk.asked,
        risk_class_used=asked.risk.used,
        floors=list(asked.risk.floors) or None,
        filled_in=sorted(resolved.filled_in) or None,
        unrecognised=resolved.unrecognised_fields or None,
        role=role,
        served=[{"id": j.fragment.ref, "revision": j.fragment.revision_number} for j in served],
        withheld=_by_reason(named),
        escalation=task_id,
        waits_for=[one.ref for one in asked.waiting[:WITHHELD_MOST]] or None,
        decisions=sorted({str(ruling.decision) for ruling in asked.rulings}) or None,
        **facts,
    )
    prepared.insert(
        [
            Serving(
                fragment_id=one.fragment.pk,
                revision_id=one.fragment.revision_id,
                seq=entry.seq,
                requester_id=actor.participant.pk,
                at=record.now,
            )
            for one in served
        ]
    )
    decision = {
        "withheld": [_withheld(one, asked) for one in named],
        "withheld_omitted": max(len(refused) + elsewhere - len(named), 0),
        "not_yet_authorised": sum(counts[state] for state in states.UNAUTHORISED),
        "required_human_actions": wording.required_actions(asked, escalation),
        "escalation_task_id": task_id,
        "risk_class_asked": asked.risk.asked,
        "risk_class_used": asked.risk.used,
        "missing_context": _missing_context(refused),
        "filled_in": resolved.filled_in,
        "unrecognised": resolved.unrecognised,
        "workspace": actor.workspace.pk,
        "recorded_at_seq": entry.seq,
    }
    return _Answer(
        served,
        decision,
        wording.notes(served, decision, asked)
        + wording.mixed(served, resolved.situation)
        + resolved.notes,
        resolved.situation,
    )


def _raise_the_alarm(record: Recording, altered: list[Judged]) -> None:
    """Once a day for each fragment that is still in use, however often agents ask."""
    for fragment in (one.fragment for one in altered if one.fragment.in_use):
        entries = Entry.objects.filter(Entry.about(fragment.ref), workspace=record.workspace_id)
        if not entries.filter(
            action=events.RECORD_INTEGRITY_FAILED.name, at__gt=record.now - timedelta(days=1)
        ).exists():
            record.event(events.RECORD_INTEGRITY_FAILED, fragment.ref, sender=METIS)


def _precedence(one: Judged) -> tuple[bool, int, int]:
    """Controlled first, then the more specific, then the more confident."""
    candidate = one.candidate
    return (
        candidate.layer is not Layer.CONTROLLED,
        -len(candidate.conditions.tests),
        -one.fragment.confidence,
    )


def _missing_context(refused: list[Judged]) -> list[str]:
    on_its_terms = (Reason.CONDITIONS, Reason.EXCLUSION)
    verdicts = (one.verdict for one in refused if one.verdict.failures[0].reason in on_its_terms)
    return sorted({name for v in verdicts for failure in v.failures for name in failure.missing})


def _by_reason(named: list[Judged]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for one in named:
        grouped[one.verdict.failures[0].reason.value].append(one.fragment.ref)
    return dict(grouped)


def _guidance(one: Judged) -> Guidance:
    fragment = one.fragment
    return Guidance(
        fragment_id=fragment.ref,
        memory_id=fragment.memory_id,
        authority_layer=states.layer(one.candidate.state),
        guidance=fragment.account,
        use_constraints=[constraint.text for constraint in fragment.constraints],
        human_checks=wording.human_checks(one),
        confidence=fragment.confidence / 100,
        contested=fragment.contested,
    )


def _withheld(one: Judged, asked: Consultation) -> Withheld:
    failure, ruling = one.verdict.failures[0], asked.ruling_on(one)
    return Withheld(
        fragment_id=one.fragment.ref,
        reason=failure.reason,
        explanation=failure.reason.explanation,
        detail=f"{failure.detail} {wording.ruled_out(ruling)}" if ruling else failure.detail,
        a_person_decides=asked.is_pending(one),
    )
