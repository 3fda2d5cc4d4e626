"""The gate's answer to one situation, with its escalation and its entry, under the chain's lock."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

from audit.chain.actions import Action
from audit.chain.recording import METIS, Recording
from audit.db import prepared
from audit.models import Entry
from audit.people.actors import Actor
from audit.people.roles import Role
from fragments import states
from fragments.conditions.matching import Situation
from fragments.lookup import situations
from fragments.states import Layer
from retrieval import events
from retrieval.answer import bounds, candidates, wording
from retrieval.answer.candidates import Judged
from retrieval.answer.consultation import consult
from retrieval.answer.results import Withheld
from retrieval.gate import Question, Reason
from retrieval.handover import queue
from retrieval.models import Serving

WITHHELD_MOST = 50


@dataclass
class Answer:
    served: list[Judged]
    decision: dict[str, Any]  # the fields of a `GateDecision`
    notes: list[str]
    situation: Situation
    facts: dict[str, Any]  # for the chain


def ask_the_gate(
    record: Recording, actor: Actor, context: dict[str, Any], role: str | None, intent: str | None
) -> Answer:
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
    facts = {
        "context": asked.context,
        "risk_class_asked": asked.risk.asked,
        "risk_class_used": asked.risk.used,
        "floors": list(asked.risk.floors) or None,
        "filled_in": sorted(resolved.filled_in) or None,
        "unrecognised": resolved.unrecognised_fields or None,
        "role": role,
        "served": [{"id": j.fragment.ref, "revision": j.fragment.revision_number} for j in served],
        "withheld": _by_reason(named),
        "escalation": task_id,
        "waits_for": [one.ref for one in asked.waiting[:WITHHELD_MOST]] or None,
        "decisions": sorted({str(ruling.decision) for ruling in asked.rulings}) or None,
    }
    decision = {
        "withheld": [Withheld.of(one, asked) for one in named],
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
        "recorded_at_seq": bounds.LONGEST_SEQ,  # until the entry is written
    }
    return Answer(
        served,
        decision,
        wording.notes(served, decision, asked)
        + wording.mixed(served, resolved.situation)
        + resolved.notes,
        resolved.situation,
        facts,
    )


def record_answer(record: Recording, actor: Actor, action: Action, answer: Answer) -> int:
    entry = record.event(action, **answer.facts)
    alike = {"seq": entry.seq, "requester_id": actor.participant.pk, "at": record.now}
    served = (one.fragment for one in answer.served)
    prepared.insert([Serving(fragment_id=f.pk, revision_id=f.revision_id, **alike) for f in served])
    return entry.seq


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
