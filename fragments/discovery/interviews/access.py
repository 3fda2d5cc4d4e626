"""Who sees an interview: its worker and its interviewer, and nobody else in any role."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from audit.inputs.texts import Id
from audit.inputs.verbs import Result, verb
from audit.models import Participant
from audit.people.actors import Actor
from audit.people.permissions import workspaces_of
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from fragments.discovery.interviews.script import questions
from fragments.models import Interview

INTERVIEWERS = (Role.REVIEWER, Role.CAPTURE)


class Step(Result):
    name: str
    question: str
    answer: str | None  # empty if it was skipped


class InterviewRecord(Result):
    """It never says what the worker did with a draft, since the interviewer reads it too."""

    interview_id: str
    worker: str
    interviewer: str | None
    topic: str
    context: dict[str, Any]
    is_transcript: bool
    is_finished: bool
    lapses_at: datetime
    steps: list[Step]
    next_question: str | None


@verb
def list_interviews(actor: Actor, /) -> list[InterviewRecord]:
    """The open interviews in which the actor is the worker or the interviewer, newest first."""
    actor.require(Role.WORKER, *INTERVIEWERS)
    return [described(interview) for interview in _seen_by(actor).order_by("-number")]


@verb
def show(actor: Actor, /, *, interview_id: Id) -> InterviewRecord:
    """An interview's questions, its answers so far, and where to resume."""
    return described(find(actor, interview_id))


def given_by(person: Participant) -> QuerySet[Interview]:
    where = workspaces_of(person, Role.WORKER)
    return Interview.objects.open().filter(worker=person.folded_uri, workspace__in=where)


def led_by(person: Participant) -> QuerySet[Interview]:
    where = workspaces_of(person, *INTERVIEWERS)
    return Interview.objects.open().filter(interviewer=person, workspace__in=where)


def find(actor: Actor, interview_id: str) -> Interview:
    """Someone else's is refused just like one that has closed, or never was."""
    for interview in _seen_by(actor).filter(number=Interview.number_in(interview_id)):
        return interview
    raise NotFound(
        f"There is no interview {quoted(interview_id)} for you; it may have lapsed or been erased."
    )


def described(interview: Interview) -> InterviewRecord:
    asked = [] if interview.is_transcript else questions(interview.answers)
    steps = [
        Step(name=one.name, question=str(one.text), answer=interview.answers.get(one.name))
        for one in asked
    ]
    unanswered = [] if interview.finished_at else [s.name for s in steps if s.answer is None]
    return InterviewRecord(
        interview_id=interview.ref,
        worker=interview.worker,
        interviewer=interview.interviewer.uri if interview.interviewer else None,
        topic=interview.topic,
        context=interview.context,
        is_transcript=interview.is_transcript,
        is_finished=bool(interview.finished_at),
        lapses_at=interview.lapses_at,
        steps=steps,
        next_question=next(iter(unanswered), None),
    )


def _seen_by(actor: Actor) -> QuerySet[Interview]:
    theirs = Q(pk__in=[])
    if actor.holds(Role.WORKER):
        theirs |= Q(worker=actor.participant.folded_uri)
    if actor.holds(*INTERVIEWERS):
        theirs |= Q(interviewer=actor.participant)
    interviews = Interview.objects.open().filter(theirs, workspace=actor.workspace)
    return interviews.select_related("interviewer")
