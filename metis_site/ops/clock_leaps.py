"""What happens when the server's clock leaps, and how the operator puts it right."""

from datetime import date, datetime, timedelta

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from pydantic import Field

from audit.chain import clock
from audit.chain.digests import timestamp
from audit.chain.recording import Recording, recording
from audit.doors.verbs import Result, verb
from audit.models import ApiKey, Chain, Workspace
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import Conflict, NotAllowed
from fragments.models import Fragment, Whisper
from metis_site import events
from metis_site.notifications import outbox
from metis_site.notifications.models import Kind
from metis_site.notifications.notices import Notice
from retrieval.models import Escalation, Ruling, Stop

# Noticing that the clock has leapt forward, and the operator's word that the new time is right.


class ClockStatus(Result):
    workspace: str
    time: datetime = Field(description="The workspace's time, by which everything ends.")
    server_clock: datetime
    leapt_from: datetime | None = Field(description="Set while a leap is unconfirmed.")
    is_ahead: bool = Field(description="Whether the server's clock is behind the workspace's time.")

    @property
    def advice(self) -> str:
        """What is wrong and what the operator should do, or nothing if all is well."""
        time, said = _minute(self.time), []
        if self.leapt_from:
            said.append(
                f"The time leapt from {_minute(self.leapt_from)} to {time}, so the sweep lapses, "
                "expires and signs nothing."
            )
        if self.is_ahead:
            said.append(
                f"The workspace's time, {time}, is ahead of the server's clock, "
                f"{_minute(self.server_clock)}. Correct the clock or, if it is right, "
                "run `metis clock reset` with today's date."
            )
        elif self.leapt_from:
            said.append(
                "Correct the server's clock or, if it is right, "
                "run `metis clock confirm` with today's date."
            )
        return " ".join(said)


def status_of(chain: Chain, server_clock: datetime | None = None) -> ClockStatus:
    server_clock = server_clock or timezone.now()
    time = clock.time_of(chain, server_clock)
    return ClockStatus(
        workspace=chain.pk,
        time=time,
        server_clock=server_clock,
        leapt_from=chain.steady_until if clock.has_leapt(chain, time) else None,
        is_ahead=time - server_clock > clock.SKEW,
    )


@verb
def show_clock(actor: Actor, /) -> ClockStatus:
    """The workspace's time, and whether it can be trusted."""
    actor.require(*Role)
    return status_of(Chain.objects.get(pk=actor.workspace.pk))


@verb
def confirm_clock(actor: Actor, /, *, today: date) -> ClockStatus:
    """Say that the time after a leap is right, as after a long shutdown. The sweep then goes on."""
    with recording(actor) as record:
        chain = record.writer.chain
        status = status_of(chain, record.writer.clock_read)
        vouch_for(actor, status, today)
        if status.is_ahead:
            raise Conflict(f"{chain.pk} is not confirmed. {status.advice}")
        if status.leapt_from:
            clock.settle(chain, record.now, record.writer.clock_read)
            record.event(events.CLOCK_CONFIRMED, leapt_from=timestamp(status.leapt_from))
    return show_clock(actor)


def vouch_for(actor: Actor, status: ClockStatus, today: date) -> None:
    """The operator types the date from a calendar, so a wrong clock is not waved through."""
    if not actor.is_operator:
        raise NotAllowed("Only the site's operator vouches for the time, with `metis clock`.")
    if today != timezone.localdate(status.server_clock):
        raise Conflict(
            f"today is {today}, but the server's clock reads {_minute(status.server_clock)}; "
            "correct the clock first."
        )


def watch(workspace: Workspace) -> ClockStatus:
    """Each sweep notes the time, so that a quiet week is no leap. Admins hear of a leap once."""
    with recording(Actor.metis(workspace)) as record:
        chain, server_clock = record.writer.chain, record.writer.clock_read
        status = status_of(chain, server_clock)
        if not status.leapt_from:
            chain.leapt_to = None  # the clock may have been corrected
            clock.advance(chain, record.now, server_clock)
            chain.save(update_fields=["leapt_to", *clock.COLUMNS])
        elif not chain.leapt_to:
            # The time stays where it was, so that correcting the clock is all that is needed.
            chain.leapt_to = record.now
            chain.save(update_fields=["leapt_to"])
            outbox.enqueue(chain.pk, [_notice(status)], record.now)
    return status


def _notice(status: ClockStatus) -> Notice:
    details = {"reason": f"Please tell the site's operator. {status.advice.rstrip('.')}"}
    notice = Notice(Kind.CLOCK_LEAPT, "Clock", reverse("admin:index"), details, urgent=True)
    return notice.to(holders(status.workspace, Role.ADMIN))


def _minute(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M %Z}"


# The way back, for a workspace whose time was carried ahead by a clock that is now corrected.
#
# Entries keep the dates that they were given. What is mended is every deadline that was counted
# from one of those dates, and that would otherwise last for too long.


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
        status = status_of(record.writer.chain, now)
        vouch_for(actor, status, today)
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
