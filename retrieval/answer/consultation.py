"""All that the gate, the risk floors and people's rulings say of one situation.

It only reads. Retrievals, "Try the gate" and an escalation's next step all ask here, so they agree.
"""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from audit.db import prepared
from audit.models import Policy
from fragments.conditions.matching import Situation
from retrieval import gate
from retrieval.answer import candidates
from retrieval.answer.candidates import Judged
from retrieval.gate import Question
from retrieval.handover import equipment, lookup, near_misses, safeguards
from retrieval.handover.lookup import Answers, Involved
from retrieval.handover.risk import Floor, Risk, assess, rank
from retrieval.models import Applicability, Escalation, Ruling

NOBODY = 0  # a requester for whom nothing has been decided


@dataclass(frozen=True)
class Consultation:
    context: dict[str, Any]  # with the risk class that was used
    question: Question
    risk: Risk
    found: candidates.Shortlist
    answers: Answers
    stops: list[Ruling]
    waiting: list[Escalation]  # at a higher class, for the same equipment and trigger
    needs_a_person: bool
    pending: list[Involved]  # the fragments that the person would be asked about
    fragments_by_state: Counter[str]
    floors: list[Floor]  # all that the workspace has

    def ruling_on(self, one: Judged) -> Ruling | None:
        return self.answers.rulings.get(one.fragment.revision_id)

    def serves(self, one: Judged) -> bool:
        ruling = self.ruling_on(one)
        return one.verdict.serves or bool(ruling and ruling.outcome == Applicability.APPLIES)

    def is_pending(self, one: Judged) -> bool:
        return any(one is other.judged for other in self.pending)

    @property
    def rulings(self) -> list[Ruling]:
        """Every one that bears on the answer."""
        going_on = [self.answers.proceed] if self.answers.proceed else []
        return [*self.stops, *going_on, *self.answers.rulings.values()]

    @property
    def refusals(self) -> list[Ruling]:
        """At high risk, a person's "no" keeps the agent from going on for as long as it holds."""
        if self.answers.proceed or not self.question.situation.is_high_risk:
            return []
        return [r for r in self.answers.rulings.values() if r.outcome != Applicability.APPLIES]

    def next_change(self, judged: list[Judged]) -> datetime | None:
        """When time alone could first change the risk, a ruling or one of these verdicts."""
        dated = [floor.conditions for floor in self.floors]
        dated += [one.candidate.conditions for one in judged]
        moments = [moment for one in dated for moment in (one.valid_from, one.valid_until)]
        moments += [one.candidate.review_due_at for one in judged]
        moments += [ruling.holds_until for ruling in self.rulings]
        return min((one for one in moments if one and one >= self.question.now), default=None)


def consult(
    workspace_id: str, requester_id: int, context: dict[str, Any], asked: Question
) -> Consultation:
    """`context` is the resolved one that `asked` was made from."""
    guards = safeguards.in_force(workspace_id, asked.now)
    risk = assess(context["risk_class"], guards.floors, gate.with_either_role(asked), asked.now)
    question = asked
    if risk.was_raised:
        context = {**context, "risk_class": risk.used}
        question = replace(asked, situation=Situation.of(context, asked.situation.vocabulary))
    situation = question.situation

    found = candidates.shortlist(workspace_id, question)
    if risk.was_raised:
        found = replace(found, about=[_never_widened(one, asked) for one in found.about])
    involved = [
        Involved(one, near_misses.differences(one.candidate.conditions, question))
        for one in found.about
        if one.verdict.a_person_decides
    ]
    answers = Answers()
    if involved or situation.is_high_risk:
        answers = lookup.answers(workspace_id, requester_id, question, involved)
    pending = [one for one in involved if one.revision_id not in answers.rulings]
    if pending:
        ((ignored,),) = _ignored_fields(workspace_id)
        pending = [p for p in pending if not near_misses.is_another_matter(p.differences, ignored)]

    stops = [stop for stop in guards.stops if equipment.binds(stop.scope, situation)]
    waiting = [
        one.pk
        for one in guards.waiting
        if rank(one.risk_class) > rank(risk.used) and equipment.binds(one.scope, situation)
    ]
    # Where a decision said go or stop, only that speaks for the work: lifting a stop is not a go.
    is_answered = any(not ruling.decision.action for ruling in answers.rulings.values())
    needs_a_person = (
        (bool(pending) or (situation.is_high_risk and not is_answered))
        and answers.proceed is None
        and not any(_settles(stop, question, risk) for stop in stops)
    )
    return Consultation(
        context=context,
        question=question,
        risk=risk,
        found=found,
        answers=answers,
        stops=lookup.with_decisions(stop.pk for stop in stops),
        waiting=_escalations(waiting),
        needs_a_person=needs_a_person,
        pending=pending if needs_a_person else [],
        fragments_by_state=guards.fragments_by_state,
        floors=guards.floors,
    )


def _settles(stop: safeguards.Hold, question: Question, risk: Risk) -> bool:
    """Stopped work is not escalated again, unless its risk is high and above what the lead saw."""
    return not question.situation.is_high_risk or rank(risk.used) <= rank(stop.risk_class)


def _never_widened(one: Judged, asked: Question) -> Judged:
    """One reviewer can add a floor, so it must not serve what the asked class would withhold."""
    if not one.verdict.serves:
        return one
    return replace(one, verdict=replace(gate.judge(one.candidate, asked), a_person_decides=False))


@prepared.select
def _escalations(pks: list[int]) -> QuerySet[Escalation]:
    return Escalation.objects.filter(pk__in=pks).order_by("pk")


@prepared.select
def _ignored_fields(workspace_id: str) -> QuerySet:
    return Policy.objects.filter(workspace_id=workspace_id).values_list("near_miss_ignores")
