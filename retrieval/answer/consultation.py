"""All that the gate, risk floors, stops and rulings say of one situation, and so its verdict.

Work is held up by risk, by a check that reviewers asked for, and by a stop. This module only reads.
Retrievals, "Try the gate", scenarios and an escalation's next step all ask here, so they agree.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import Any

from django.db.models import QuerySet

from audit.db import prepared
from audit.people.models import NearMisses
from retrieval import gate
from retrieval.answer import candidates
from retrieval.answer.candidates import Judged, Shortlist
from retrieval.escalation import keys, near_misses, ruling_lookup, safeguards, situations
from retrieval.escalation.near_misses import Differences
from retrieval.escalation.ruling_lookup import Answers, Involved
from retrieval.escalation.safeguards import Hold, Risk, Safeguards, assess_risk, rank
from retrieval.gate import Question
from retrieval.models import Applicability, Escalation, Ruling, Stop, WorkAction

NOBODY = 0  # a requester for whom nothing has been decided


class Verdict(StrEnum):
    GO = "go"
    CHECK = "check"  # served guidance has human checks
    WAIT = "wait"  # a person must decide
    STOP = "stop"

    @property
    def holds_work(self) -> bool:
        return self in (Verdict.WAIT, Verdict.STOP)


@dataclass(frozen=True)
class Consultation:
    context: dict[str, Any]  # with the risk class that was used
    question: Question
    risk: Risk
    guards: Safeguards
    # Each stop that covers the situation, with the fields that could still show it to be outside.
    stops: dict[Stop, list[str]]
    # The rest stays empty under a stop or a closed gate, since nothing else is looked at then.
    found: Shortlist = field(default_factory=lambda: Shortlist([], iter(())))
    involved: list[Involved] = field(default_factory=list)
    answers: Answers = field(default_factory=Answers)
    refused_above: list[Ruling] = field(default_factory=list)  # this work, at a higher class
    waiting: list[Escalation] = field(default_factory=list)  # the same, and not yet decided
    escalates: bool = False
    pending: list[Involved] = field(default_factory=list)  # what the escalation would ask about
    # These two are only for a guarded call; see `with_checks_for_a_lead`.
    waits_on_checks: bool = False
    checks_ruling: Ruling | None = None

    @property
    def verdict(self) -> Verdict:
        if self.stops:
            return Verdict.STOP
        if self.guards.closed or self.waits_on_its_escalation or self.waiting or self.refusals:
            return Verdict.WAIT
        return Verdict.CHECK if any(one.human_checks for one in self.served) else Verdict.GO

    @property
    def served(self) -> list[Judged]:
        return [one for one in self.found.about if self.serves(one)]

    @property
    def waits_on_its_escalation(self) -> bool:
        holds = self.guards.near_misses == NearMisses.HOLD or self.question.situation.is_high_risk
        return self.escalates and (holds or self.waits_on_checks)

    def ruling_on(self, one: Judged) -> Ruling | None:
        revision_id = one.fragment.revision_id
        above = (ruling for ruling in self.refused_above if ruling.revision_id == revision_id)
        return next(above, None) or self.answers.rulings.get(revision_id)

    def serves(self, one: Judged) -> bool:
        ruling = self.ruling_on(one)
        return one.assessment.serves or bool(ruling and ruling.outcome == Applicability.APPLIES)

    def is_pending(self, one: Judged) -> bool:
        return any(one is other.judged for other in self.pending)

    @property
    def rulings(self) -> list[Ruling]:
        """Every one that bears on the answer."""
        on_the_work = filter(None, (self.answers.proceed, self.checks_ruling))
        return [*on_the_work, *self.refused_above, *self.answers.rulings.values()]

    @property
    def refusals(self) -> list[Ruling]:
        """A lead's plain "no" at high risk holds the work up, at that class and every lower one."""
        is_risky = self.question.situation.is_high_risk and not self.answers.proceed
        ruled = [*self.refused_above, *(self.answers.rulings.values() if is_risky else ())]
        if self.checks_ruling and self.checks_ruling.outcome != WorkAction.PROCEED:
            ruled.append(self.checks_ruling)
        return [r for r in ruled if r.outcome != Applicability.APPLIES and not r.decision.action]

    def next_change(self, judged: list[Judged]) -> datetime | None:
        """When time alone could first change the risk, a stop, a ruling or one of these."""
        dated = [floor.conditions for floor in self.guards.floors]
        dated += [one.candidate.conditions for one in judged]
        moments = [moment for one in dated for moment in (one.valid_from, one.valid_until)]
        moments += [one.candidate.review_due_at for one in judged]
        moments += [ruling.holds_until for ruling in self.rulings]
        moments += [stop.ends_at for stop in self.stops]
        return min((one for one in moments if one and one >= self.question.now), default=None)


def consult(
    workspace_id: str, requester_id: int, context: dict[str, Any], asked: Question
) -> Consultation:
    """`context` is the resolved one that `asked` was made from."""
    return weigh(
        context,
        asked,
        safeguards.in_force(workspace_id, asked.now),
        partial(candidates.shortlist, workspace_id),
        partial(ruling_lookup.answers, workspace_id, requester_id),
    )


def weigh(
    context: dict[str, Any],
    asked: Question,
    guards: Safeguards,
    find_fragments: Callable[[Question], Shortlist],
    find_rulings: Callable[[Question, list[Involved]], Answers],
) -> Consultation:
    """A preview gives its own safeguards and fragments, to try a change before it is made."""
    risk = assess_risk(
        context["risk_class"], guards.floors, gate.with_either_role(asked), asked.now
    )
    question = asked
    if risk.was_raised:
        context = {**context, "risk_class": risk.used}
        question = replace(asked, situation=asked.situation.at_risk(risk.used))
    situation = question.situation
    stops = stops_over(guards, question)
    if stops or guards.closed:
        return Consultation(context, question, risk, guards, stops)

    def above(holds: list[Hold]) -> list[int]:
        higher = (one for one in holds if rank(one.risk_class) > rank(risk.used))
        return [one.pk for one in higher if situations.binds(one.scope, situation)]

    found = find_fragments(question)
    about = [_never_widened(one, asked) for one in found.about] if risk.was_raised else found.about
    refused = ruling_lookup.refusals_above(above(guards.refusals), question, about)
    ruled_out = {ruling.revision_id for ruling in refused}
    about = [_ruled_out(one) if one.fragment.revision_id in ruled_out else one for one in about]
    involved = [
        Involved(one, near_misses.differences(one.candidate.conditions, question))
        for one in about
        if one.assessment.a_person_decides
    ]
    answers = find_rulings(question, involved) if involved or situation.is_high_risk else Answers()
    # Where a decision said go or stop, only that speaks for the work: lifting a stop is not a go.
    settling = [ruling for ruling in answers.rulings.values() if not ruling.decision.action]
    pending = [
        one
        for one in involved
        if one.revision_id not in answers.rulings
        and goes_to_a_person(one.judged.assessment, one.differences, guards)
    ]
    if pending and settling and situation.is_high_risk and guards.near_misses == NearMisses.ASK:
        # A lead has answered for this work, so know-how that came since does not hold it up again.
        shown = ruling_lookup.revisions_in({ruling.decision.escalation_id for ruling in settling})
        pending = [one for one in pending if one.revision_id in shown]
    escalates = not answers.proceed and bool(pending or (situation.is_high_risk and not settling))
    return Consultation(
        context,
        question,
        risk,
        guards,
        stops,
        found=replace(found, about=about),
        involved=involved,
        answers=answers,
        refused_above=refused,
        waiting=_escalations(above(guards.waiting)),
        escalates=escalates,
        pending=pending if escalates else [],
    )


def with_checks_for_a_lead(
    asked: Consultation, workspace_id: str, requester_id: int, *, escalate: bool
) -> Consultation:
    """Adds what a lead has said of the human checks. If nothing, `escalate` has a lead asked."""
    if asked.verdict is not Verdict.CHECK:
        return asked
    checked = [one for one in asked.served if one.human_checks]
    key = keys.of_guidance(asked.question, checked)
    ruling = ruling_lookup.on_checks(workspace_id, requester_id, asked.question, key)
    if ruling or not escalate:
        return replace(asked, checks_ruling=ruling)
    pending = [Involved(one, ()) for one in checked]
    return replace(asked, waits_on_checks=True, escalates=True, pending=pending)


def stops_over(guards: Safeguards, question: Question) -> dict[Stop, list[str]]:
    situation = gate.with_either_role(question)
    doubts = {pk: reach.doubts(situation) for pk, reach in guards.stops.items()}
    covering = {pk: fields for pk, fields in doubts.items() if fields is not None}
    return {stop: covering[stop.pk] for stop in _stops(list(covering))}


def goes_to_a_person(assessment: gate.Assessment, found: Differences, guards: Safeguards) -> bool:
    """Whether the policy has a lead asked about a fragment that only a person could release."""
    if near_misses.is_another_matter(found, guards.near_miss_ignores):
        return False
    if guards.near_misses == NearMisses.HOLD or not assessment.is_near_miss:
        return True
    return near_misses.is_worth_asking(found)


def _never_widened(one: Judged, asked: Question) -> Judged:
    """One reviewer can add a floor, so it must not serve what the asked class would withhold."""
    if not one.assessment.serves:
        return one
    as_asked = gate.judge(one.candidate, asked)
    return replace(one, assessment=replace(as_asked, a_person_decides=False))


def _ruled_out(one: Judged) -> Judged:
    failures = one.assessment.failures or (gate.Failure(gate.Reason.RULED_OUT),)
    assessment = replace(one.assessment, failures=failures, a_person_decides=False)
    return replace(one, assessment=assessment)


@prepared.select
def _escalations(pks: list[int]) -> QuerySet[Escalation]:
    return Escalation.objects.filter(pk__in=pks).order_by("pk")


@prepared.select
def _stops(pks: list[int]) -> QuerySet[Stop]:
    return Stop.objects.filter(pk__in=pks).select_related("placed_by").order_by("pk")
