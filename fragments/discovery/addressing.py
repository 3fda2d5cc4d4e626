"""Puts open questions to the workers who chose them, as each one's budget allows, and closes them.

Nothing here goes on the chain or in the mail, and nothing returns who was asked, or how many.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from audit.chain import clock
from audit.chain.bulk import each_due
from audit.chain.recording import METIS, Recording, recording
from audit.db.upkeep import scrub_write_ahead_log
from audit.events import Action
from audit.models import Participant, Policy, Workspace
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments import events
from fragments.conditions.vocabulary import Vocabulary, as_list, normalise
from fragments.discovery.models import QuestionState
from fragments.lifecycle import whispers
from fragments.models import Addressee, Answer, Asset, Fragment, Interest, Question
from fragments.terms import vocabulary_of

Place = tuple[str, str]  # a field, and a normalised term

_CLOSINGS: dict[str, Action] = {
    QuestionState.ANSWERED: events.QUESTION_SATISFIED,
    QuestionState.LAPSED: events.QUESTION_LAPSED,
    QuestionState.CLOSED: events.QUESTION_CLOSED,
}


def still_open(workspace_id: str, now: datetime) -> QuerySet[Question]:
    questions = Question.objects.filter(workspace=workspace_id, state=QuestionState.OPEN)
    return questions.filter(lapses_at__gt=now).order_by("number")


def send(workspace: Workspace) -> None:
    """The matching is done before the lock is taken, and only the budgets are counted under it."""
    if not (due := list(_due(workspace.pk))):
        return
    with recording(Actor.metis(workspace)) as record:
        policy = Policy.of(workspace.pk)
        spent, asked = whispers.spent(policy), _asked(workspace.pk)
        questions = set(still_open(workspace.pk, record.now).values_list("pk", flat=True))
        workers = set(_choices(workspace.pk))
        new = []
        for question, worker in due:
            is_still_due = question in questions and (question, worker) not in asked
            if is_still_due and worker in workers and spent[worker] < policy.whisper_budget:
                spent[worker] += 1
                new.append(
                    Addressee(
                        workspace=workspace,
                        question_id=question,
                        participant_id=worker,
                        asked_at=record.now,
                    )
                )
        Addressee.objects.bulk_create(new[:5_000])  # the sweep sends the rest


def close(record: Recording, question: Question, state: QuestionState, **event: Any) -> None:
    question.state, question.closed_at = state, record.now
    question.save()
    Addressee.objects.filter(question=question).update(question=None, is_done=False)
    transaction.on_commit(scrub_write_ahead_log, robust=True)
    record.event(_CLOSINGS[state], question.ref, **event)


def erase(record: Recording, question: Question) -> None:
    """With its author or its pattern. The caller records the erasure."""
    if question.state == QuestionState.OPEN:
        close(record, question, QuestionState.CLOSED, sender=METIS)
    question.erase(*Question.WORDS)


def catch_up(workspace: Workspace) -> None:
    """Lapse the overdue questions, and put the others to workers who now have room."""
    questions = Question.objects.filter(workspace=workspace, state=QuestionState.OPEN)
    overdue = questions.filter(lapses_at__lte=clock.now(workspace.pk))
    each_due(workspace, overdue, lambda record, row: close(record, row, QuestionState.LAPSED))
    spent_long_ago = Addressee.objects.filter(
        workspace=workspace,
        question=None,
        asked_at__lte=whispers.window_start(Policy.of(workspace.pk)),
    )
    if spent_long_ago.exists():
        with recording(Actor.metis(workspace)):
            spent_long_ago.delete()
    send(workspace)


def places_of(workspace_id: str, conditions: Mapping[str, Any]) -> dict[str, list[str]]:
    """The areas, lines and kinds of machine that a question is about. Empty means anywhere.

    They are those that it names, and those of the registered machines that it covers. So a question
    about dryers is for the area where they stand, and one about that area is for dryers.
    """
    places = {n: list(as_list(conditions[n])) for n in Interest.FIELDS if n in conditions}
    if not places and "equipment_id" not in conditions:
        return {}
    vocabulary, machines = vocabulary_of(workspace_id), Asset.objects.filter(workspace=workspace_id)
    wanted = {
        name: {k for one in as_list(values) for k in vocabulary[name].kinds(normalise(one))}
        for name, values in conditions.items()
        if name in ("equipment_id", "site", *Interest.FIELDS)
    }
    if named := wanted.pop("equipment_id", None):
        machines = machines.filter(key__in=vocabulary["equipment_id"].spellings(named))
    rows = list(machines.values("site", *Interest.FIELDS).order_by(*Interest.FIELDS).distinct())

    def has(row: Mapping[str, str], name: str) -> bool:
        return vocabulary[name].canonical(normalise(row[name])) in wanted[name]

    for row in rows:
        fits = [has(row, name) for name in wanted if row[name]]
        is_covered = all(fits) and (named or any(has(row, n) for n in wanted if n != "site"))
        # A line is in its area, even if the register has no such machine on it.
        is_on_the_line = "line" in wanted and "area" not in wanted and has(row, "line")
        for name in Interest.FIELDS if is_covered else ["area"] if is_on_the_line else []:
            if row[name] and name not in wanted and row[name] not in places.get(name, ()):
                places.setdefault(name, []).append(row[name])
    return places


def is_chosen(workspace_id: str, places: dict[str, list[str]]) -> bool:
    """Whether any worker at all has chosen one of these, whatever room their budget has."""
    about = _with_relatives(places, vocabulary_of(workspace_id))
    return any(not about or about & chosen for chosen in _choices(workspace_id).values())


def wanting_notice(workspace_id: str) -> QuerySet[Participant]:
    wanting = Interest.objects.filter(workspace=workspace_id, weekly_notice=True)
    return holders(workspace_id, Role.WORKER).filter(pk__in=wanting.values("participant"))


def _due(workspace_id: str) -> Iterator[tuple[int, int]]:
    """Each open question with each worker who has chosen it, has room, and has not had it yet."""
    if not (questions := list(still_open(workspace_id, clock.now(workspace_id)))):
        return
    vocabulary, policy = vocabulary_of(workspace_id), Policy.of(workspace_id)
    spent, asked = whispers.spent(policy), _asked(workspace_id)
    chosen = _choices(workspace_id)
    for question in questions:
        about = _with_relatives(places_of(workspace_id, question.conditions), vocabulary)
        for worker, places in chosen.items():
            is_new = (question.pk, worker) not in asked and spent[worker] < policy.whisper_budget
            if is_new and (not about or not about.isdisjoint(places)):
                spent[worker] += 1
                yield question.pk, worker


def _with_relatives(places: dict[str, list[str]], vocabulary: Vocabulary) -> set[Place]:
    """Someone who chose pumps knows gear pumps, and the other way round."""
    return {
        (name, term)
        for name, values in places.items()
        for value in map(normalise, values)
        for term in vocabulary[name].lineage(value) | vocabulary[name].kinds(value)
    }


def _choices(workspace_id: str) -> dict[int, set[Place]]:
    """By worker, for those who have chosen any place."""
    workers, vocabulary = holders(workspace_id, Role.WORKER), vocabulary_of(workspace_id)
    rows = Interest.objects.filter(workspace=workspace_id, participant__in=workers)
    return {
        worker: {(n, vocabulary[n].canonical(normalise(v))) for n in places for v in places[n]}
        for worker, places in rows.values_list("participant", "places")
        if places
    }


def _asked(workspace_id: str) -> set[tuple[int, int]]:
    addressees = Addressee.objects.filter(workspace=workspace_id, question__isnull=False)
    return set(addressees.values_list("question", "participant"))


# What questions hold of a person or a fragment: for their download, and for erasure.


def held_about(person: Participant) -> dict[str, list[Any]]:
    def rows(model: Any, names: str, **whose: Participant) -> list[Any]:
        found = model.objects.filter(**whose).order_by("pk")
        return list(found.values("workspace", *names.split()))

    return {
        "places_chosen": rows(Interest, "places weekly_notice", participant=person),
        "questions_put_to_me": rows(
            Addressee, "question__text asked_at is_done", participant=person
        ),
        "questions_answered": rows(
            Answer,
            "question__text fragment__number",
            fragment__consent__pseudonym__participant=person,
        ),
        "questions_asked": rows(Question, "text conditions state asked_at", author=person),
    }


def forget_fragment(fragment: Fragment, **_: Any) -> None:
    """The question's conditions would say what the erased words were about."""
    Answer.objects.filter(fragment=fragment).delete()


def forget_person(record: Recording, person: Participant, asked_at: datetime, **_: Any) -> None:
    here = {"workspace": record.workspace_id}
    for question in Question.objects.filter(**here, author=person, asked_at__lte=asked_at):
        erase(record, question)
    Interest.objects.filter(**here, participant=person).delete()
    Addressee.objects.filter(**here, participant=person).delete()
