"""A worker's side of questions to the crew. Each verb is for the worker alone: no relay may act."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import F, QuerySet
from django.utils import timezone
from pydantic import Field

from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Account, Id
from audit.doors.verbs import Result, verb
from audit.models import Participant
from audit.people.actors import Actor
from audit.people.permissions import workspaces_of
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from fragments import events, storing
from fragments.conditions.validation import ConditionsInput, Value
from fragments.conditions.vocabulary import as_list, normalise
from fragments.discovery import addressing, questions
from fragments.discovery.models import QuestionState
from fragments.models import (
    Addressee,
    Answer,
    Asset,
    Fragment,
    Interest,
    Procedure,
    ProcedureLink,
    Question,
    Term,
)
from fragments.models.fragment import Attribution
from fragments.stores.models import Store

MOST_CHOSEN = 100
Chosen = Annotated[list[Value], Field(max_length=MOST_CHOSEN)]


class Places(Result):
    area: list[str]
    line: list[str]
    equipment_family: list[str]
    weekly_notice: bool


class WaitingQuestion(Result):
    question_id: str
    text: str
    context: dict[str, Any]
    lapses_at: datetime


class Replied(Result):
    question_id: str
    note: str
    fragment_id: str | None = None


@verb
def choose_places(
    actor: Actor,
    /,
    *,
    area: Chosen | None = None,
    line: Chosen | None = None,
    equipment_family: Chosen | None = None,
    weekly_notice: Annotated[bool, Field(description="Sent whether or not you are asked.")] = False,
) -> Places:
    """Say what you want to be asked about, in place of any earlier choice. None means nothing."""
    given = zip(Interest.FIELDS, (area, line, equipment_family), strict=True)
    places = {name: _distinct(values) for name, values in given if values}
    with recording(actor) as record:
        actor.require(Role.WORKER)
        if (places, weekly_notice) != _chosen(actor):
            _own(actor).delete()
            if places or weekly_notice:
                Interest.objects.create(
                    workspace=actor.workspace,
                    participant=actor.participant,
                    places=places,
                    weekly_notice=weekly_notice,
                )
            record.event(events.QUESTION_PLACES_CHOSEN)
    addressing.send(actor.workspace)
    return show_places(actor)


@verb
def show_places(actor: Actor, /) -> Places:
    """What you have chosen to be asked about."""
    actor.require(Role.WORKER)
    chosen, notice = _chosen(actor)
    return Places(weekly_notice=notice, **{name: chosen.get(name, []) for name in Interest.FIELDS})


@verb
def list_my_questions(actor: Actor, /) -> list[WaitingQuestion]:
    """The questions that wait for you, oldest first."""
    actor.require(Role.WORKER)
    return [
        WaitingQuestion(
            question_id=one.ref, text=one.text, context=one.conditions, lapses_at=one.lapses_at
        )
        for one in waiting_for(actor.participant).filter(workspace=actor.workspace)
    ]


@verb
def answer_question(
    actor: Actor,
    /,
    *,
    question_id: Id,
    account: Annotated[Account, Field(description="What you do, and what tells you to.")],
    consent: Annotated[Literal["granted"], Field(description="Nothing is kept without it.")],
    attribution: Attribution = Attribution.ROLE,
    context: ConditionsInput | None = None,
) -> Replied:
    """Offer your own words, under the question's conditions unless you give others."""
    with recording(actor) as record:
        question = _take_up(actor, question_id)
        fragment = storing.offer_know_how(
            actor,
            account=account,
            context=question.conditions if context is None else context,
            attribution=attribution,
        )
        Answer.objects.create(workspace=actor.workspace, question=question, fragment=fragment)
        _link_procedure(record, question, fragment)
        sender = fragment.consent.pseudonym.uri
        record.event(events.QUESTION_ANSWERED, fragment.ref, sender=sender, question=question.ref)
        if questions.answers_to(question).count() >= question.enough:
            addressing.close(record, question, QuestionState.ANSWERED, sender=METIS)
    note = "It is kept, and goes to the reviewers. You can withdraw it at any time."
    return Replied(question_id=question.ref, fragment_id=fragment.ref, note=note)


@verb
def pass_question(actor: Actor, /, *, question_id: Id) -> Replied:
    """Take a question off your list. Nothing goes on the record, and nobody is told."""
    with recording(actor):
        question = _take_up(actor, question_id)
    return Replied(question_id=question.ref, note="It is off your list. Nobody is told.")


def waiting_for(worker: Participant) -> QuerySet[Question]:
    mine = Addressee.objects.filter(participant=worker, is_done=False).values("question")
    found = Question.objects.filter(pk__in=mine, workspace__in=workspaces_of(worker, Role.WORKER))
    in_time = found.filter(lapses_at__gt=timezone.now())
    in_time = in_time.filter(lapses_at__gt=F("workspace__chain__time"))  # the clock may be behind
    return in_time.select_related("workspace", "pattern").order_by("asked_at", "number")


def places_to_offer(actor: Actor) -> dict[str, list[str]]:
    """For each field: the worker's own choices, and the values that the workspace knows."""
    workspace, chosen = actor.workspace, _chosen(actor)[0]
    asked = Question.objects.filter(workspace=workspace).order_by("-number")[: questions.MOST_OPEN]
    contexts = list(asked.values_list("conditions", flat=True))
    offered = {}
    for name in Interest.FIELDS:
        known = [
            *(value for context in contexts for value in as_list(context.get(name, []))),
            *Asset.objects.filter(workspace=workspace).values_list(name, flat=True).distinct(),
            *Term.objects.filter(workspace=workspace, field=name).values_list("term", flat=True),
        ]
        offered[name] = _distinct([*chosen.get(name, ()), *filter(None, known)])
    return offered


def _take_up(actor: Actor, question_id: str) -> Question:
    actor.require(Role.WORKER)
    mine = waiting_for(actor.participant).filter(workspace=actor.workspace)
    for question in mine.filter(number=Question.number_in(question_id)):
        addressee = Addressee.objects.filter(question=question, participant=actor.participant)
        addressee.update(is_done=True)
        return question
    raise NotFound(
        f"No question {quoted(question_id)} waits for you. It may have closed, but you can still "
        "share what you know."
    )


def _link_procedure(record: Recording, question: Question, fragment: Fragment) -> None:
    """So that reviewers read the answer beside the procedure that the pattern departs from."""
    source = question.pattern.procedure if question.pattern else ""
    procedures = Procedure.objects.filter(workspace=record.workspace_id, store=Store.PROCEDURAL)
    for procedure in procedures.filter(source=source):
        ProcedureLink.objects.get_or_create(
            workspace_id=record.workspace_id, fragment=fragment, procedure=procedure
        )


def _own(actor: Actor) -> QuerySet[Interest]:
    return Interest.objects.filter(workspace=actor.workspace, participant=actor.participant)


def _chosen(actor: Actor) -> tuple[dict[str, list[str]], bool]:
    return _own(actor).values_list("places", "weekly_notice").first() or ({}, False)


def _distinct(values: list[str]) -> list[str]:
    """In order, and each in the spelling that came first."""
    spellings = {normalise(value): value for value in reversed(values)}
    return [spellings[key] for key in sorted(spellings)]
