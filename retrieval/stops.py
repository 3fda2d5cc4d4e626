"""Stops. Like a lock-out tag, one holds all work in its scope until a quality lead lifts it."""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Annotated, Any

from django.db.models import F, Q, QuerySet
from pydantic import Field

from audit.chain import clock
from audit.chain.bulk import each_due
from audit.chain.digests import timestamp
from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Id, Note, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.models import Participant, Policy, Workspace
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, quoted
from fragments.conditions import fields
from fragments.conditions.matching import Situation, flattened, nested
from fragments.conditions.placeholders import is_placeholder
from fragments.conditions.validation import ConditionsInput, Value
from fragments.conditions.vocabulary import as_list, normalise
from fragments.lookup import completions
from fragments.terms import vocabulary_of
from retrieval import events, gate, stop_reach
from retrieval.escalation import ruling_lookup
from retrieval.models import Applicability, Escalation, Ruling, Stop, WorkAction
from retrieval.stop_reach import Reach, Register

PLACERS = (Role.ESCALATION, Role.REVIEWER)
SEEN_BY = (Role.ESCALATION, *READERS)
NOTICE = timedelta(hours=1)  # before a stop ends, or half its length if that is shorter

Reason = Annotated[Note, Field(description="Why. It stays off the chain.")]


class StopStatus(Result):
    stop_id: str
    in_force: bool
    scope: dict[str, Any]
    where: Annotated[str, Field(description="The scope in words.")]
    equipment: Annotated[list[str], Field(description="Every id that it covers: aliases, parts.")]
    reason: str
    placed_by: str
    placed_at: datetime
    ends_at: datetime | None
    task_id: str | None = Field(description="The escalation on which it was decided, if any.")
    lifted_by: str | None
    lifted_at: datetime | None
    warnings: list[str] = []


@verb
def place_stop(
    actor: Actor,
    /,
    *,
    equipment_id: Annotated[Value | None, Field(description="The whole machine.")] = None,
    context: Annotated[ConditionsInput | None, Field(description="Or else any scope.")] = None,
    reason: Annotated[Note, Field(description="Agents are given it. It stays off the chain.")],
    hours: Annotated[
        Annotated[int, Field(ge=1, le=8_760)] | None,
        Field(description="Left out, it lasts until it is lifted."),
    ] = None,
) -> StopStatus:
    """Stop all work on a machine and its parts, or in a scope, as a quality lead or a reviewer."""
    if (equipment_id is None) == (context is None):
        raise InvalidInput("is needed, or else a context; give just one.", field="equipment_id")
    scope = context if context is not None else {"equipment_id": equipment_id}
    with recording(actor, urgent=True) as record:
        actor.require(*PLACERS)
        _check_scope(actor.workspace.pk, scope, "equipment_id" if equipment_id else "context")
        ends_at = record.now + timedelta(hours=hours) if hours else None
        stop = place(record, actor.participant, scope, reason, ends_at=ends_at)
    status = status_of(stop, record.now)
    status.warnings = completions.warnings(actor.workspace.pk, scope)
    return status


@verb
def list_stops(
    actor: Actor, /, *, in_force_only: bool = True, offset: Offset = 0, limit: PageSize = 100
) -> list[StopStatus]:
    """Newest first."""
    actor.require(*SEEN_BY)
    now = clock.now(actor.workspace.pk)
    found = Stop.objects.filter(Stop.in_force(now) if in_force_only else Q())
    found = found.filter(workspace=actor.workspace).order_by("-number")
    related = found.select_related("placed_by", "lifted_by", "escalation")
    return [status_of(stop, now) for stop in related[page(offset, limit)]]


@verb
def lift_stop(actor: Actor, /, *, stop_id: Id, reason: Reason) -> StopStatus:
    """Lift a stop, as a quality lead. It revives no go that the stop ended."""
    with recording(actor) as record:
        return status_of(lift(record, actor, find_stop(actor, stop_id), reason), record.now)


def find_stop(actor: Actor, stop_id: str) -> Stop:
    actor.require(*SEEN_BY)
    for stop in Stop.with_ref(actor.workspace.pk, stop_id):
        return stop
    raise NotFound(f"There is no stop {quoted(stop_id)}; see `metis stop list`.")


def place(
    record: Recording,
    placed_by: Participant,
    scope: dict[str, Any],
    reason: str,
    *,
    ends_at: datetime | None = None,
    escalation: Escalation | None = None,
    number: int = 0,  # for a restore, which gives a stop its old id back
) -> Stop:
    """Each person's stop is their own, so that lifting one leaves the others. A retry adds none."""
    said = {"placed_by": placed_by, "reason": reason, "ends_at": ends_at, "escalation": escalation}
    stop = next((one for one in _in_force(record).filter(**said) if one.scope == scope), None)
    if stop is None:
        stop = Stop.objects.create(
            workspace_id=record.workspace_id,
            number=number or Stop.last_number(record.workspace_id) + 1,
            scope=scope,
            reach=asdict(Register(record.workspace_id).reach(scope)),
            placed_at=record.now,
            reminded_at=record.now,
            **said,
        )
        record.event(
            events.STOP_PLACED,
            stop.ref,
            scope=scope,
            until=timestamp(ends_at) if ends_at else None,
            escalation=escalation.ref if escalation else None,
        )
    _end_goes(record, stop)
    return stop


def lift(record: Recording, lead: Actor, stop: Stop, reason: str) -> Stop:
    lead.require_on_record(Role.ESCALATION)
    if not stop.is_in_force(record.now):
        raise Conflict(f"{stop.ref} is not in force, so there is nothing to lift.")
    if Policy.of(record.workspace_id).signed_decisions_only and not lead.signed:
        raise NotAllowed("Lifting a stop must be signed here; do it in the console.")
    record.note_change(stop)  # or a stop that was altered outside Metis could never be lifted
    stop.lifted_at, stop.lifted_by, stop.lift_reason = record.now, lead.participant, reason
    stop.out_of_band = False
    stop.save()
    record.event(events.STOP_LIFTED, stop.ref, signed=lead.signed or None)
    return stop


def follow_names(record: Recording, **_: Any) -> None:
    """After a change to the register or the vocabulary, each stop takes in what is new."""
    if not (in_force := list(_in_force(record).filter(out_of_band=False))):
        return
    register = Register(record.workspace_id)
    for stop in in_force:
        if (reach := asdict(register.reach(stop.scope, Reach(**stop.reach)))) != stop.reach:
            stop.reach = reach
            stop.save()
            record.event(events.STOP_WIDENED, stop.ref, sender=METIS)
            _end_goes(record, stop)


def catch_up(workspace: Workspace) -> None:
    """No stop is forgotten, and none ends in silence."""
    now = clock.now(workspace.pk)
    unlifted = Stop.objects.filter(workspace=workspace, lifted_at=None, told__lt=Stop.Told.ENDED)
    each_due(workspace, unlifted.filter(ends_at__lte=now), _tell_of_its_end)
    soon = unlifted.filter(told=Stop.Told.NOTHING, ends_at__lte=now + NOTICE)
    half_over = soon.filter(ends_at__lte=now + (now - F("placed_at")))
    each_due(workspace, half_over, _tell_of_its_end)
    each_due(workspace, unlifted.filter(reminded_at__lte=now - timedelta(days=1)), _remind)


def status_of(stop: Stop, now: datetime) -> StopStatus:
    return StopStatus.from_row(
        stop,
        stop_id=stop.ref,
        in_force=stop.is_in_force(now),
        where=stop_reach.in_words(stop.scope),
        equipment=as_list(stop.reach["context"].get("equipment_id", [])),
        placed_by=stop.placed_by.uri,
        task_id=stop.escalation.ref if stop.escalation else None,
        lifted_by=stop.lifted_by.uri if stop.lifted_by else None,
    )


def _in_force(record: Recording) -> QuerySet[Stop]:
    in_force = Stop.objects.filter(Stop.in_force(record.now), workspace=record.workspace_id)
    return in_force.order_by("number")


def _check_scope(workspace_id: str, scope: dict[str, Any], argument: str) -> None:
    if not scope:
        raise InvalidInput("names nothing; give a machine, a place or a lot.", field=argument)
    for name in scope.keys() & set(fields.CONDITIONS_ONLY):
        raise InvalidInput(f"has {name}, which a stop does not take; leave it out.", field=argument)
    terms = vocabulary_of(workspace_id)
    for name, values in flattened(scope).items():
        for value in as_list(values):
            if isinstance(value, str) and is_placeholder(name, normalise(value), terms[name]):
                problem = f"has {quoted(value)} for {name}, which names nothing; give its name."
                raise InvalidInput(problem, field=argument)


def _end_goes(record: Recording, stop: Stop) -> None:
    """Ends each go and release that was given for a situation which the stop covers."""
    reach, vocabulary = Reach(**stop.reach), vocabulary_of(record.workspace_id)

    def is_covered(ruling: Ruling) -> bool:
        if ruling.outcome == WorkAction.PROCEED:
            contexts = [(nested(ruling.scope["situation"]), "")]
        else:
            contexts = list(ruling.decision.requests().values_list("context", "role"))
        asked = (gate.Question(Situation.of(c, vocabulary), r, record.now) for c, r in contexts)
        return any(reach.doubts(gate.with_either_role(one)) is not None for one in asked)

    goes = Ruling.objects.filter(
        workspace=record.workspace_id,
        holds_until__gt=record.now,
        outcome__in=[WorkAction.PROCEED, Applicability.APPLIES],
    ).select_related("decision__escalation")
    reason = f"The work was stopped ({stop.ref})."
    ruling_lookup.end_early(record, filter(is_covered, goes.order_by("pk")), reason, sender=METIS)


def _tell_of_its_end(record: Recording, stop: Stop) -> None:
    is_over = stop.ends_at is not None and stop.ends_at <= record.now
    stop.told = Stop.Told.ENDED if is_over else Stop.Told.ENDING
    stop.save()
    action = events.STOP_ENDED if is_over else events.STOP_ENDING
    record.event(action, stop.ref, until=stop.ends_at and timestamp(stop.ends_at))


def _remind(record: Recording, stop: Stop) -> None:
    stop.reminded_at = record.now
    stop.save()
    record.event(events.STOP_REMINDED, stop.ref)
