"""Puts a retrieval in the quality leads' queue, where like questions share one escalation."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.core import checks
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet

from audit.chain import clock
from audit.chain.bulk import each_due
from audit.chain.recording import METIS, Recording, recording
from audit.db import prepared
from audit.db.upkeep import is_behind
from audit.models import Entry, Policy, RoleGrant, Workspace
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments.conditions.matching import Situation
from retrieval import events
from retrieval.answer.consultation import Consultation
from retrieval.escalation import keys, near_misses, ruling_lookup
from retrieval.gate import Question
from retrieval.models import (
    Decision,
    EscalatedFragment,
    Escalation,
    LowerRiskRequest,
    Request,
    Ruling,
)

# Of one agent's situations, in an escalation that nobody waits on. More would tell a lead nothing.
EXAMPLES_KEPT = 20


@dataclass(frozen=True)
class EscalationPlan:
    """What a retrieval needs of the queue. It is worked out by reading alone."""

    unnoted: list[Escalation]  # those that have yet to hear of this request at a lower class
    shared: Escalation | None = None  # the open escalation that it waits on
    request: Request | None = None  # unsaved, if the queue lacks it
    key: str = ""

    @property
    def writes(self) -> bool:
        return bool(self.unnoted or self.request)


def plan(actor: Actor, asked: Consultation, intent: str) -> EscalationPlan:
    requester_id = actor.participant.pk
    noted = _noted([one.pk for one in asked.waiting], requester_id, asked.risk.used)
    unnoted = [one for one in asked.waiting if (one.pk,) not in noted]
    if not asked.escalates:
        return EscalationPlan(unnoted)
    request = Request(
        workspace=actor.workspace,
        requester=actor.participant,
        context=asked.context,
        role=asked.question.role or "",
        situation_key=keys.situation(asked.question),
        intent=intent,
        risk_asked=asked.risk.asked if asked.risk.was_raised else "",
    )
    pending = [(one.revision_id, one.judged.assessment, one.differences) for one in asked.pending]
    if asked.waits_on_checks:
        wanted = [keys.of_guidance(asked.question, [one.judged for one in asked.pending])]
    else:
        wanted = keys.of_escalation(asked.question, pending, asked.guards.near_misses)
        wanted.append(keys.of_first_release(asked.question, [j.judged for j in asked.involved]))
    shared = _open_for(request, wanted, asked)
    is_there = shared and _has(shared, request, waits=asked.waits_on_its_escalation)
    return EscalationPlan(unnoted, shared, None if is_there else request, wanted[0])


def escalate(
    record: Recording, actor: Actor, asked: Consultation, intent: str, planned: EscalationPlan
) -> Escalation | None:
    """Carries out a plan that still holds, and gives the escalation that the retrieval waits on."""
    for escalation in planned.unnoted:
        _note_lower_risk(record, actor, escalation, asked.risk.used, intent)
    if request := planned.request:
        request.at = record.now
        if not planned.shared:
            return _open(record, request, planned.key, asked)
        _join(record, planned.shared, request)
    return planned.shared


def close_answered(record: Recording, decision: Decision) -> None:
    """Take out of the queue each near miss that the rulings now in force answer whole."""
    waiting = Escalation.objects.filter(
        workspace=record.workspace_id,
        closed_at=None,
        items__revision__in=decision.rulings.filter(scope__has_key="differences").values(
            "revision"
        ),
    )
    if decision.escalation.holds_work:  # agents that came after the lead looked have yet to hear
        waiting = waiting.exclude(pk=decision.escalation_id)
    others = [one for one in waiting.distinct().prefetch_related("items") if not one.is_high_risk]
    revisions = {item.revision_id for one in others for item in one.items.all()}
    held = Ruling.objects.filter(Ruling.in_force(record.now), revision__in=revisions)
    by_key = {
        r.share_key: r for r in ruling_lookup.as_decided(list(held.select_related("decision")))
    }

    def is_answered(item: EscalatedFragment) -> bool:
        found = near_misses.from_json(item.differences)
        return any(
            key in by_key and ruling_lookup.covers(by_key[key], found)
            for key in ruling_lookup.near_miss_keys(item.revision_id, found)
        )

    for escalation in others:
        if all(map(is_answered, escalation.items.all())):
            escalation.closed_at, escalation.answered_by = record.now, decision
            escalation.save()
            record.event(
                events.ESCALATION_ANSWERED, escalation.ref, sender=METIS, decision=str(decision)
            )


def _open_for(request: Request, wanted: list[str], asked: Consultation) -> Escalation | None:
    """An open escalation with one of these keys, or else one where this request already waits."""
    revisions, asker = {one.revision_id for one in asked.pending}, request.requester_id
    for escalation in _open_with(request.workspace_id, wanted, asker, request.situation_key):
        if (asked.waits_on_checks or escalation.for_checks) and escalation.share_key not in wanted:
            continue  # a lead who confirms checks answers just that question
        if not revisions or revisions <= ruling_lookup.revisions_in([escalation.pk]):
            shared: Escalation = escalation
            return shared
    # Where no fragment was involved, release 0.1.0 put the very readings in the key.
    openers: list[Request] = [] if revisions else _keyed_by_readings(request.workspace_id)
    for opener in openers:
        situation = Situation.of(opener.context, asked.question.situation.vocabulary)
        if keys.likeness(Question(situation, opener.role or None, asked.question.now)) in wanted:
            return opener.escalation
    return None


def _has(escalation: Escalation, request: Request, *, waits: bool) -> bool:
    """Whether the same request is there already. One with no intent is like any."""
    undecided = (escalation.pk, escalation.decided_through, request.requester_id)
    if not waits:
        examples = _examples(*undecided)
        return len(examples) == EXAMPLES_KEPT or (request.situation_key,) in examples
    intents = _intents(*undecided, request.situation_key)
    return (request.intent,) in intents if request.intent else bool(intents)


def _open(record: Recording, request: Request, key: str, asked: Consultation) -> Escalation:
    escalation = Escalation.objects.create(
        workspace=request.workspace,
        share_key=key,
        risk_class=request.context["risk_class"],
        opened_at=record.now,
        waiting_since=record.now,
        for_checks=asked.waits_on_checks,
    )
    for one in asked.pending:
        EscalatedFragment.objects.create(
            workspace=request.workspace,
            escalation=escalation,
            revision_id=one.revision_id,
            reasons=keys.reasons(one.judged.assessment),
            differences=near_misses.as_json(one.differences),
        )
    request.escalation, request.number = escalation, 1
    request.save()
    refs = [one.judged.fragment.ref for one in asked.pending]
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
    workspace_id: str, wanted: list[str], requester_id: int, situation_key: str
) -> QuerySet[Escalation]:
    waits_there = Request.objects.filter(
        escalation=OuterRef("pk"),
        number__gt=OuterRef("decided_through"),
        requester=requester_id,
        situation_key=situation_key,
    )
    waiting = Escalation.objects.filter(workspace=workspace_id, closed_at=None)
    return waiting.filter(Q(share_key__in=wanted) | Exists(waits_there)).order_by("pk")


@prepared.select
def _keyed_by_readings(workspace_id: str) -> QuerySet[Request]:
    waiting = Escalation.objects.filter(workspace=workspace_id, closed_at=None)
    openers = Request.objects.filter(escalation__in=waiting, number=1)
    return openers.filter(escalation__share_key=F("situation_key")).select_related("escalation")


@prepared.select
def _examples(escalation_id: int, after: int, requester_id: int) -> QuerySet:
    undecided = Request.objects.filter(escalation=escalation_id, number__gt=after)
    return undecided.filter(requester=requester_id).values_list("situation_key")[:EXAMPLES_KEPT]


@prepared.select
def _intents(escalation_id: int, after: int, requester_id: int, situation_key: str) -> QuerySet:
    undecided = Request.objects.filter(escalation=escalation_id, number__gt=after)
    same = undecided.filter(requester=requester_id, situation_key=situation_key)
    return same.values_list("intent")


# Tells quality leads of escalations that are still open. An escalation never decides itself.
#
# One that holds work up is chased, and then raised to the admins. The others go in a daily digest.

FOLLOW_UPS = (events.ESCALATION_CHASED, events.ESCALATION_RAISED)
DIGEST = "digest"  # the subject of a digest's entry, so that the last one is found by index
IN_A_DIGEST = 20  # of each kind


def chase_undecided(workspace: Workspace) -> None:
    now, policy = clock.now(workspace.pk), Policy.of(workspace.pk)
    waiting = Escalation.objects.filter(workspace=workspace, closed_at=None)
    holding = waiting.filter(Escalation.holding_work())
    for done in range(len(FOLLOW_UPS)):
        usual, critical = (
            Q(waiting_since__lte=now - timedelta(minutes=minutes * (done + 1)))
            for minutes in (policy.chase_minutes, policy.critical_chase_minutes)
        )
        overdue = usual | (critical & Q(risk_class="critical"))
        each_due(workspace, holding.filter(overdue, follow_ups=done), _follow_up)

    questions = waiting.exclude(Escalation.holding_work())
    if _is_a_digest_due(workspace, questions, now):
        with recording(Actor.metis(workspace)) as record:
            if _is_a_digest_due(workspace, questions, record.now):  # another may have been first
                record.event(
                    events.ESCALATION_DIGESTED,
                    DIGEST,
                    holding=_refs(holding.order_by(*Escalation.queue_order())),
                    questions=_refs(questions.order_by("-number")),
                    open=waiting.count(),
                )


def _follow_up(record: Recording, escalation: Escalation) -> None:
    action = FOLLOW_UPS[escalation.follow_ups]
    escalation.follow_ups += 1
    escalation.save()
    record.event(action, escalation.ref)


def _is_a_digest_due(workspace: Workspace, questions: QuerySet[Escalation], now: datetime) -> bool:
    """It is due a day after the first question that came since the last digest."""
    digests = Entry.objects.filter(Entry.about(DIGEST), workspace=workspace, at__lte=now)
    last = digests.order_by("-seq").values_list("at", flat=True).first()
    fresh = questions.filter(waiting_since__gte=last) if last else questions
    return fresh.filter(waiting_since__lte=now - timedelta(days=1)).exists()


def _refs(escalations: QuerySet[Escalation]) -> list[str]:
    return [one.ref for one in escalations[:IN_A_DIGEST]]


# `metis check --database default` warns of a workspace where an escalation would reach nobody.


def without_a_lead(workspaces: QuerySet[Workspace]) -> QuerySet[Workspace]:
    leads = RoleGrant.objects.filter(permission__codename=Role.ESCALATION)
    return workspaces.exclude(pk__in=leads.values("content_object"))


def check_for_leads(databases: Any = None, **_: Any) -> list[checks.CheckMessage]:
    # `migrate` runs the checks first, when the tables are still those of an earlier release.
    if not databases or is_behind():
        return []
    unattended = list(without_a_lead(Workspace.objects.all()))
    warnings: list[checks.CheckMessage] = [
        checks.Warning(
            f"Nobody can decide escalations in {workspace.pk}, so its agents would wait for ever.",
            hint=f"Run: metis member add human:NAME --role escalation --workspace {workspace.pk}",
            id="metis.W001",
        )
        for workspace in unattended
    ]
    for workspace in Workspace.objects.all():
        if workspace not in unattended and not holders(workspace.pk, Role.ESCALATION).exclude(
            email=""
        ):
            said = f"No quality lead in {workspace.pk} has an email address, so none would be told."
            warnings.append(checks.Warning(said, hint="Give one with --email.", id="metis.W002"))
    return warnings
