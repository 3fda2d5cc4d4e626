"""Puts a retrieval in the quality leads' queue, where like questions share one escalation."""

from dataclasses import dataclass

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from audit.chain.recording import METIS, Recording
from audit.db import prepared
from audit.people.actors import Actor
from retrieval import events
from retrieval.answer.consultation import Consultation
from retrieval.handover import keys, lookup, near_misses
from retrieval.models import (
    Decision,
    EscalatedFragment,
    Escalation,
    LowerRiskRequest,
    Request,
    Ruling,
)


@dataclass(frozen=True)
class Handover:
    """What a retrieval needs of the queue. It is worked out by reading alone."""

    unnoted: list[Escalation]  # those that have yet to hear of this request at a lower class
    shared: Escalation | None = None  # the open escalation that it waits on
    request: Request | None = None  # unsaved, if the queue lacks it
    key: str = ""

    @property
    def writes(self) -> bool:
        return bool(self.unnoted or self.request)


def plan(actor: Actor, asked: Consultation, intent: str) -> Handover:
    requester_id = actor.participant.pk
    noted = _noted([one.pk for one in asked.waiting], requester_id, asked.risk.used)
    unnoted = [one for one in asked.waiting if (one.pk,) not in noted]
    if not asked.needs_a_person:
        return Handover(unnoted)
    request = Request(
        workspace=actor.workspace,
        requester=actor.participant,
        context=asked.context,
        role=asked.question.role or "",
        situation_key=keys.situation(asked.question),
        intent=intent,
        risk_asked=asked.risk.asked if asked.risk.was_raised else "",
    )
    pending = [(one.revision_id, one.judged.verdict, one.differences) for one in asked.pending]
    key = keys.escalation(asked.question, pending)
    shared = _open_for(request, key, {one.revision_id for one in asked.pending})
    return Handover(unnoted, shared, None if shared and _has(shared, request) else request, key)


def hand_over(
    record: Recording, actor: Actor, asked: Consultation, intent: str, planned: Handover
) -> Escalation | None:
    """Carries out a plan that still holds, and gives the escalation that the retrieval waits on."""
    for escalation in planned.unnoted:
        _note_lower_risk(record, actor, escalation, asked.risk.used, intent)
    if request := planned.request:
        request.at = record.now
        if not planned.shared:
            return _open(record, request, planned.key, asked.pending)
        _join(record, planned.shared, request)
    return planned.shared


def close_answered(record: Recording, decision: Decision) -> None:
    """Take out of the queue each other near miss that the rulings now in force answer whole."""
    waiting = Escalation.objects.filter(
        workspace=record.workspace_id,
        closed_at=None,
        items__revision__in=decision.rulings.filter(scope__has_key="differences").values(
            "revision"
        ),
    ).exclude(pk=decision.escalation_id)
    others = [one for one in waiting.distinct().prefetch_related("items") if not one.is_high_risk]
    revisions = {item.revision_id for one in others for item in one.items.all()}
    held = Ruling.objects.filter(Ruling.in_force(record.now), revision__in=revisions)
    by_key = {r.share_key: r for r in lookup.as_decided(list(held.select_related("decision")))}

    def is_answered(item: EscalatedFragment) -> bool:
        found = near_misses.from_json(item.differences)
        return any(
            key in by_key and lookup.covers(by_key[key], found)
            for key in lookup.near_miss_keys(item.revision_id, found)
        )

    for escalation in others:
        if all(map(is_answered, escalation.items.all())):
            escalation.closed_at, escalation.answered_by = record.now, decision
            escalation.save()
            record.event(
                events.ESCALATION_ANSWERED, escalation.ref, sender=METIS, decision=str(decision)
            )


def _open_for(request: Request, key: str, revisions: set[int]) -> Escalation | None:
    """The open escalation with this key, or one where this request waits under an older key."""
    asker = (request.requester_id, request.situation_key)
    for escalation in _open_with(request.workspace_id, key, *asker):
        if not revisions or revisions <= {pk for (pk,) in _revisions_in(escalation.pk)}:
            shared: Escalation = escalation
            return shared
    return None


def _has(escalation: Escalation, request: Request) -> bool:
    """Whether the same request waits there already. One with no intent is like any."""
    asker = (request.requester_id, request.situation_key)
    intents = _intents(escalation.pk, escalation.decided_through, *asker)
    return (request.intent,) in intents if request.intent else bool(intents)


def _open(
    record: Recording, request: Request, key: str, pending: list[lookup.Involved]
) -> Escalation:
    escalation = Escalation.objects.create(
        workspace=request.workspace,
        share_key=key,
        risk_class=request.context["risk_class"],
        opened_at=record.now,
        waiting_since=record.now,
    )
    for one in pending:
        EscalatedFragment.objects.create(
            workspace=request.workspace,
            escalation=escalation,
            revision_id=one.revision_id,
            reasons=keys.reasons(one.judged.verdict),
            differences=near_misses.as_json(one.differences),
        )
    request.escalation, request.number = escalation, 1
    request.save()
    refs = [one.judged.fragment.ref for one in pending]
    record.event(events.ESCALATION_OPENED, escalation.ref, sender=METIS, fragments=refs)
    return escalation


def _join(record: Recording, escalation: Escalation, request: Request) -> None:
    request.escalation = escalation
    request.number = escalation.requests.aggregate(last=Max("number"))["last"] + 1
    request.save()
    record.event(events.ESCALATION_SHARED, escalation.ref, sender=METIS, request=request.number)


def _note_lower_risk(
    record: Recording, actor: Actor, escalation: Escalation, risk_class: str, intent: str
) -> None:
    """Once for each agent and class, however often it asks."""
    LowerRiskRequest.objects.create(
        workspace=actor.workspace,
        escalation=escalation,
        requester=actor.participant,
        risk_class=risk_class,
        intent=intent,
        at=record.now,
    )
    record.event(events.ESCALATION_ASKED_LOWER, escalation.ref, risk_class=risk_class)


@prepared.select
def _noted(escalation_ids: list[int], requester_id: int, risk_class: str) -> QuerySet:
    asked = LowerRiskRequest.objects.filter(requester=requester_id, risk_class=risk_class)
    return asked.filter(escalation__pk__in=escalation_ids).values_list("escalation")


@prepared.select
def _open_with(
    workspace_id: str, key: str, requester_id: int, situation_key: str
) -> QuerySet[Escalation]:
    waits_there = Request.objects.filter(
        escalation=OuterRef("pk"),
        number__gt=OuterRef("decided_through"),
        requester=requester_id,
        situation_key=situation_key,
    )
    waiting = Escalation.objects.filter(workspace=workspace_id, closed_at=None)
    return waiting.filter(Q(share_key=key) | Exists(waits_there)).order_by("pk")


@prepared.select
def _revisions_in(escalation_id: int) -> QuerySet:
    return EscalatedFragment.objects.filter(escalation=escalation_id).values_list("revision")


@prepared.select
def _intents(escalation_id: int, after: int, requester_id: int, situation_key: str) -> QuerySet:
    undecided = Request.objects.filter(escalation=escalation_id, number__gt=after)
    same = undecided.filter(requester=requester_id, situation_key=situation_key)
    return same.values_list("intent")
