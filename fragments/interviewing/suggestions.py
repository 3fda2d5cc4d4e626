"""Which turns of a transcript may hold know-how. A suggestion marks nothing and sends nothing."""

import logging
import secrets
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.template.loader import render_to_string

from audit.chain.recording import recording
from audit.people.actors import Actor
from fragments import events, model_help
from fragments.models import Interview
from fragments.taxonomy import Category, category_named, describe_taxonomy, infer_category

logger = logging.getLogger(__name__)

FEWEST_WORDS = 8  # "Yes, I can hear you" has a cue word too
TURNS_AT_ONCE = 8  # so that a small model's context holds them
IN_ONE_RUN = 10

_PASSAGE = {
    "type": "object",
    "properties": {
        "turn": {"type": "integer"},
        "category": {"type": "string", "enum": Category.values},
    },
    "required": ["turn", "category"],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {"passages": {"type": "array", "items": _PASSAGE, "maxItems": TURNS_AT_ONCE}},
    "required": ["passages"],
    "additionalProperties": False,
}


def by_cue_words(said: str) -> Category | None:
    if len(said.split()) < FEWEST_WORDS:
        return None
    category, is_a_guess = infer_category(said)
    return None if is_a_guess else category


def suggest_waiting() -> int:
    """Has the model read on. Returns how often it answered. No transaction is open meanwhile."""
    answered = 0
    while model_help.is_set_up() and answered < IN_ONE_RUN:
        # At random, so that one which the server always chokes on holds up no other.
        if not (waiting := list(_unread().values_list("pk", flat=True))):
            break
        try:
            for interview in _unread().filter(pk=secrets.choice(waiting)):
                _read_on(interview)
        except model_help.ModelUnavailable as error:
            logger.warning("The model suggested nothing, and will be asked again: %s.", error)
            break
        answered += 1
    return answered


def _unread() -> QuerySet[Interview]:
    return Interview.objects.open().exclude(model_reads_from=None)


def _read_on(interview: Interview) -> None:
    start = interview.model_reads_from or 0
    end = min(start + TURNS_AT_ONCE, len(interview.turns))
    turns = {place + 1: interview.turns[place]["said"] for place in range(start, end)}
    answer = model_help.ask(
        render_to_string("model/passages.txt", {"categories": describe_taxonomy()}),
        "\n".join(f"{number}. {said}" for number, said in turns.items()),
        _SCHEMA,
    )
    with recording(Actor.metis(interview.workspace)) as record:
        # It may have been erased meanwhile, or read by another process.
        for now in _unread().filter(pk=interview.pk, model_reads_from=start):
            now.suggested |= _checked(answer.get("passages"), turns)
            now.suggested_by = settings.METIS_MODEL
            now.model_reads_from = end if end < len(now.turns) else None
            now.save()
            record.event(events.INTERVIEW_SUGGESTED, now.ref, model=settings.METIS_MODEL)


def _checked(passages: Any, turns: dict[int, str]) -> dict[str, str]:
    """Only a turn's number and a category are taken, so a model puts no words in anyone's mouth."""
    return {
        str(one["turn"]): category.value
        for one in (passages if isinstance(passages, list) else ())
        if isinstance(one, dict) and str(one.get("turn")) in map(str, turns)
        if (category := category_named(str(one.get("category"))))
    }
