"""The gate's answer to one situation, and what its entry will say. This only reads."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from audit.people.actors import Actor
from audit.people.roles import Role
from fragments import states
from fragments.conditions.matching import Situation
from fragments.lookup import free_text, situations
from fragments.models import FreeText
from fragments.states import Layer
from retrieval.answer import bounds, candidates, wording
from retrieval.answer.candidates import Judged
from retrieval.answer.consultation import Consultation, consult
from retrieval.answer.results import Guidance, Withheld
from retrieval.gate import Question, Reason
from retrieval.handover import queue
from retrieval.models import Escalation

WITHHELD_MOST = 50


@dataclass(frozen=True)
class Judgement:
    """All that is decided about a situation before anything is written."""

    actor: Actor
    resolved: situations.Resolved
    asked: Consultation
    intent: str
    handover: queue.Handover
    others: list[Judged]  # not about the situation, and named only where nothing else is

    @property
    def altered(self) -> list[Judged]:
        return [j for j in self.asked.found.about if j.fragment.in_use and not j.candidate.intact]

    @property
    def writes(self) -> bool:
        """Whether the answer needs more than its own entry."""
        return self.handover.writes or bool(self.altered)

    @property
    def good_until(self) -> datetime | None:
        return self.asked.next_change([*self.asked.found.about, *self.others])


@dataclass
class Answer:
    served: list[Judged]
    decision: dict[str, Any]  # the fields of a `GateDecision`
    notes: list[str]
    situation: Situation
    facts: dict[str, Any]  # for the chain
    free_text: FreeText | None  # what was taken out of those
    gate_is_closed: bool


def judge(
    actor: Actor, context: dict[str, Any], role: str | None, intent: str | None, now: datetime
) -> Judgement:
    actor.require(Role.AGENT)
    resolved = situations.resolve(actor.workspace.pk, context)
    question = Question(resolved.situation, role, now)
    asked = consult(actor.workspace.pk, actor.participant.pk, resolved.context, question)
    handover = queue.plan(actor, asked, intent or "")
    others = [] if asked.found.about else list(islice(asked.found.others, candidates.WITHHELD_FILL))
    return Judgement(actor, resolved, asked, intent or "", handover, others)


def answer_of(judgement: Judgement, escalation: Escalation | None) -> Answer:
    resolved, asked = judgement.resolved, judgement.asked
    about = asked.found.about
    served = sorted(filter(asked.serves, about), key=_precedence)
    refused = [one for one in about if not asked.serves(one)]
    if asked.verdict.holds_work and not bounds.fits_beside_a_wait(map(Guidance.of, served)):
        served = []  # guidance is never cut, and the agent asks again once it may go on

    named = sorted(refused, key=lambda one: (not asked.is_pending(one), not one.fragment.in_use))
    del named[WITHHELD_MOST:]
    named += judgement.others
    counts = asked.guards.fragments_by_state
    in_use = sum(counts[state] for state in states.IN_USE)
    withheld = in_use - len(served) + sum(not one.fragment.in_use for one in refused)
    missing = sorted(_missing_context(refused).union(*asked.stops.values()))
    stop_ids = [stop.ref for stop in asked.stops][-WITHHELD_MOST:]

    task_id = escalation.ref if escalation else None
    facts = {
        "verdict": asked.verdict.value,
        "stops": stop_ids or None,
        "context": asked.context,
        "risk_class_asked": asked.risk.asked,
        "risk_class_used": asked.risk.used,
        "floors": list(asked.risk.floors) or None,
        "filled_in": sorted(resolved.filled_in) or None,
        "unrecognised": resolved.unrecognised_fields or None,
        "role": asked.question.role,
        "served": [{"id": j.fragment.ref, "revision": j.fragment.revision_number} for j in served],
        "withheld": _by_reason(named),
        "escalation": task_id,
        "waits_for": [one.ref for one in asked.waiting[:WITHHELD_MOST]] or None,
        "decisions": sorted({str(ruling.decision) for ruling in asked.rulings}) or None,
    }
    decision = {
        "verdict": asked.verdict,
        "withheld": [Withheld.of(one, asked) for one in named],
        "withheld_omitted": max(withheld - len(named), 0),
        "not_yet_authorised": sum(counts[state] for state in states.UNAUTHORISED),
        "required_human_actions": wording.required_actions(asked, escalation),
        "escalation_task_id": task_id,
        "stop_ids": stop_ids,
        "risk_class_asked": asked.risk.asked,
        "risk_class_used": asked.risk.used,
        "missing_context": missing,
        "filled_in": resolved.filled_in,
        "unrecognised": resolved.unrecognised,
        "workspace": judgement.actor.workspace.pk,
        "recorded_at_seq": bounds.LONGEST_SEQ,  # until the entry is written
    }
    return Answer(
        served,
        decision,
        wording.notes(asked, served, escalation, missing)
        + wording.mixed(served, resolved.situation)
        + resolved.notes,
        resolved.situation,
        facts,
        free_text.take_out(resolved.names, facts),
        bool(asked.guards.closed),
    )


def _precedence(one: Judged) -> tuple[bool, int, int]:
    """Controlled first, then the more specific, then the more confident."""
    candidate = one.candidate
    return (
        candidate.layer is not Layer.CONTROLLED,
        -len(candidate.conditions.tests),
        -one.fragment.confidence,
    )


def _missing_context(refused: list[Judged]) -> set[str]:
    on_its_terms = (Reason.CONDITIONS, Reason.EXCLUSION)
    failing = (one.assessment.failures for one in refused)
    failures = (
        one for all_of_one in failing if all_of_one[0].reason in on_its_terms for one in all_of_one
    )
    return {name for failure in failures for name in failure.missing}


def _by_reason(named: list[Judged]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for one in named:
        grouped[one.assessment.failures[0].reason.value].append(one.fragment.ref)
    return dict(grouped)
