"""Reading escalations. An agent sees only its own part in one, and never a fragment's words."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from audit.people.actors import Actor, holders
from audit.people.roles import READERS, Role
from audit.refusals import NotFound, quoted
from audit.texts import Id, Offset, PageSize
from audit.verbs import Result, verb
from retrieval.docket import docket
from retrieval.models import Applicability, Decision, Escalation, Request
from retrieval.reasons import Reason

OVERSEERS = (Role.ESCALATION, *READERS)


class Escalated(Result):
    fragment_id: str
    reasons: list[Reason]


class Ruled(Result):
    fragment_id: str
    outcome: Applicability
    holds_until: datetime


class Decided(Result):
    outcome: Applicability
    decided_by: str
    decided_at: datetime
    rationale: str
    fragments: list[Ruled]


class EscalationStatus(Result):
    task_id: str
    state: Literal["open", "decided"]
    assignee: str = Field(description="The quality leads; any one of them may decide.")
    requested_by: str
    created_at: datetime
    runtime_context: dict[str, Any]
    fragments: list[Escalated]
    next_step: str
    decision: Decided | None


class Waiting(Result):
    number: int
    requested_by: str
    context: dict[str, Any]


class Weighed(Result):
    fragment_id: str
    guidance: str
    use_constraints: list[str]
    failing_checks: list[str]
    may_apply: bool


class EscalationDetail(EscalationStatus):
    situations: list[Waiting]
    to_decide: list[Weighed]
    through: int = Field(description="Give it with a decision, to bind that to these situations.")


@verb
def check_escalation(
    actor: Actor, /, *, task_id: Annotated[Id, Field(description="An escalation_task_id.")]
) -> EscalationStatus:
    """Where an escalation stands for the caller."""
    return _status(actor, find_escalation(actor, task_id), _assignee(actor))


@verb
def list_escalations(
    actor: Actor, /, *, open_only: bool = False, offset: Offset = 0, limit: PageSize = 100
) -> list[EscalationStatus]:
    """Oldest first."""
    found = _visible(actor).filter(closed_at=None) if open_only else _visible(actor)
    assignee = _assignee(actor)
    return [
        _status(actor, one, assignee) for one in found.order_by("number")[offset : offset + limit]
    ]


@verb
def show_escalation(actor: Actor, /, *, task_id: Id) -> EscalationDetail:
    """All that the person who decides should see."""
    actor.require(*OVERSEERS)
    escalation = find_escalation(actor, task_id)
    shown = docket(escalation, timezone.now())
    return EscalationDetail(
        **dict(_status(actor, escalation, _assignee(actor))),
        through=shown.through,
        situations=[
            Waiting(
                number=request.number, requested_by=request.requester.uri, context=request.context
            )
            for request in shown.requests
        ],
        to_decide=[
            Weighed(
                fragment_id=item.fragment.ref,
                guidance=item.revision.account if item.is_current else "",
                use_constraints=item.revision.constraint_texts,
                failing_checks=[failure.detail or failure.reason for failure in item.failures],
                may_apply=item.may_apply,
            )
            for item in shown.items
        ],
    )


def find_escalation(actor: Actor, task_id: str) -> Escalation:
    for escalation in _visible(actor).filter(number=Escalation.number_in(task_id)):
        return escalation
    raise NotFound(f"There is no escalation {quoted(task_id)} for you in {actor.workspace.pk}.")


def _visible(actor: Actor) -> QuerySet[Escalation]:
    actor.require(Role.AGENT, *OVERSEERS)
    escalations = Escalation.objects.filter(workspace=actor.workspace)
    if actor.holds(*OVERSEERS):
        return escalations
    own = Request.objects.filter(requester=actor.participant)
    return escalations.filter(pk__in=own.values("escalation"))


def _assignee(actor: Actor) -> str:
    return ", ".join(lead.uri for lead in holders(actor.workspace.pk, Role.ESCALATION))


def _status(actor: Actor, escalation: Escalation, assignee: str) -> EscalationStatus:
    requests = escalation.requests.select_related("requester")
    request = requests.filter(requester=actor.participant).order_by("number").last()
    request = request or requests.latest("number")
    covering = escalation.decisions.filter(first__lte=request.number, last__gte=request.number)
    decision = _decided(found) if (found := covering.first()) else None
    items = list(escalation.items.select_related("revision__fragment").order_by("pk"))
    is_moot = not (escalation.is_high_risk or any(item.revision.is_in_use for item in items))
    return EscalationStatus(
        task_id=escalation.ref,
        state="decided" if decision else "open",
        assignee=assignee,
        requested_by=request.requester.uri,
        created_at=escalation.opened_at,
        runtime_context=request.context,
        fragments=[
            Escalated(fragment_id=item.revision.fragment.ref, reasons=item.reasons)
            for item in items
        ],
        next_step=_next_step(decision, assignee, is_moot=is_moot),
        decision=decision,
    )


def _decided(decision: Decision) -> Decided:
    return Decided(
        outcome=decision.outcome,
        decided_by=decision.decided_by.uri,
        decided_at=decision.decided_at,
        rationale=decision.rationale,
        fragments=[
            Ruled(fragment_id=r.revision.fragment.ref, outcome=r.outcome, holds_until=r.holds_until)
            for r in decision.rulings.select_related("revision__fragment").order_by("pk")
            if r.revision
        ],
    )


def _next_step(decision: Decided | None, assignee: str, *, is_moot: bool) -> str:
    if decision is None and is_moot:
        return "The guidance in question is no longer in use as it was. Ask the gate again."
    if decision is None and not assignee:
        return "Do not go on. Nobody here can decide escalations, so tell the person you work for."
    if decision is None:
        return "Do not go on. A person has been asked; check again in a minute."
    if decision.outcome == Applicability.APPLIES:
        return "Ask the gate again with the very same situation. It says what you may now use."
    return "No withheld guidance is released. Follow the rationale and the written procedure."
