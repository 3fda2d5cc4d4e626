"""Reading escalations. An agent sees only its own part in one, and never a fragment's words."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from pydantic import Field

from audit.chain import clock
from audit.doors.arguments import Id, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import READERS, Role
from audit.refusals import InvalidInput, NotFound, quoted
from fragments.conditions.matching import Situation, nested
from fragments.lookup import situations
from fragments.models import Asset
from fragments.terms import vocabulary_of
from retrieval.answer import bounds, wording
from retrieval.answer.consultation import Consultation, consult, stops_over, with_checks_for_a_lead
from retrieval.answer.results import WithVerdict
from retrieval.escalation import near_misses, safeguards
from retrieval.escalation.presentation import REQUESTS_SHOWN, present
from retrieval.gate import Question, Reason
from retrieval.models import (
    Applicability,
    Decision,
    EscalatedFragment,
    Escalation,
    Request,
    WorkAction,
)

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
    action: WorkAction | None = Field(description="The lead's go or stop, while it holds.")
    decided_by: str
    decided_at: datetime
    rationale: str
    fragments: list[Ruled]


class EscalationStatus(WithVerdict):
    task_id: str
    state: Literal["open", "decided"]
    assignee: str = Field(description="The quality leads; any one of them may decide.")
    requested_by: str
    created_at: datetime
    runtime_context: dict[str, Any]
    fragments: list[Escalated]
    next_step: str
    decision: Decided | None
    note: str | None = None


class Waiting(Result):
    number: int
    requested_by: str
    context: dict[str, Any]
    intent: str | None = None
    risk_class_asked: str | None = Field(None, description="Given where a risk floor raised it.")


class Spanned(Result):
    """Situations that differ only in their readings."""

    context: dict[str, Any]
    readings: dict[str, str]
    requested_by: list[str]
    intents: list[str]
    requests: int


class AskedLower(Result):
    requested_by: str
    risk_class: str
    intent: str
    at: datetime


class Weighed(Result):
    fragment_id: str
    guidance: str
    use_constraints: list[str]
    failing_checks: list[str]
    differences: str
    may_apply: bool


class EscalationDetail(EscalationStatus):
    situations: list[Waiting] = Field(description="The oldest 200.")
    spans: list[Spanned] = Field(description="Every situation that a decision would cover.")
    asked_at_lower_risk: list[AskedLower]
    to_decide: list[Weighed] = Field(description="The closest first.")
    to_check: list[str] = Field([], description="The human checks that a proceed confirms.")
    through: int = Field(description="Give it with a decision, to bind that to these situations.")


@verb
def check_escalation(
    actor: Actor, /, *, task_id: Annotated[Id, Field(description="An escalation_task_id.")]
) -> EscalationStatus:
    """Where an escalation stands for the caller, with the verdict as of now."""
    status = _status(actor, find_escalation(actor, task_id), _assignee(actor))
    if status.verdict.holds_work:
        bounds.shorten(status)
    return status


@verb
def list_escalations(
    actor: Actor, /, *, open_only: bool = False, offset: Offset = 0, limit: PageSize = 100
) -> list[EscalationStatus]:
    """Oldest first. The open ones alone come as the queue has them, with critical first."""
    found = _visible(actor).order_by("number")
    if open_only:
        found = found.filter(closed_at=None).order_by(*Escalation.queue_order())
    assignee = _assignee(actor)
    return [_status(actor, one, assignee) for one in found[page(offset, limit)]]


@verb
def show_escalation(actor: Actor, /, *, task_id: Id) -> EscalationDetail:
    """All that the person who decides should see."""
    actor.require(*OVERSEERS)
    escalation = find_escalation(actor, task_id)
    shown = present(escalation, clock.now(actor.workspace.pk))
    return EscalationDetail(
        **dict(_status(actor, escalation, _assignee(actor))),
        through=shown.through,
        to_check=[text for item in shown.checked for text in item.human_checks],
        situations=[
            Waiting(
                number=request.number,
                requested_by=request.requester.uri,
                context=request.context,
                intent=request.intent or None,
                risk_class_asked=request.risk_asked or None,
            )
            for request in shown.requests[:REQUESTS_SHOWN]
        ],
        spans=[
            Spanned(
                context=nested(alike.fixed),
                readings={name: str(span) for name, span in alike.readings.items()},
                requested_by=[requester.uri for requester in alike.requesters],
                intents=alike.intents,
                requests=len(alike.requests),
            )
            for alike in shown.situations
        ],
        asked_at_lower_risk=[
            AskedLower(
                requested_by=one.requester.uri,
                risk_class=one.risk_class,
                intent=one.intent,
                at=one.at,
            )
            for one in escalation.lower_risk_requests.select_related("requester").order_by("pk")
        ],
        to_decide=[
            Weighed(
                fragment_id=item.fragment.ref,
                guidance=item.revision.account if item.is_current else "",
                use_constraints=[one.text for one in item.revision.constraints],
                failing_checks=[failure.detail or failure.reason for failure in item.failures],
                differences=near_misses.in_words(found),
                may_apply=item.may_apply,
            )
            for found, items in shown.groups
            for item in items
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
    request, asked = _as_of_now(actor, escalation)
    covering = escalation.decisions.filter(first__lte=request.number, last__gte=request.number)
    decision = covering.first() or escalation.answered_by
    items = list(escalation.items.select_related("revision__fragment").order_by("pk"))
    return EscalationStatus(
        verdict=asked.verdict,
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
        next_step=wording.next_step(asked, is_open=decision is None, has_a_lead=bool(assignee)),
        decision=_decided(decision, items, asked) if decision else None,
    )


def _decided(decision: Decision, items: list[EscalatedFragment], asked: Consultation) -> Decided:
    """A decision that was made on another escalation shows only its part in this one."""
    refs = {item.revision_id: item.revision.fragment.ref for item in items}
    rulings = decision.rulings.filter(revision__in=refs).order_by("pk")
    ruled = {
        r.revision_id: Ruled(fragment_id=refs[pk], outcome=r.outcome, holds_until=r.holds_until)
        for r in rulings
        if (pk := r.revision_id)
    }
    is_its_own = not items or items[0].escalation_id == decision.escalation_id
    goes_on = (asked.answers.proceed or asked.checks_ruling) and not asked.verdict.holds_work
    return Decided(
        outcome=decision.outcome if is_its_own else Applicability.DOES_NOT_APPLY,
        action=WorkAction.STOP if asked.stops else WorkAction.PROCEED if goes_on else None,
        decided_by=decision.decided_by.uri,
        decided_at=decision.decided_at,
        rationale=decision.rationale,
        fragments=list(ruled.values()),
    )


def _as_of_now(actor: Actor, escalation: Escalation) -> tuple[Request, Consultation]:
    """The caller's newest request, or one of theirs that is stopped, and its answer now."""
    workspace_id, now = escalation.workspace_id, clock.now(escalation.workspace_id)
    requests = escalation.requests.select_related("requester").order_by("-number")
    own = requests.filter(requester=actor.participant)
    request = own.first() or requests[0]
    if (guards := safeguards.in_force(workspace_id, now)).stops:
        vocabulary = vocabulary_of(workspace_id)
        # A question about a near miss is shared, so one agent may have asked it on many machines.
        for one in own[:REQUESTS_SHOWN]:
            if stops_over(guards, Question(Situation.of(one.context, vocabulary), one.role, now)):
                request = one
                break
    context = request.context | ({"risk_class": request.risk_asked} if request.risk_asked else {})
    try:
        resolved = situations.resolve(workspace_id, context)
    except InvalidInput:  # the machine has moved since the register filled in its place
        unplaced = {name: value for name, value in context.items() if name not in Asset.FILLS}
        resolved = situations.resolve(workspace_id, unplaced)
    question = Question(resolved.situation, request.role or None, now)
    asked = consult(workspace_id, request.requester_id, resolved.context, question)
    if escalation.for_checks:
        asked = with_checks_for_a_lead(asked, workspace_id, request.requester_id, escalate=True)
    return request, asked
