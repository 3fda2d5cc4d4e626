"""The rulings in force: listing them, and ending them early."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from django.db.models import Q, QuerySet
from pydantic import Field

from audit.chain import clock
from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Id, Note, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from fragments.conditions.sentences import clauses
from fragments.models import Fragment
from retrieval import escalations, stop_reach, stops
from retrieval.escalation import near_misses, ruling_lookup, situations
from retrieval.models import Applicability, Escalation, Ruling, Stop, WorkAction

Reason = Annotated[Note | None, Field(description="Why. It stays off the chain.")]


class RulingStatus(Result):
    ruling_id: str
    task_id: str
    says: Applicability | WorkAction
    fragment_id: str | None
    where: Annotated[str, Field(description="Where it holds, in words.")]
    decided_by: str
    rationale: str
    holds_until: Annotated[datetime | None, Field(description="Null for a stop with no end.")]
    lifted_at: datetime | None


@verb
def list_rulings(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize = 100
) -> list[RulingStatus]:
    """What was decided on escalations and is in force: the stops, then the rest, newest first."""
    actor.require(*escalations.OVERSEERS)
    rulings = in_force_in([actor.workspace.pk]).order_by("-pk")[: offset + limit]
    decided = stops_decided(actor.workspace.pk).order_by("-pk")
    return [*map(_described_stop, decided), *map(_described, rulings)][page(offset, limit)]


@verb
def lift_ruling(actor: Actor, /, *, ruling_id: Id, reason: Reason = None) -> RulingStatus:
    """End one ruling early, so that the next such situation goes to a person again."""
    with recording(actor) as record:
        actor.require(Role.ESCALATION, Role.REVIEWER)
        for stop in Stop.with_ref(actor.workspace.pk, ruling_id).exclude(escalation=None):
            return _described_stop(stops.lift(record, actor, stop, reason or ""))
        named = Ruling.objects.filter(workspace=actor.workspace, pk=Ruling.pk_in(ruling_id))
        if not named.exists():
            raise NotFound(f"There is no ruling {quoted(ruling_id)}; see `metis ruling list`.")
        if not (ruling := _binding({record.workspace_id: record.now}).filter(pk__in=named).first()):
            raise Conflict(f"{ruling_id} is not in force, so there is nothing to lift.")
        ruling_lookup.end_early(record, [ruling], reason or "", sender=actor.uri)
    return _described(ruling)


@verb
def end_decision(actor: Actor, /, *, task_id: Id, reason: Reason = None) -> list[RulingStatus]:
    """End early, as a quality lead, all that was decided on an escalation."""
    with recording(actor) as record:
        actor.require_on_record(Role.ESCALATION)
        escalation = escalations.find_escalation(actor, task_id)
        held, rulings = decided_on(escalation)
        if not (held or rulings):
            raise Conflict(
                f"Nothing decided on {escalation.ref} is in force, so there is nothing to lift."
            )
        for stop in held:
            stops.lift(record, actor, stop, reason or "")
        ruling_lookup.end_early(record, rulings, reason or "", sender=actor.uri)
    return [*map(_described_stop, held), *map(_described, rulings)]


def end_releases(record: Recording, fragment: Fragment) -> None:
    """After a report of harm, no `applies` on the fragment holds any longer."""
    releases = Ruling.objects.filter(
        revision__fragment=fragment, outcome=Applicability.APPLIES, holds_until__gt=record.now
    )
    ruling_lookup.end_early(record, releases, "Harm was reported.", sender=METIS)


def decided_on(escalation: Escalation) -> tuple[list[Stop], list[Ruling]]:
    """Its stops and its rulings that are in force."""
    held = stops_decided(escalation.workspace_id).filter(escalation=escalation)
    rulings = in_force_in([escalation.workspace_id]).filter(decision__escalation=escalation)
    return list(held.order_by("pk")), list(rulings.order_by("pk"))


def stops_decided(workspace_id: str) -> QuerySet[Stop]:
    in_force = Stop.objects.filter(Stop.in_force(clock.now(workspace_id)), workspace=workspace_id)
    return in_force.exclude(escalation=None).select_related("escalation", "placed_by")


def in_force_in(workspace_ids: Iterable[str]) -> QuerySet[Ruling]:
    return _binding({pk: clock.now(pk) for pk in workspace_ids})


def where(ruling: Ruling) -> str:
    scope = ruling.scope
    if ruling.outcome == Applicability.APPLIES:
        return "For those who asked, in the very situations that were shown"
    if "differences" in scope:
        found = near_misses.from_json(scope["differences"])
        said = near_misses.in_words(found, any_value=scope["any_value"])
        return f"On every machine that it is about, where {said}"
    if "situation" not in scope:
        return "On that machine, where the same fragments are withheld for the same reasons"
    readings = situations.span_clauses(situations.spans_from_json(scope.get("readings", {})))
    who = "those who asked" if ruling.outcome == WorkAction.PROCEED else "every agent"
    return f"For {who}, where {'; '.join([*clauses(scope['situation']), *readings])}"


def _binding(times: dict[str, datetime]) -> QuerySet[Ruling]:
    """The rulings that can bind a retrieval, given each workspace's time."""
    held = Q(pk__in=[])
    for workspace_id, now in times.items():
        held |= Q(workspace=workspace_id) & Ruling.in_force(now)
    rulings = Ruling.objects.filter(held, Ruling.ON_A_CURRENT_REVISION).exclude(share_key="")
    related = ("workspace", "decision__escalation", "decision__decided_by", "revision__fragment")
    return rulings.select_related(*related)


def _described_stop(stop: Stop) -> RulingStatus:
    return RulingStatus(
        ruling_id=stop.ref,
        task_id=str(stop.escalation),
        says=WorkAction.STOP,
        fragment_id=None,
        where=f"For every agent, where {stop_reach.in_words(stop.scope)}",
        decided_by=stop.placed_by.uri,
        rationale=stop.reason,
        holds_until=stop.lifted_at or stop.ends_at,
        lifted_at=stop.lifted_at,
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
