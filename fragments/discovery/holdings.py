"""What questions hold of a person or a fragment: for their download, and for erasure."""

from datetime import datetime
from typing import Any

from audit.chain.recording import Recording
from audit.models import Participant
from fragments.discovery import addressing
from fragments.models import Addressee, Answer, Fragment, Interest, Question


def held_about(person: Participant) -> dict[str, list[Any]]:
    def rows(model: Any, names: str, **whose: Participant) -> list[Any]:
        found = model.objects.filter(**whose).order_by("pk")
        return list(found.values("workspace", *names.split()))

    return {
        "places_chosen": rows(Interest, "places", participant=person),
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
        addressing.erase(record, question)
    Interest.objects.filter(**here, participant=person).delete()
    Addressee.objects.filter(**here, participant=person).delete()
