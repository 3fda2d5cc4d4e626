"""Finds the rulings in force that speak to one retrieval, and ends rulings early."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet

from audit.chain import integrity
from audit.chain.models import key_of
from audit.chain.recording import Recording
from audit.db import prepared
from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Conditions, Match, Situation
from retrieval import events
from retrieval.answer.candidates import Judged
from retrieval.escalation import keys, near_misses, situations
from retrieval.escalation.near_misses import Differences
from retrieval.escalation.situations import TRIGGER
from retrieval.gate import Question
from retrieval.models import Applicability, EscalatedFragment, Request, Ruling, WorkAction

_WITH_DECISION = ("decision__escalation", "decision__decided_by")


@dataclass(frozen=True)
class Involved:
    """A fragment that only a person could release."""

    judged: Judged
    differences: Differences

    @property
    def revision_id(self) -> int:
        return self.judged.fragment.revision_id


@dataclass(frozen=True)
class Answers:
    # By revision. None stands for the refusal of a high-risk situation that had no fragment.
    rulings: dict[int | None, Ruling] = field(default_factory=dict)
    proceed: Ruling | None = None


def answers(
    workspace_id: str, requester_id: int, question: Question, involved: list[Involved]
) -> Answers:
    """The newest ruling on each fragment, except that no other ruling cancels an `applies`."""
    by_revision = {one.revision_id: one for one in involved}
    wanted = [keys.of_first_release(question, [one.judged for one in involved])]
    wanted += [keys.proceed(question), keys.likeness(question)]
    wanted += [key for one in involved for key in _keys_for(one, question)]

    def holds(ruling: Ruling) -> bool:
        if ruling.outcome == WorkAction.PROCEED:
            return _lets_go_on(ruling, requester_id, question)
        if ruling.revision_id is None:
            return True
        one = by_revision[ruling.revision_id]
        if ruling.outcome == Applicability.APPLIES:
            return vars(ruling)["was_shown"] and one.judged.assessment.may_be_released
        # A refusal beside a `proceed` would give other agents "go on" as the reason to wait.
        if question.situation.is_high_risk and ruling.decision.action:
            return False
        return covers(ruling, one.differences)

    found = _under(workspace_id, wanted, question.now, requester_id, keys.situation(question))
    held = [ruling for ruling in as_decided(found) if holds(ruling)]
    held.sort(key=lambda ruling: (ruling.outcome == Applicability.APPLIES, ruling.pk))
    going_on = [ruling for ruling in held if ruling.outcome == WorkAction.PROCEED]
    return Answers(
        {ruling.revision_id: ruling for ruling in held if ruling not in going_on},
        going_on[-1] if going_on else None,
    )


def on_checks(workspace_id: str, requester_id: int, question: Question, key: str) -> Ruling | None:
    """A lead's word on some human checks. A no binds every agent, and outranks a go."""
    found = _under(workspace_id, [key], question.now, requester_id, keys.situation(question))
    held = sorted(as_decided(found), key=lambda ruling: ruling.pk, reverse=True)
    refusals = (ruling for ruling in held if ruling.outcome != WorkAction.PROCEED)
    goes = (ruling for ruling in held if _lets_go_on(ruling, requester_id, question))
    return next(refusals, None) or next(goes, None)


def refusals_above(pks: list[int], question: Question, about: list[Judged]) -> list[Ruling]:
    """Of some refusals at a higher class, those that speak to this work as it stands."""
    conditions = {one.fragment.revision_id: one.candidate.conditions for one in about}

    def holds(ruling: Ruling) -> bool:
        work = {n: v for n, v in ruling.scope["situation"].items() if n in (*IDENTITY, TRIGGER)}
        if question.situation.match_exclusion(Conditions.of(work).tests) is Match.NO:
            return False
        if ruling.revision_id not in conditions:
            return ruling.revision_id is None
        # The lead refused the fragment for what differed then, which may since have been put right.
        higher = question.situation.at_risk(ruling.decision.escalation.risk_class)
        found = near_misses.differences(
            conditions[ruling.revision_id], replace(question, situation=higher)
        )
        # The stored work may have lost a field to an erasure, and this call may leave one out.
        works = (Situation.of(ruling.scope["situation"]), higher)
        return ruling.share_key in [keys.refusal(ruling.revision_id, found, one) for one in works]

    return [ruling for ruling in _with_decisions(pks) if holds(ruling)]


def near_miss_keys(revision_id: int, found: Differences) -> list[str]:
    return [keys.near_miss(revision_id, found, any_value=flag) for flag in (False, True)]


def covers(ruling: Ruling, found: Differences) -> bool:
    """Whether a refusal, found under one of this fragment's keys, covers what differs now."""
    if not ruling.scope.get("any_value"):
        return True
    return near_misses.is_no_less_clear(found, near_misses.from_json(ruling.scope["differences"]))


def as_decided(rulings: list[Ruling]) -> list[Ruling]:
    """The rulings that are still as the chain recorded them, with their decisions."""
    altered = integrity.altered(row for ruling in rulings for row in (ruling, ruling.decision))
    return [r for r in rulings if altered.isdisjoint(map(key_of, (r, r.decision)))]


def revisions_in(escalation_ids: Iterable[int]) -> set[int]:
    return {pk for (pk,) in _revisions_in(sorted(escalation_ids))}


def end_early(record: Recording, rulings: Iterable[Ruling], reason: str, *, sender: str) -> None:
    by_escalation: dict[str, list[Ruling]] = {}
    for ruling in rulings:
        by_escalation.setdefault(ruling.decision.escalation.ref, []).append(ruling)
    for ref, some in by_escalation.items():
        for ruling in some:
            ruling.lifted_at = ruling.holds_until = record.now
            ruling.lift_reason = reason
            ruling.save()
        record.event(
            events.ESCALATION_LIFTED, ref, sender=sender, rulings=[[r.ref, r.outcome] for r in some]
        )


def _lets_go_on(proceed: Ruling, requester_id: int, question: Question) -> bool:
    shown = situations.spans_from_json(proceed.scope["readings"])
    is_named = requester_id in proceed.scope["requesters"]
    return is_named and situations.cover(shown, question.situation)


def _keys_for(one: Involved, question: Question) -> list[str]:
    """A ruling on a near miss never silences high risk."""
    release = keys.release(one.revision_id, one.judged.assessment)
    if question.situation.is_high_risk:
        return [release, keys.refusal(one.revision_id, one.differences, question.situation)]
    return [release, *near_miss_keys(one.revision_id, one.differences)]


@prepared.select
def _with_decisions(pks: list[int]) -> QuerySet[Ruling]:
    return Ruling.objects.filter(pk__in=pks).select_related(*_WITH_DECISION).order_by("pk")


@prepared.select
def _revisions_in(escalation_ids: list[int]) -> QuerySet:
    items = EscalatedFragment.objects.filter(escalation__pk__in=escalation_ids)
    return items.values_list("revision")


@prepared.select
def _under(
    workspace_id: str, wanted: list[str], now: datetime, requester_id: int, situation_key: str
) -> QuerySet[Ruling]:
    shown = Request.objects.filter(
        escalation=OuterRef("decision__escalation"),
        number__gte=OuterRef("decision__first"),
        number__lte=OuterRef("decision__last"),
        requester=requester_id,
        situation_key=situation_key,
    )
    held = Ruling.objects.filter(Ruling.in_force(now), workspace=workspace_id, share_key__in=wanted)
    return held.select_related(*_WITH_DECISION).annotate(was_shown=Exists(shown))
