"""Asking the crew a question, and reading the answers. Nothing here says who was asked."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext_lazy
from pydantic import Field

from audit.chain import clock
from audit.chain.recording import recording
from audit.doors.arguments import Id, Note, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.people.actors import Actor
from audit.people.roles import READERS
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments import events, wording
from fragments.conditions.validation import ConditionsInput
from fragments.discovery import addressing, patterns
from fragments.discovery.models import QuestionState
from fragments.discovery.patterns import ASKERS, SEEN_BY, PatternReport
from fragments.models import Fragment, Question
from fragments.states import State

ENOUGH = 3
DAYS = 14
MOST_OPEN = 100
NOBODY = gettext_lazy(
    "No worker has chosen a place that this question covers, so it reaches nobody yet. "
    "Ask the crew to choose on their own page, or ask about a wider place."
)


class QuestionSummary(Result):
    question_id: str
    text: str
    context: dict[str, Any]
    pattern_id: str | None
    state: QuestionState
    answer_count: int
    enough: int
    asked_at: datetime
    lapses_at: datetime


class AnswerReport(Result):
    fragment_id: str
    account: str
    context: dict[str, Any]
    contributor: str
    state: str


class QuestionReport(QuestionSummary):
    goes_to: dict[str, list[str]]  # workers who chose any of these. Empty means any choice at all
    warning: str | None  # if it is open, and no worker has chosen any of them
    pattern: PatternReport | None
    answers: list[AnswerReport] | None = None  # only for those who may read fragments


@verb
def ask_question(
    actor: Actor,
    /,
    *,
    text: Annotated[Note | None, Field(description="Name nobody. Default: the pattern's.")] = None,
    context: ConditionsInput | None = None,
    pattern_id: Annotated[Id | None, Field(description="The pattern that is its evidence.")] = None,
    topic_id: Annotated[Id | None, Field(description="Its row in Where to ask.")] = None,
    enough: Annotated[int, Field(ge=1, le=20, description="Answers that close it.")] = ENOUGH,
    days: Annotated[int, Field(ge=1, le=90, description="Until it lapses.")] = DAYS,
) -> QuestionReport:
    """Ask the workers who have chosen the area, line or kind of machine in the context."""
    with recording(actor) as record:
        actor.require(*ASKERS)
        pattern = patterns.find(actor, pattern_id) if pattern_id else None
        if pattern:
            text = text or wording.question_about(pattern)
            context = pattern.context if context is None else context
        if not text:
            raise InvalidInput("is missing; give the question, or a pattern.", field="text")
        waiting = list(addressing.still_open(actor.workspace.pk, record.now))
        twins = (one for one in waiting if (one.text, one.conditions) == (text, context or {}))
        if (question := next(twins, None)) is None:  # otherwise this is a second tap, or a retry
            if len(waiting) >= MOST_OPEN:
                raise Conflict(f"{MOST_OPEN} questions are open, which is the limit; close some.")
            question = Question.objects.create(
                workspace=actor.workspace,
                text=text,
                conditions=context or {},
                pattern=pattern,
                topic=pattern.ref if pattern else topic_id or "",
                enough=enough,
                author=actor.participant,
                asked_at=record.now,
                lapses_at=record.now + timedelta(days=days),
            )
            record.event(events.QUESTION_ASKED, question.ref, pattern=pattern and pattern.ref)
    addressing.send(actor.workspace)
    return show_question(actor, question_id=question.ref)


@verb
def list_questions(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize | None = None
) -> list[QuestionSummary]:
    """Newest first."""
    actor.require(*SEEN_BY)
    rows = counted(Question.objects.filter(workspace=actor.workspace)).order_by("-number")
    now = clock.now(actor.workspace.pk)
    return [_summary(row, now) for row in rows[page(offset, limit)]]


@verb
def show_question(actor: Actor, /, *, question_id: Id) -> QuestionReport:
    """A question with its evidence. Reviewers and auditors get the answers too."""
    actor.require(*SEEN_BY)
    question = _find(actor, question_id)
    answers = [
        AnswerReport(
            fragment_id=fragment.ref,
            account=fragment.agreed.account,
            context=fragment.current.conditions,
            contributor=fragment.consent.credit,
            state=fragment.state,
        )
        for fragment in answers_to(question)
    ]
    summary = _summary(question, clock.now(actor.workspace.pk))
    places = addressing.places_of(actor.workspace.pk, question.conditions)
    is_open = summary.state == QuestionState.OPEN
    is_unheard = is_open and not addressing.is_chosen(actor.workspace.pk, places)
    return QuestionReport(
        **dict(summary),
        goes_to=places,
        warning=str(NOBODY) if is_unheard else None,
        pattern=patterns.report_of(question.pattern) if question.pattern else None,
        answers=answers if actor.holds(*READERS) else None,
    )


@verb
def close_question(actor: Actor, /, *, question_id: Id, erase: bool = False) -> QuestionReport:
    """Stop asking. With `erase`, its words go too. Answers stay their workers' own."""
    with recording(actor) as record:
        actor.require(*ASKERS)
        question = _find(actor, question_id)
        if question.state_at(record.now) == QuestionState.OPEN:
            addressing.close(record, question, QuestionState.CLOSED)
        elif not erase:
            raise Conflict(f"{question.ref} is no longer open.")
        if erase:
            question.erase(*Question.WORDS, may_wait=False)
            record.event(events.QUESTION_ERASED, question.ref)
    return show_question(actor, question_id=question.ref)


def answers_to(question: Question) -> QuerySet[Fragment]:
    standing = Fragment.objects.filter(answers__question=question).exclude(state=State.WITHDRAWN)
    related = ("revision", "consent__revision", "consent__pseudonym__participant")
    return standing.select_related(*related).order_by("number")


def counted(questions: QuerySet[Question]) -> QuerySet[Any]:
    standing = ~Q(answers__fragment__state=State.WITHDRAWN)
    return questions.select_related("pattern").annotate(
        answer_count=Count("answers", filter=standing)
    )


def _find(actor: Actor, question_id: str) -> Question:
    question: Question | None = counted(Question.with_ref(actor.workspace.pk, question_id)).first()
    if question is None:
        raise NotFound(f"There is no question {quoted(question_id)}; see `metis question list`.")
    return question


def _summary(question: Any, now: datetime) -> QuestionSummary:
    return QuestionSummary.from_row(
        question,
        question_id=question.ref,
        context=question.conditions,
        pattern_id=question.pattern and question.pattern.ref,
        state=question.state_at(now),
    )
