"""The gate's answer to one situation, put on the chain before it is given."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from django.db.models import Model

from audit.chain import group_commit, read_sets
from audit.chain.group_commit import Draft
from audit.chain.read_sets import ReadSet
from audit.chain.recording import METIS, Recording, hold_chain
from audit.db import prepared, sending
from audit.events import Action
from audit.models import Entry
from audit.people.actors import Actor
from audit.people.roles import Role
from fragments import states
from fragments.conditions.matching import Conditions, Situation
from fragments.lookup import free_text, situations
from fragments.models import FreeText
from fragments.states import Layer
from retrieval import events
from retrieval.answer import bounds, candidates, wording
from retrieval.answer.candidates import Judged
from retrieval.answer.consultation import Consultation, consult
from retrieval.answer.results import GateDecision, Guidance, Withheld
from retrieval.escalation import queue
from retrieval.gate import Question, Reason
from retrieval.models import Escalation, Serving

# The gate's answer to one situation, and what its entry will say. This only reads.

WITHHELD_MOST = 50


@dataclass(frozen=True)
class Judgement:
    """All that is decided about a situation before anything is written."""

    actor: Actor
    resolved: situations.Resolved
    asked: Consultation
    intent: str
    handover: queue.EscalationPlan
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


@sending.guessing()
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
    unsettled = [(one.candidate.conditions, _missing_context(one)) for one in refused]
    unsettled += [(Conditions.of(stop.scope), doubts) for stop, doubts in asked.stops.items()]
    missing = sorted({name for _, names in unsettled for name in names})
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
        "ask": situations.to_ask(resolved.names.vocabulary, (one for one in unsettled if one[1])),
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


def _missing_context(refused: Judged) -> list[str]:
    """Nothing, if a value that was given already keeps the fragment from being served."""
    failures = refused.assessment.failures
    on_its_terms = [one for one in failures if one.reason in (Reason.CONDITIONS, Reason.EXCLUSION)]
    if failures[0] not in on_its_terms or not all(one.missing for one in on_its_terms):
        return []
    return [name for failure in on_its_terms for name in failure.missing]


def _by_reason(named: list[Judged]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for one in named:
        grouped[one.assessment.failures[0].reason.value].append(one.fragment.ref)
    return dict(grouped)


# Puts an answer on the chain before it is given.
#
# An answer is worked out without the workspace's lock. Under the lock it is confirmed, or else
# worked out again, so it is always what the workspace held at the place of its entry.

Reply = TypeVar("Reply", bound=GateDecision)


def answer(
    actor: Actor,
    action: Action,
    judge_at: Callable[[datetime], Judgement],
    reply_with: Callable[[Answer], Reply],
) -> Reply:
    """Both functions only read, and may be called again. `reply_with` may add to the facts."""
    reply: Reply

    def draft_of(judgement: Judgement) -> Draft | None:
        nonlocal reply
        if judgement.writes or actor.participant.is_human:  # whose entry needs a new pseudonym
            return None
        reply = reply_with(given := answer_of(judgement, judgement.handover.shared))
        return Draft(given.facts, partial(_rows_beside, actor, given))

    def first_draft(read_set: ReadSet) -> tuple[Judgement, Draft | None]:
        judgement = judge_at(read_set.now)
        read_set.good_until = judgement.good_until
        return judgement, draft_of(judgement)

    def judge_again(now: datetime) -> Judgement:
        """At the first time if that will do, so that the queries just repeated serve again."""
        judgement = judge_at(read_set.now)
        read_set.good_until = judgement.good_until
        return judgement if read_set.is_timely(now) else judge_at(now)

    read_set, (judgement, draft) = read_sets.unlocked(actor.workspace.pk, actor.uri, first_draft)
    if draft:
        entry = group_commit.append(read_set, action, draft, lambda now: draft_of(judge_again(now)))
        if entry:
            reply.recorded_at_seq = entry.seq  # noqa: F821 - `draft_of` has set it
            return reply  # noqa: F821

    read_set.reads.repeated = {}  # if the group commit declined the draft, its rows are old by now
    with hold_chain(actor.workspace.pk, actor, repeating=[read_set.reads]) as record:
        record.began = read_set.began
        if not all(read_sets.confirm(record, [read_set], own=read_set)):
            with sending.reusing_reads(read_set.reads):
                judgement = judge_again(record.now)
        _raise_the_alarm(record, judgement.altered)
        escalation = queue.escalate(
            record, actor, judgement.asked, judgement.intent, judgement.handover
        )
        reply = reply_with(given := answer_of(judgement, escalation))
        entry = record.event(action, **given.facts)
        prepared.insert(_rows_beside(actor, given, entry))
    reply.recorded_at_seq = entry.seq
    return reply


def _rows_beside(actor: Actor, given: Answer, entry: Entry) -> list[Model]:
    """What was served, and the situation's free text."""
    alike = {"seq": entry.seq, "requester_id": actor.participant.pk, "at": entry.at}
    served = (one.fragment for one in given.served)
    rows: list[Model] = [
        Serving(fragment_id=f.pk, revision_id=f.revision_id, **alike) for f in served
    ]
    if given.free_text:
        given.free_text.seq = entry.seq
        rows.append(given.free_text)
    return rows


def _raise_the_alarm(record: Recording, altered: list[Judged]) -> None:
    """Once a day for each fragment, however often agents ask."""
    for fragment in (one.fragment for one in altered):
        entries = Entry.objects.filter(Entry.about(fragment.ref), workspace=record.workspace_id)
        if not entries.filter(
            action=events.RECORD_INTEGRITY_FAILED.name, at__gt=record.now - timedelta(days=1)
        ).exists():
            record.event(events.RECORD_INTEGRITY_FAILED, fragment.ref, sender=METIS)
