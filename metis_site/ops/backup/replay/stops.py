"""Steps for stops and rulings. A stop comes back with its own scope, and the gate is not asked."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from audit.chain.digests import timestamp
from audit.chain.recording import Recording
from audit.models import Participant
from fragments.conditions.fields import IDENTITY
from metis_site.ops.backup.old_ledger import LostEntry
from metis_site.ops.backup.replay.steps import PLACE, REASON, Replay, Results, StepResult, replays
from retrieval import events, rulings, stops
from retrieval.models import Applicability, Escalation, Ruling, Stop, WorkAction


@replays(events.STOP_PLACED)
def place_stop(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    facts = lost.facts
    if "ruling" in facts:
        # The lost site's upgrade copied a stop of 0.2.0, which is here under an id of its own.
        for stop in _in_force(record):
            until = timestamp(stop.ends_at) if stop.ends_at else None
            if (stop.scope, until) == (facts["scope"], facts["until"]):
                replay.stops[lost.subject].append(stop.pk)
                return
    yield from _place(replay, record, lost, facts["scope"], facts.get("until"))


@replays(events.ESCALATION_DECIDED)
def place_stops_of_0_2(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """Release 0.2.0 recorded no scope. It stopped the equipment and trigger of each situation."""
    for until in (end for _, outcome, end in lost.facts["rulings"] if outcome == "stop"):
        if not (situations := replay.situations(lost.subject)):
            yield StepResult(loss=f"The stop on {lost.subject} is lost. Place it again.")
        for situation in situations:
            names = [name for name in PLACE if name in situation] or IDENTITY
            scope = {n: situation[n] for n in (*names, "trigger_context") if n in situation}
            yield from _place(replay, record, lost, scope, until)


def _place(
    replay: Replay, record: Recording, lost: LostEntry, scope: dict[str, Any], until: str | None
) -> Results:
    """A stop keeps its id where that is free, since the id may be on the machine's tag."""
    ends_at = datetime.fromisoformat(until) if until else None
    if ends_at and ends_at <= record.now:
        return
    task_id = lost.facts.get("escalation", lost.subject)
    is_taken = Stop.with_ref(replay.workspace_id, lost.subject).exists()
    stop = stops.place(
        record,
        Participant.objects.find(lost.sender) or replay.actor.participant,
        scope,
        f"The reason given for {lost.subject} was lost in a restore. Ask the quality lead.",
        ends_at=ends_at,
        escalation=Escalation.with_ref(replay.workspace_id, task_id).first(),
        number=0 if is_taken else Stop.number_in(lost.subject),
    )
    replay.stops[lost.subject].append(stop.pk)
    where = stops.status_of(stop, record.now).where
    yield StepResult(f"Placed {stop.ref} again, where {where}.")


@replays(events.STOP_LIFTED, events.ESCALATION_LIFTED)
def list_lifted_stops(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """A lift lets work go on, so it is not replayed. Release 0.2.0 lifted by the escalation."""
    replayed = replay.stops[lost.subject]
    if lost.action == events.STOP_LIFTED.name:
        lifted = Q(pk__in=replayed) if replayed else Q(number=Stop.number_in(lost.subject))
    elif any(outcome == "stop" for _, outcome in lost.facts["rulings"]):
        lifted = Q(pk__in=replayed) | Q(escalation__number=Escalation.number_in(lost.subject))
    else:
        return
    for stop in _in_force(record).filter(lifted):
        yield StepResult(
            loss=f"{stop.ref} was lifted after the backup, and is in force again. Have a quality "
            "lead lift it again if the work may go on."
        )


@replays(events.ESCALATION_LIFTED)
def end_rulings(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for ruling in rulings.in_force_in([replay.workspace_id]).filter(pk__in=lost.rows(Ruling)):
        if ruling.outcome in (WorkAction.PROCEED, Applicability.APPLIES):
            rulings.lift_ruling(replay.actor, ruling_id=ruling.ref, reason=REASON)
            yield StepResult(f"Ended the ruling {ruling.ref}.")
        else:
            yield StepResult(loss=f"The refusal {ruling.ref} was ended, and is in force again.")


def _in_force(record: Recording) -> QuerySet[Stop]:
    in_force = Stop.objects.filter(Stop.in_force(record.now), workspace=record.workspace_id)
    return in_force.order_by("number")
