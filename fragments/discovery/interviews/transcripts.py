"""Transcripts: bringing one in, and marking the passages that go to its worker."""

import re
import textwrap
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from audit.chain.recording import recording
from audit.inputs.texts import NOTE_LIMIT, Account, Id, Name, Note, Offset, check_characters
from audit.inputs.verbs import Result, verb
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, quoted
from fragments import events
from fragments.conditions.validation import ConditionsInput
from fragments.discovery.interviews import formats, script, suggestions
from fragments.discovery.interviews.access import INTERVIEWERS, InterviewRecord, described, find
from fragments.discovery.interviews.drafts import send_draft
from fragments.discovery.interviews.exclusions import with_exclusions
from fragments.discovery.interviews.opening import Topic, Worker, keep, new_interview
from fragments.llm import model_drafts
from fragments.models import Interview, InterviewDraft
from fragments.taxonomy import Category, CategoryInput

MOST_TURNS = 2_000
MOST_PASSAGES = 30  # each is a page for the worker to read and consent to
TURN_LENGTH = 900  # a longer speech is cut between sentences
SPEAKERS_NAMED = 12

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")


def _storable(text: str) -> str:
    check_characters(text)
    return text


Transcript = Annotated[str, Field(max_length=formats.TEXT_LIMIT), AfterValidator(_storable)]


class Turn(Result):
    turn: int
    asked: str
    said: str
    is_marked: bool
    suggested: Category | None = None
    suggested_by: str | None = None  # the model's name, unless it was cue words


@verb
def bring_in(
    actor: Actor,
    /,
    *,
    worker: Worker,
    transcript: Annotated[Transcript, Field(description="Plain text or WebVTT.")],
    speaker: Annotated[Name | None, Field(description="The worker's name in it.")] = None,
    topic: Topic = None,
    context: ConditionsInput | None = None,
    model_may_read: Annotated[bool, Field(description="Only if the worker agrees.")] = False,
) -> InterviewRecord:
    """Keep what one worker said in a transcript, and what they were asked. The rest is dropped."""
    actor.require(*INTERVIEWERS)
    if worker.lower() == actor.participant.folded_uri:
        raise InvalidInput("is you; share your own know-how from your own page.", field="worker")
    if model_may_read and not model_drafts.is_set_up():
        raise InvalidInput("is set, but this site has no model.", field="model_may_read")
    turns = turns_of(formats.speeches(transcript), speaker)
    given = {"is_transcript": True, "topic": topic or "", "context": context or {}, "turns": turns}
    with recording(actor) as record:
        interview = new_interview(record, actor, worker, **given)
        if interview.pk is None:
            interview.model_reads_from = 0 if model_may_read else None
            keep(record, interview)
            record.event(events.INTERVIEW_STARTED, interview.ref)
    return described(interview)


@verb
def list_turns(actor: Actor, /, *, interview_id: Id) -> list[Turn]:
    """What the worker said, numbered from 1, with suggestions of what to mark."""
    interview = find(actor, interview_id)
    listed = []
    for number, turn in enumerate(interview.turns, 1):
        by_model = interview.suggested.get(str(number))
        listed.append(
            Turn(
                turn=number,
                is_marked=number in interview.marked,
                suggested=by_model or suggestions.by_cue_words(turn["said"]),
                suggested_by=interview.suggested_by if by_model else None,
                **turn,
            )
        )
    return listed


@verb
def mark_passage(
    actor: Actor,
    /,
    *,
    interview_id: Id,
    turn: Offset,
    words: Annotated[Account | None, Field(description="The whole turn if left out.")] = None,
    when_not: Annotated[Note | None, Field(description="It becomes proposed exclusions.")] = None,
    category: CategoryInput | None = None,
) -> InterviewRecord:
    """Send a passage to its worker, to confirm or correct. A turn is sent once."""
    actor.require(*INTERVIEWERS)
    context = with_exclusions(find(actor, interview_id), when_not or "")
    with recording(actor) as record:
        interview = find(actor, interview_id)
        _check_turn(interview, turn)
        account = words or interview.turns[turn - 1]["said"]
        if when_not:
            account += "\n" + script.headed(script.WHEN_NOT, when_not)
        interview.marked.append(turn)
        draft = InterviewDraft(account=account, context=context, category=category or "")
        send_draft(record, interview, draft)
    return described(interview)


def turns_of(speeches: list[formats.Speech], speaker: str | None) -> list[dict[str, str]]:
    chosen, turns, asked = _chosen(speeches, speaker), [], ""
    for speech in speeches:
        if speech.speaker != chosen:
            questions = [one for one in _SENTENCE_END.split(speech.words) if one.endswith("?")]
            asked = " ".join(questions)[-NOTE_LIMIT:] or asked
            continue
        for said in _pieces(speech.words):
            turns.append({"asked": asked, "said": said})
            asked = ""
    if len(turns) > MOST_TURNS:
        raise InvalidInput(f"has over {MOST_TURNS:,} turns; split it.", field="transcript")
    return turns


def _chosen(speeches: list[formats.Speech], speaker: str | None) -> str:
    """Never guessed, or one person could be sent another's words."""
    names = list(dict.fromkeys(speech.speaker for speech in speeches))
    if not names:
        raise InvalidInput("has no words in it; choose a file, or paste them.", field="transcript")
    if speaker is None and len(names) == 1:
        return names[0]
    for name in sorted(names, key=lambda name: name != speaker):
        if speaker and name.casefold() == speaker.casefold():
            return name
    if names == [""]:
        raise InvalidInput("is given, but the transcript names nobody; clear it.", field="speaker")
    choices = " or ".join(map(quoted, names[:SPEAKERS_NAMED]))
    raise InvalidInput(f"must be the worker's name in the transcript: {choices}.", field="speaker")


def _pieces(words: str) -> Iterator[str]:
    piece = ""
    for sentence in _SENTENCE_END.split(words):
        # Live captions may have no full stops at all.
        is_long = len(sentence) > TURN_LENGTH
        for part in textwrap.wrap(sentence, TURN_LENGTH) if is_long else [sentence]:
            if piece and len(piece) + len(part) >= TURN_LENGTH:
                yield piece
                piece = ""
            piece = f"{piece} {part}".lstrip()
    yield piece


def _check_turn(interview: Interview, turn: int) -> None:
    if not 1 <= turn <= len(interview.turns):
        count = len(interview.turns)
        raise InvalidInput(f"is {turn}, but {interview.ref} has {count} turns.", field="turn")
    if turn in interview.marked:
        raise Conflict(f"Turn {turn} has gone to the worker already.")
    if len(interview.marked) >= MOST_PASSAGES:
        raise Conflict(f"{MOST_PASSAGES} passages have gone to the worker, which is the most.")
