"""Handing a retrieval to a person, without drowning them: like questions share one escalation."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, Max, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from audit.chain import seals
from audit.chain.actions import Action
from audit.chain.models import key_of
from audit.chain.recording import METIS, Recording
from audit.people.actors import Actor
from retrieval import sharing
from retrieval.candidates import Judged
from retrieval.gate import Question
from retrieval.models import Applicability, EscalatedFragment, Escalation, Request, Ruling

OPENED = Action("escalation.opened", _("A situation was handed to a person"))
SHARED = Action("escalation.shared", _("Another situation joined an escalation"))


@dataclass
class Handover:
    escalation: Escalation | None = None
    pending: list[Judged] = field(default_factory=list)
    # What a person has already decided, by revision. None stands for a situation with no fragment.
    rulings: dict[int | None, Ruling] = field(default_factory=dict)

    def releases(self, one: Judged) -> bool:
        ruling = self.rulings.get(one.fragment.revision_id)
        return (
            ruling is not None
            and ruling.outcome == Applicability.APPLIES
            and one.verdict.may_be_released
        )


def hand_over(
    record: Recording,
    actor: Actor,
    question: Question,
    context: dict[str, Any],
    about: list[Judged],
) -> Handover:
    involved = [one for one in about if one.verdict.a_person_decides]
    if not involved and not question.situation.is_high_risk:
        return Handover()
    key = sharing.share_key(question, involved)
    rulings = _in_force(actor, question, key)
    pending = [one for one in involved if one.fragment.revision_id not in rulings]
    if rulings and not pending:
        return Handover(rulings=rulings)
    return Handover(_join_or_open(record, actor, question, context, key, pending), pending, rulings)


def _in_force(actor: Actor, question: Question, key: str) -> dict[int | None, Ruling]:
    """The latest ruling on each fragment. `applies` holds only where the person was shown."""
    held = Ruling.objects.filter(
        workspace=actor.workspace,
        share_key=key,
        holds_until__gt=question.now,
        out_of_band=False,
        decision__out_of_band=False,
    )
    was_shown = Request.objects.filter(
        escalation=OuterRef("decision__escalation"),
        number__gte=OuterRef("decision__first"),
        number__lte=OuterRef("decision__last"),
        requester=actor.participant,
        situation_key=sharing.situation_key(question),
    )
    binding = held.filter(~Q(outcome=Applicability.APPLIES) | Exists(was_shown))
    related = ("decision__escalation", "decision__decided_by")
    rulings = list(binding.select_related(*related).order_by("pk"))
    altered = seals.altered(row for ruling in rulings for row in (ruling, ruling.decision))
    return {r.revision_id: r for r in rulings if altered.isdisjoint(map(key_of, (r, r.decision)))}


def _join_or_open(
    record: Recording,
    actor: Actor,
    question: Question,
    context: dict[str, Any],
    key: str,
    pending: list[Judged],
) -> Escalation:
    request = Request(
        workspace=actor.workspace,
        requester=actor.participant,
        context=context,
        role=question.role or "",
        situation_key=sharing.situation_key(question),
        at=record.now,
    )
    needed = {one.fragment.revision_id for one in pending}
    for shared in Escalation.objects.filter(
        workspace=actor.workspace, closed_at=None, share_key=key
    ):
        if needed <= set(shared.items.values_list("revision", flat=True)):
            _join(record, shared, request)
            return shared

    escalation = Escalation.objects.create(
        workspace=actor.workspace,
        share_key=key,
        risk_class=context["risk_class"],
        opened_at=record.now,
        waiting_since=record.now,
    )
    for one in pending:
        EscalatedFragment.objects.create(
            workspace=actor.workspace,
            escalation=escalation,
            revision_id=one.fragment.revision_id,
            reasons=sharing.why(one),
        )
    request.escalation, request.number = escalation, 1
    request.save()
    record.event(OPENED, escalation.ref, sender=METIS, fragments=[j.fragment.ref for j in pending])
    return escalation


def _join(record: Recording, escalation: Escalation, request: Request) -> None:
    same = {"requester": request.requester, "situation_key": request.situation_key}
    if escalation.undecided().filter(**same).exists():
        return
    request.escalation = escalation
    request.number = escalation.requests.aggregate(last=Max("number"))["last"] + 1
    request.save()
    record.event(SHARED, escalation.ref, sender=METIS, request=request.number)
