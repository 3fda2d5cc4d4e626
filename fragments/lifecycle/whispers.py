"""A whisper's life: asked within the worker's budget, then closed once, whatever closes it."""

from collections import Counter
from datetime import datetime, timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from audit.chain import clock
from audit.chain.bulk import each_due
from audit.chain.recording import METIS, Recording
from audit.models import Participant, Policy, Pseudonym, Workspace
from fragments import events, recurrence, signals
from fragments.models import Addressee, Fragment, Observation, Whisper
from fragments.models.capture import OPEN, Purpose, Response, WhisperState
from fragments.states import State


def waiting(now: datetime) -> QuerySet[Whisper]:
    """Read from the clock, whether or not a sweep has run."""
    whispers = Whisper.objects.filter(state=WhisperState.WAITING, lapses_at__gt=now)
    whispers = whispers.filter(lapses_at__gt=F("workspace__chain__time"))  # the clock may be behind
    related = ("pseudonym__participant", "observation", "fragment__revision")
    return whispers.select_related(*related).order_by("asked_at", "number")


def waiting_for(worker: Participant) -> QuerySet[Whisper]:
    return waiting(timezone.now()).filter(pseudonym__participant=worker).select_related("workspace")


def budget_left(
    record: Recording, worker: Participant | None, *, with_questions: bool = True
) -> int:
    """How many more whispers a worker may be asked now. Questions to the crew count as whispers.

    A forecast for someone else leaves them out, or it would show who was asked a question.
    """
    policy = Policy.of(record.workspace_id)
    whispers, addressees = _recent(policy)
    asked = whispers.filter(pseudonym__participant=worker).count()
    if with_questions:
        asked += addressees.filter(participant=worker).count()
    return policy.whisper_budget - asked


def spent(policy: Policy) -> Counter[int]:
    """How much of their budget each worker has used, by primary key."""
    whispers, addressees = _recent(policy)
    asked = Counter(whispers.values_list("pseudonym__participant", flat=True))
    return asked + Counter(addressees.values_list("participant", flat=True))


def window_start(policy: Policy) -> datetime:
    return clock.now(policy.workspace_id) - timedelta(hours=policy.whisper_window_hours)


def _recent(policy: Policy) -> tuple[QuerySet[Whisper], QuerySet[Addressee]]:
    recent = {"workspace": policy.workspace_id, "asked_at__gt": window_start(policy)}
    return Whisper.objects.filter(**recent), Addressee.objects.filter(**recent)


def ask(record: Recording, whisper: Whisper) -> None:
    patience = timedelta(hours=Policy.of(record.workspace_id).whisper_lapse_hours)
    whisper.state, whisper.asked_at = WhisperState.WAITING, record.now
    whisper.lapses_at = record.now + patience
    whisper.save()
    entry = record.event(events.WHISPER_ASKED, _subject(whisper), sender=METIS, whisper=whisper.ref)
    record.call(
        "whisper.ask",
        METIS,
        to=[whisper.pseudonym.uri],
        task_id=entry.task_id,
        whisper_id=whisper.ref,
        question=whisper.question,
        options=[{"id": option} for option in Response.values],
        deadline_ms=int(patience.total_seconds()) * 1_000,
        default_if_lapsed=Response.DEFER.value,
    )


def ask_or_queue(record: Recording, whisper: Whisper) -> None:
    if budget_left(record, whisper.worker) > 0:
        ask(record, whisper)
        return
    whisper.state = WhisperState.QUEUED
    whisper.save()
    record.event(events.WHISPER_QUEUED, _subject(whisper), sender=METIS, whisper=whisper.ref)


def go_back_to_worker(
    record: Recording, fragment: Fragment, purpose: Purpose, wording: str
) -> None:
    """Ask a fragment's contributor about it. That spends their budget like any whisper."""
    pseudonym: Pseudonym = fragment.consent.pseudonym
    whisper = Whisper(
        workspace_id=fragment.workspace_id,
        purpose=purpose,
        fragment=fragment,
        pseudonym=pseudonym,
        wording=wording,
        created_at=record.now,
    )
    ask_or_queue(record, whisper)


def open_about(fragment: Fragment) -> QuerySet[Whisper]:
    return fragment.whispers.filter(state__in=OPEN)


def close(record: Recording, whisper: Whisper, state: WhisperState) -> None:
    """Erase the words. Any that the worker agreed to are in a revision by now."""
    whisper.state, whisper.closed_at = state, record.now
    whisper.erase("wording")
    if whisper.observation:
        whisper.observation.erase(*Observation.WORDS)


def cancel_open(record: Recording, fragment: Fragment) -> None:
    for whisper in open_about(fragment):
        _erase_suggestion(whisper)
        close(record, whisper, WhisperState.CANCELLED)
        record.event(events.WHISPER_CANCELLED, fragment.ref, sender=METIS, whisper=whisper.ref)


def close_unagreed(record: Recording, whisper: Whisper, state: WhisperState) -> None:
    """Close a whisper whose wording the worker did not agree to."""
    _erase_suggestion(whisper)
    close(record, whisper, state)


def end_re_elicitation(record: Recording, whisper: Whisper) -> None:
    """With no agreement, a fragment that was sent back is held. A no takes consent back too."""
    if whisper.purpose != Purpose.RE_ELICITATION:
        return
    fragment = whisper.about
    if whisper.response and not whisper.consented:  # they saw their own words, and said no
        recurrence.drop_case(record, fragment)
        fragment.consent.revision = None
        fragment.consent.save()
    fragment.state = State.HELD
    fragment.save()


def catch_up(workspace: Workspace) -> None:
    """Lapse the overdue whispers, and ask the queued ones that now have room."""
    whispers = Whisper.objects.filter(workspace=workspace)
    overdue = whispers.filter(state=WhisperState.WAITING, lapses_at__lte=clock.now(workspace.pk))
    queued = whispers.filter(state=WhisperState.QUEUED)
    each_due(workspace, overdue, _lapse)
    each_due(workspace, queued.filter(pk__in=_next_in_line(workspace, queued)), _ask_if_room)


def _next_in_line(workspace: Workspace, queued: QuerySet[Whisper]) -> list[int]:
    """A load can queue thousands, and only each worker's next few are worth a transaction."""
    if not queued.exists():
        return []
    policy = Policy.of(workspace.pk)
    asked = spent(policy)
    full = [worker for worker in asked if worker and asked[worker] >= policy.whisper_budget]
    chosen = []
    waiting_in_line = queued.exclude(pseudonym__participant__in=full).order_by("number")
    for pk, worker in waiting_in_line.values_list("pk", "pseudonym__participant"):
        asked[worker] += 1
        if asked[worker] <= policy.whisper_budget:
            chosen.append(pk)
    return chosen[:500]


def _ask_if_room(record: Recording, whisper: Whisper) -> None:
    if budget_left(record, whisper.worker) > 0:
        ask(record, whisper)


def _lapse(record: Recording, whisper: Whisper) -> None:
    record.writer.lapse(whisper.ref, record.now)
    close_unagreed(record, whisper, WhisperState.LAPSED)
    end_re_elicitation(record, whisper)
    record.event(events.WHISPER_LAPSED, _subject(whisper), whisper=whisper.ref)
    if whisper.purpose == Purpose.REWORDING:
        signals.rewording_settled.send(Whisper, record=record, whisper=whisper, agreed=None)


def _erase_suggestion(whisper: Whisper) -> None:
    """A reviewer's wording is in the proposal too, and must go from there."""
    if whisper.purpose == Purpose.REWORDING:
        since = whisper.about.revisions.filter(created_at__gte=whisper.created_at)
        for revision in since.filter(account=whisper.wording):
            revision.erase("account")


def _subject(whisper: Whisper) -> str:
    return whisper.fragment.ref if whisper.fragment else ""
