"""Puts an answer on the chain before it is given.

An answer is worked out without the workspace's lock. Under the lock it is confirmed, or else
worked out again, so it is always what the workspace held at the place of its entry.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from django.db.models import Model

from audit.chain import group_commit, readings
from audit.chain.actions import Action
from audit.chain.group_commit import Draft
from audit.chain.recording import METIS, Recording, recording
from audit.db import prepared, statements
from audit.models import Entry
from audit.people.actors import Actor
from retrieval import events
from retrieval.answer.candidates import Judged
from retrieval.answer.decision import Answer, Judgement, answer_of
from retrieval.answer.results import GateDecision
from retrieval.handover import queue
from retrieval.models import Serving

Reply = TypeVar("Reply", bound=GateDecision)


def answer(
    actor: Actor,
    action: Action,
    judge_at: Callable[[datetime], Judgement],
    reply_with: Callable[[Answer], Reply],
) -> Reply:
    """Both functions only read, and may be called again. `reply_with` may add to the facts."""
    reply: Reply

    def draft_of(judgement: Judgement) -> Draft | None:
        nonlocal reply
        if judgement.writes or actor.participant.is_human:  # whose entry needs a new pseudonym
            return None
        reply = reply_with(given := answer_of(judgement, judgement.handover.shared))
        return Draft(given.facts, partial(_rows_beside, actor, given))

    with readings.reading(actor.workspace.pk, actor.uri) as reading:
        judgement = judge_at(reading.now)
        reading.good_until = judgement.good_until
        draft = draft_of(judgement)
    if draft:
        entry = group_commit.append(reading, action, draft, lambda now: draft_of(judge_at(now)))
        if entry:
            reply.recorded_at_seq = entry.seq  # noqa: F821 - `draft_of` has set it
            return reply  # noqa: F821

    with recording(actor) as record:
        record.began = reading.began
        if draft:  # which has failed once, so the rows that it was compared with are old
            judgement = judge_at(record.now)
        elif not all(readings.confirm(record, [reading], own=reading)):
            with statements.reusing(reading.reads):
                judgement = judge_at(record.now)
        _raise_the_alarm(record, judgement.altered)
        escalation = queue.hand_over(
            record, actor, judgement.asked, judgement.intent, judgement.handover
        )
        reply = reply_with(given := answer_of(judgement, escalation))
        entry = record.event(action, **given.facts)
        prepared.insert(_rows_beside(actor, given, entry))
    reply.recorded_at_seq = entry.seq
    return reply


def _rows_beside(actor: Actor, given: Answer, entry: Entry) -> list[Model]:
    """What was served, and the situation's free text."""
    alike = {"seq": entry.seq, "requester_id": actor.participant.pk, "at": entry.at}
    served = (one.fragment for one in given.served)
    rows: list[Model] = [
        Serving(fragment_id=f.pk, revision_id=f.revision_id, **alike) for f in served
    ]
    if given.free_text:
        given.free_text.seq = entry.seq
        rows.append(given.free_text)
    return rows


def _raise_the_alarm(record: Recording, altered: list[Judged]) -> None:
    """Once a day for each fragment, however often agents ask."""
    for fragment in (one.fragment for one in altered):
        entries = Entry.objects.filter(Entry.about(fragment.ref), workspace=record.workspace_id)
        if not entries.filter(
            action=events.RECORD_INTEGRITY_FAILED.name, at__gt=record.now - timedelta(days=1)
        ).exists():
            record.event(events.RECORD_INTEGRITY_FAILED, fragment.ref, sender=METIS)
