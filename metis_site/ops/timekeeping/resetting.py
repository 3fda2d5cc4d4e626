"""The way back, for a workspace whose time was carried ahead by a clock that is now corrected.

Entries keep the dates that they were given. What is mended is every deadline that was counted from
one of those dates, and that would otherwise last for too long.
"""

from datetime import date, datetime, timedelta

from django.db.models import Q

from audit.chain import clock
from audit.chain.digests import timestamp
from audit.chain.recording import Recording, recording
from audit.inputs.verbs import Result, verb
from audit.models import ApiKey
from audit.people.actors import Actor
from fragments.models import Fragment, Whisper
from metis_site import events
from metis_site.ops.timekeeping import leaps
from retrieval.models import Escalation, Ruling, Stop


class Reset(Result):
    workspace: str
    was: datetime | None = None  # none if its time was not ahead, so that nothing was done
    rulings_ended: int = 0
    deadlines_moved: int = 0


@verb
def reset_clock(actor: Actor, /, *, today: date) -> Reset:
    """Set the workspace's time back to the server's clock, on record. No ended release returns."""
    with recording(actor) as record:
        was, now = record.now, record.writer.clock_read
        status = leaps.status_of(record.writer.chain, now)
        leaps.vouch_for(actor, status, today)
        if not status.is_ahead:
            return Reset(workspace=record.workspace_id)
        record.now = now
        clock.settle(record.writer.chain, now, now)
        ended = _end_rulings(record, was)
        movers = (
            _move_stops,
            _move_review_dates,
            _move_key_expiries,
            _move_whispers,
            _move_escalations,
        )
        moved = sum(move(record, was - now) for move in movers)
        record.event(events.CLOCK_RESET, was=timestamp(was))
    return Reset(workspace=record.workspace_id, was=was, rulings_ended=ended, deadlines_moved=moved)


def _end_rulings(record: Recording, was: datetime) -> int:
    """End those that had ended already, and those that were made under the wrong time."""
    rulings = Ruling.objects.filter(
        Q(holds_until__lte=was) | Q(decision__decided_at__gt=record.now),
        workspace=record.workspace_id,
        holds_until__gt=record.now,
    )
    for ruling in rulings:
        ruling.holds_until = record.now
        ruling.save()
    return len(rulings)


def _move_stops(record: Recording, ahead: timedelta) -> int:
    """Ending a stop would let work go on, so it holds as long as it would by a right clock."""
    stops = Stop.objects.filter(
        Q(reminded_at__gt=record.now) | Q(ends_at__gt=record.now, told__gt=Stop.Told.NOTHING),
        workspace=record.workspace_id,
        lifted_at=None,
    )
    for stop in stops:
        if stop.placed_at > record.now:
            _move(stop, stop.placed_at - record.now, "placed_at", "ends_at")
        stop.reminded_at, stop.told = record.now, Stop.Told.NOTHING
        stop.save()
    return len(stops)


def _move_review_dates(record: Recording, ahead: timedelta) -> int:
    fragments = Fragment.objects.filter(workspace=record.workspace_id, promoted_at__gt=record.now)
    for fragment in fragments:
        _move(fragment, ahead, "promoted_at", "review_due_at")
        if fragment.usable_until and fragment.review_due_at:
            fragment.usable_until = min(fragment.usable_until, fragment.review_due_at)
        fragment.save()
    return len(fragments)


def _move_key_expiries(record: Recording, ahead: timedelta) -> int:
    keys = ApiKey.objects.filter(workspace=record.workspace_id, created_at__gt=record.now)
    for key in keys:
        _move(key, ahead, "created_at", "expires_at")
        key.save()
    return len(keys)


def _move_whispers(record: Recording, ahead: timedelta) -> int:
    """Each counts as asked now, since a lapse erases words and so must not come early."""
    whispers = Whisper.objects.filter(workspace=record.workspace_id, asked_at__gt=record.now)
    for whisper in whispers:
        _move(whisper, (whisper.asked_at or record.now) - record.now, "asked_at", "lapses_at")
        whisper.save()
    return len(whispers)


def _move_escalations(record: Recording, ahead: timedelta) -> int:
    """Otherwise they would not be chased until the wrong date came."""
    waiting = Escalation.objects.filter(
        workspace=record.workspace_id, closed_at=None, waiting_since__gt=record.now
    )
    for escalation in waiting:
        _move(escalation, ahead, "waiting_since")
        escalation.save()
    return len(waiting)


def _move(row: object, back: timedelta, *fields: str) -> None:
    for name in fields:
        if moment := getattr(row, name):
            setattr(row, name, moment - back)
