"""The rulings in force: listing them, and ending them early."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from django.db.models import Q, QuerySet
from pydantic import Field

from audit.chain import clock
from audit.chain.recording import METIS, Recording, recording
from audit.inputs.texts import Id, Note, Offset, PageSize
from audit.inputs.verbs import Result, page, verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotAllowed, NotFound, quoted
from fragments.conditions.matching import Situation
from fragments.conditions.sentences import clauses
from fragments.models import Fragment
from retrieval import escalations, events
from retrieval.handover import equipment, lookup, near_misses, safeguards, spans
from retrieval.models import Applicability, Escalation, Ruling, WorkAction

Reason = Annotated[Note | None, Field(description="Why. It stays off the chain.")]


class RulingStatus(Result):
    ruling_id: str
    task_id: str
    says: Applicability | WorkAction
    fragment_id: str | None
    where: Annotated[str, Field(description="Where it holds, in words.")]
    decided_by: str
    rationale: str
    holds_until: datetime
    lifted_at: datetime | None


@verb
def list_rulings(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize = 100
) -> list[RulingStatus]:
    """The rulings in force, newest first."""
    actor.require(*escalations.OVERSEERS)
    rulings = in_force_in([actor.workspace.pk])
    return [_described(ruling) for ruling in rulings.order_by("-pk")[page(offset, limit)]]


@verb
def lift_ruling(actor: Actor, /, *, ruling_id: Id, reason: Reason = None) -> RulingStatus:
    """End one ruling early, so that the next such situation goes to a person again."""
    with recording(actor) as record:
        actor.require(Role.ESCALATION, Role.REVIEWER)
        named = Ruling.objects.filter(workspace=actor.workspace, pk=Ruling.pk_in(ruling_id))
        if not named.exists():
            raise NotFound(f"There is no ruling {quoted(ruling_id)}; see `metis ruling list`.")
        (ruling,) = _lift_as(
            record, actor, _in_force(record).filter(pk__in=named), ruling_id, reason
        )
    return _described(ruling)


@verb
def end_decision(actor: Actor, /, *, task_id: Id, reason: Reason = None) -> list[RulingStatus]:
    """End early, as a quality lead, all that was decided on an escalation."""
    with recording(actor) as record:
        actor.require_on_record(Role.ESCALATION)
        escalation = escalations.find_escalation(actor, task_id)
        rulings = _in_force(record).filter(decision__escalation=escalation)
        what = f"What was decided on {escalation.ref}"
        return [_described(one) for one in _lift_as(record, actor, rulings, what, reason)]


def end_releases(record: Recording, fragment: Fragment) -> None:
    """After a report of harm, no `applies` on the fragment holds any longer."""
    releases = Ruling.objects.filter(
        revision__fragment=fragment, outcome=Applicability.APPLIES, holds_until__gt=record.now
    )
    _lift(record, releases, "Harm was reported.", sender=METIS)


def in_force_in(workspace_ids: Iterable[str]) -> QuerySet[Ruling]:
    return _binding({pk: clock.now(pk) for pk in workspace_ids})


def stops_on(escalation: Escalation, situations: Iterable[Situation]) -> list[Ruling]:
    """The stops, decided on other escalations, that bind any of this one's situations."""
    stops = safeguards.in_force(escalation.workspace_id, clock.now(escalation.workspace_id)).stops
    binding = {s.pk for one in situations for s in stops if equipment.binds(s.scope, one)}
    found = lookup.with_decisions(binding)
    return [stop for stop in found if stop.decision.escalation_id != escalation.pk]


def roles_that_lift(ruling: Ruling) -> tuple[Role, ...]:
    """Only a lead may lift a stop, since that can let work go on."""
    if ruling.outcome == WorkAction.STOP:
        return (Role.ESCALATION,)
    return (Role.ESCALATION, Role.REVIEWER)


def needs_signature(workspace_id: str, lifted: Iterable[Ruling]) -> bool:
    lifts_a_stop = any(ruling.outcome == WorkAction.STOP for ruling in lifted)
    return lifts_a_stop and Policy.of(workspace_id).signed_decisions_only


def where(ruling: Ruling) -> str:
    scope = ruling.scope
    if ruling.outcome == WorkAction.STOP:
        return f"For every agent, where {equipment.in_words(scope)}"
    if ruling.outcome == Applicability.APPLIES:
        return "For those who asked, in the very situations that were shown"
    if "differences" in scope:
        found = near_misses.from_json(scope["differences"])
        said = near_misses.in_words(found, any_value=scope["any_value"])
        return f"On every machine that it is about, where {said}"
    if "situation" not in scope:
        return "On that machine, where the same fragments are withheld for the same reasons"
    readings = spans.clauses(spans.from_json(scope.get("readings", {})))
    who = "those who asked" if ruling.outcome == WorkAction.PROCEED else "every agent"
    return f"For {who}, where {'; '.join([*clauses(scope['situation']), *readings])}"


def _in_force(record: Recording) -> QuerySet[Ruling]:
    return _binding({record.workspace_id: record.now})


def _binding(times: dict[str, datetime]) -> QuerySet[Ruling]:
    """The rulings that can bind a retrieval, given each workspace's time."""
    held = Q(pk__in=[])
    for workspace_id, now in times.items():
        held |= Q(workspace=workspace_id) & Ruling.in_force(now)
    rulings = Ruling.objects.filter(held, Ruling.ON_A_CURRENT_REVISION).exclude(share_key="")
    related = ("workspace", "decision__escalation", "decision__decided_by", "revision__fragment")
    return rulings.select_related(*related)


def _lift_as(
    record: Recording, actor: Actor, found: QuerySet[Ruling], what: str, reason: str | None
) -> list[Ruling]:
    if not (rulings := list(found.order_by("pk"))):
        raise Conflict(f"{what} is not in force, so there is nothing to lift.")
    if any(Role.REVIEWER not in roles_that_lift(ruling) for ruling in rulings):
        actor.require_on_record(Role.ESCALATION)
    if needs_signature(record.workspace_id, rulings) and not actor.signed:
        raise NotAllowed("Lifting a stop must be signed here; do it in the console.")
    _lift(record, rulings, reason or "", sender=actor.uri)
    return rulings


def _lift(record: Recording, rulings: Iterable[Ruling], reason: str, *, sender: str) -> None:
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


def _described(ruling: Ruling) -> RulingStatus:
    decision = ruling.decision
    return RulingStatus(
        ruling_id=ruling.ref,
        task_id=decision.escalation.ref,
        says=ruling.outcome,
        fragment_id=ruling.revision.fragment.ref if ruling.revision else None,
        where=where(ruling),
        decided_by=decision.decided_by.uri,
        rationale=decision.rationale,
        holds_until=ruling.holds_until,
        lifted_at=ruling.lifted_at,
    )
