"""Puts a retrieval in the quality leads' queue, where like questions share one escalation."""

from django.db.models import Exists, Max, OuterRef, Q

from audit.chain.recording import METIS, Recording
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


def hand_over(
    record: Recording, actor: Actor, asked: Consultation, intent: str
) -> Escalation | None:
    """The escalation that the retrieval waits on, if it needs a person."""
    for escalation in asked.waiting:
        _note_lower_risk(record, actor, escalation, asked.risk.used, intent)
    if not asked.needs_a_person:
        return None
    request = Request(
        workspace=actor.workspace,
        requester=actor.participant,
        context=asked.context,
        role=asked.question.role or "",
        situation_key=keys.situation(asked.question),
        at=record.now,
        intent=intent,
        risk_asked=asked.risk.asked if asked.risk.was_raised else "",
    )
    pending = [(one.revision_id, one.judged.verdict, one.differences) for one in asked.pending]
    key = keys.escalation(asked.question, pending)
    if shared := _open_for(request, key, {one.revision_id for one in asked.pending}):
        _join(record, shared, request)
        return shared
    return _open(record, request, key, asked.pending)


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
    waits_there = Request.objects.filter(
        escalation=OuterRef("pk"),
        number__gt=OuterRef("decided_through"),
        requester=request.requester,
        situation_key=request.situation_key,
    )
    waiting = Escalation.objects.filter(workspace=request.workspace, closed_at=None)
    for escalation in waiting.filter(Q(share_key=key) | Exists(waits_there)).order_by("pk"):
        if revisions <= set(escalation.items.values_list("revision", flat=True)):
            return escalation
    return None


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
    same = escalation.undecided().filter(
        requester=request.requester, situation_key=request.situation_key
    )
    if (same.filter(intent=request.intent) if request.intent else same).exists():
        return
    request.escalation = escalation
    request.number = escalation.requests.aggregate(last=Max("number"))["last"] + 1
    request.save()
    record.event(events.ESCALATION_SHARED, escalation.ref, sender=METIS, request=request.number)


def _note_lower_risk(
    record: Recording, actor: Actor, escalation: Escalation, risk_class: str, intent: str
) -> None:
    """Once for each agent and class, however often it asks."""
    asker = {"requester": actor.participant, "risk_class": risk_class}
    if not escalation.lower_risk_requests.filter(**asker).exists():
        LowerRiskRequest.objects.create(
            workspace=actor.workspace, escalation=escalation, intent=intent, at=record.now, **asker
        )
        record.event(events.ESCALATION_ASKED_LOWER, escalation.ref, risk_class=risk_class)
