"""Opening an interview, and who sees it: its worker and its interviewer, and nobody else."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from django.db.models import Q, QuerySet
from pydantic import Field

from audit.chain.recording import Recording
from audit.doors.arguments import Note, Uri
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result
from audit.models import Participant
from audit.people.actors import Actor
from audit.people.permissions import holders, workspaces_of
from audit.people.roles import MEMBER_READERS, Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, quoted
from fragments.interviewing.script import questions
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


def given_by(person: Participant) -> QuerySet[Interview]:
    where = workspaces_of(person, Role.WORKER)
    return Interview.objects.open().filter(worker=person.folded_uri, workspace__in=where)


def led_by(person: Participant) -> QuerySet[Interview]:
    where = workspaces_of(person, *INTERVIEWERS)
    return Interview.objects.open().filter(interviewer=person, workspace__in=where)


def find(actor: Actor, interview_id: str) -> Interview:
    """Someone else's is refused just like one that has closed, or never was."""
    for interview in seen_by(actor).filter(number=Interview.number_in(interview_id)):
        return interview
    raise NotFound(
        f"There is no interview {quoted(interview_id)} for you; it may have lapsed or been erased."
    )


def is_worker(actor: Actor, interview: Interview) -> bool:
    """Words that have gone to the worker as a draft are shown to nobody else.

    They leave the interviewer's page when they are sent, and not when they are refused, so that
    the page keeps no refused words and still does not say what the worker chose.
    """
    return interview.worker == actor.participant.folded_uri


def described(interview: Interview, actor: Actor) -> InterviewRecord:
    has_gone = interview.finished_at and not is_worker(actor, interview)
    asked = [] if interview.is_transcript or has_gone else questions(interview.answers)
    steps = [
        Step(name=one.name, question=str(one.text), answer=interview.answers.get(one.name))
        for one in asked
    ]
    unanswered = [] if interview.finished_at else [s.name for s in steps if s.answer is None]
    return InterviewRecord.from_row(
        interview,
        interview_id=interview.ref,
        interviewer=interview.interviewer.uri if interview.interviewer else None,
        is_finished=bool(interview.finished_at),
        steps=steps,
        next_question=next(iter(unanswered), None),
    )


def seen_by(actor: Actor) -> QuerySet[Interview]:
    theirs = Q(pk__in=[])
    if actor.holds(Role.WORKER):
        theirs |= Q(worker=actor.participant.folded_uri)
    if actor.holds(*INTERVIEWERS):
        theirs |= Q(interviewer=actor.participant)
    interviews = Interview.objects.open().filter(theirs, workspace=actor.workspace)
    return interviews.select_related("interviewer")


# Opening an interview, and keeping it open while it is worked on.

KEPT_FOR = timedelta(days=14)
MOST_UNDER_WAY = 10  # between one worker and one interviewer

Topic = Annotated[Note | None, Field(description="What it is about. The worker sees it.")]
Worker = Annotated[Uri, Field(description="The worker, as human:NAME.")]


def new_interview(record: Recording, actor: Actor, worker: str | None, **given: Any) -> Interview:
    """Unsaved, unless the very same one is under way: a second tap must not make two."""
    people = _people(actor, worker)
    under_way = Interview.objects.open().filter(workspace=actor.workspace, finished_at=None)
    others = list(under_way.filter(**people))
    for other in others:
        if not other.answers and all(getattr(other, name) == given[name] for name in given):
            return other
    if len(others) >= MOST_UNDER_WAY:
        said = _("%(most)s such interviews are under way; finish or erase one.")
        raise Conflict(said % {"most": MOST_UNDER_WAY})
    return Interview(workspace=actor.workspace, started_at=record.now, **people, **given)


def keep(record: Recording, interview: Interview) -> None:
    interview.lapses_at = record.now + KEPT_FOR
    interview.save()


def _people(actor: Actor, worker: str | None) -> dict[str, Any]:
    uri = (worker or actor.uri).lower()
    if uri == actor.participant.folded_uri:
        if not actor.holds(Role.WORKER):
            raise NotAllowed(f"{actor.uri} is not a worker here; name the one to interview.")
        return {"worker": uri, "interviewer": None}
    actor.require(*INTERVIEWERS)
    if not uri.startswith("human:"):
        raise InvalidInput(f"is {quoted(uri)}, but a worker is a human.", field="worker")
    # Telling a reviewer would let them try names until they found who has just been enrolled.
    may_be_told = actor.holds(Role.CAPTURE, *MEMBER_READERS)
    if may_be_told and not holders(actor.workspace.pk, Role.WORKER).filter(folded_uri=uri).exists():
        raise NotFound(
            f"is {quoted(uri)}, who is not a worker here; an admin can add them.", field="worker"
        )
    return {"worker": uri, "interviewer": actor.participant}
