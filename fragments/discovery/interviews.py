"""The verbs of interviews: guided ones, transcripts, and the drafts that their worker confirms."""

import re
import textwrap
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import Q, QuerySet
from pydantic import AfterValidator, Field

from audit.chain.recording import Recording, recording
from audit.doors.arguments import NOTE_LIMIT, Account, Id, Name, Note, Offset, check_characters
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, verb
from audit.models import Participant
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted, suggestion
from fragments import events, model_help, storing
from fragments.conditions.validation import ConditionsInput
from fragments.interviewing import script, suggestions, transcripts
from fragments.interviewing.access import (
    INTERVIEWERS,
    InterviewRecord,
    Topic,
    Worker,
    described,
    find,
    given_by,
    is_worker,
    keep,
    new_interview,
    seen_by,
)
from fragments.interviewing.retention import close
from fragments.models import Fragment, Interview, InterviewDraft, SharedDraft
from fragments.models.fragment import Attribution
from fragments.taxonomy import Category, CategoryInput, category_named

# The guided interview. Each answer is saved as it is given, so it can stop and resume.


@verb
def start(
    actor: Actor,
    /,
    *,
    worker: Worker | None = None,
    topic: Topic = None,
    context: ConditionsInput | None = None,
) -> InterviewRecord:
    """Begin a guided interview: a worker's own, or one that an interviewer holds with them."""
    with recording(actor) as record:
        interview = new_interview(
            record, actor, worker, is_transcript=False, topic=topic or "", context=context or {}
        )
        if interview.pk is None:
            keep(record, interview)
            record.event(events.INTERVIEW_STARTED, interview.ref)
    return described(interview, actor)


@verb
def answer(
    actor: Actor,
    /,
    *,
    interview_id: Id,
    question: Annotated[Id, Field(description="The step's name.")],
    words: Annotated[Note | None, Field(description="Leave it out to skip the question.")] = None,
) -> InterviewRecord:
    """Give or change one answer, as the worker or for them. Nothing is shared yet."""
    with recording(actor) as record:
        interview = _guided(actor, interview_id)
        if interview.finished_at:
            closed = _("%(interview)s is finished; the worker can still change its draft.")
            raise Conflict(closed % {"interview": interview.ref})
        said = _checked(interview, question, words or "")
        if interview.answers.get(question) != said:
            interview.answers[question] = said
            keep(record, interview)
            record.event(events.INTERVIEW_ANSWERED, interview.ref)
    return described(interview, actor)


@verb
def finish(actor: Actor, /, *, interview_id: Id) -> InterviewRecord:
    """Make the answers into a draft, for the worker alone to confirm. A retry changes nothing."""
    with recording(actor) as record:
        interview = _guided(actor, interview_id)
        if interview.finished_at:
            return described(interview, actor)
        answers = interview.answers
        for question in script.questions(answers):
            if question.is_required and question.name not in answers:
                missing = _("“%(question)s” has no answer yet, and the draft needs one.")
                raise Conflict(missing % {"question": _(question.text)})
        interview.finished_at = record.now
        draft = InterviewDraft(
            account=script.account_of(answers),
            work_as_imagined=answers.get(script.PROCEDURE.name, ""),
            category=answers[script.KIND.name],
            context=interview.context,
        )
        send_draft(record, interview, draft)
    return described(interview, actor)


def _guided(actor: Actor, interview_id: str) -> Interview:
    interview = find(actor, interview_id)
    if interview.is_transcript:
        raise Conflict(f"{interview.ref} is a transcript, and has no questions; mark a passage.")
    return interview


def _checked(interview: Interview, name: str, words: str) -> str:
    asked = {question.name: question for question in script.questions(interview.answers)}
    if name not in asked:
        raise InvalidInput(f"is {quoted(name)}; {suggestion(name, asked)}", field="question")
    if asked[name].is_required and not words:
        raise InvalidInput("is missing; this question cannot be skipped.", field="words")
    if asked[name] is not script.KIND:
        return words
    if (category := category_named(words)) is None:
        raise InvalidInput(f"is no category; {suggestion(words, Category.values)}", field="words")
    return category.value


# Transcripts: bringing one in, and marking the passages that go to its worker.

MOST_TURNS = 2_000
MOST_PASSAGES = 30  # each is a page for the worker to read and consent to
TURN_LENGTH = 900  # a longer speech is cut between sentences

_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")


def _storable(text: str) -> str:
    check_characters(text)
    return text


Transcript = Annotated[str, Field(max_length=transcripts.TEXT_LIMIT), AfterValidator(_storable)]


class BroughtIn(InterviewRecord):
    left_out: list[transcripts.Label]  # those whose words were dropped, as another speaker's


class Turn(Result):
    turn: int
    asked: str
    said: str  # empty for the interviewer once it is marked
    is_marked: bool
    suggested: Category | None = None
    suggested_by: str | None = None  # the model's name, unless it was cue words


@verb
def bring_in(
    actor: Actor,
    /,
    *,
    worker: Worker,
    transcript: Annotated[Transcript, Field(description="Text, VTT, SRT or WhisperX's JSON.")],
    speaker: Annotated[Name | list[Name] | None, Field(description="The worker's labels.")] = None,
    just_words: Annotated[list[Name] | None, Field(description="Labels such as First.")] = None,
    topic: Topic = None,
    context: ConditionsInput | None = None,
    model_may_read: Annotated[bool, Field(description="Only if the worker agrees.")] = False,
) -> BroughtIn:
    """Keep what one worker said in a transcript, and what they were asked. The rest is dropped."""
    actor.require(*INTERVIEWERS)
    if worker.lower() == actor.participant.folded_uri:
        raise InvalidInput("is you; share your own know-how from your own page.", field="worker")
    if model_may_read and not model_help.is_set_up():
        raise InvalidInput("is set, but this site has no model.", field="model_may_read")
    found = transcripts.read(transcript)
    own, words = _chosen(found, [speaker] if isinstance(speaker, str) else speaker, just_words)
    turns = _turns(found.joined(words), own)
    given = {"is_transcript": True, "topic": topic or "", "context": context or {}, "turns": turns}
    with recording(actor) as record:
        interview = new_interview(record, actor, worker, **given)
        if interview.pk is None:
            interview.model_reads_from = 0 if model_may_read else None
            keep(record, interview)
            record.event(events.INTERVIEW_STARTED, interview.ref)
    left_out = [one for one in found.labels if one.label not in own | words]
    return BroughtIn(**dict(described(interview, actor)), left_out=left_out)


@verb
def list_turns(actor: Actor, /, *, interview_id: Id) -> list[Turn]:
    """What the worker said, numbered from 1, with suggestions of what to mark."""
    interview = find(actor, interview_id)
    listed = []
    for number, turn in enumerate(interview.turns, 1):
        if number in interview.marked and not is_worker(actor, interview):
            listed.append(Turn(turn=number, asked=turn["asked"], said="", is_marked=True))
            continue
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
    when_not: Annotated[Note | None, Field(description="It is added to the words.")] = None,
    category: CategoryInput | None = None,
) -> InterviewRecord:
    """Send a passage to its worker, to confirm or correct. A turn is sent once."""
    actor.require(*INTERVIEWERS)
    with recording(actor) as record:
        interview = find(actor, interview_id)
        _check_turn(interview, turn)
        account = words or interview.turns[turn - 1]["said"]
        if when_not:
            account += "\n" + script.headed(script.WHEN_NOT, when_not)
        interview.marked.append(turn)
        draft = InterviewDraft(account=account, context=interview.context, category=category or "")
        send_draft(record, interview, draft)
    return described(interview, actor)


def _turns(speeches: list[transcripts.Speech], own: Collection[str]) -> list[dict[str, str]]:
    turns, asked = [], ""
    for speech in speeches:
        if speech.label not in own:
            questions = [one for one in _SENTENCE_END.split(speech.words) if one.endswith("?")]
            asked = " ".join(questions)[-NOTE_LIMIT:] or asked
            continue
        for said in filter(None, _pieces(speech.words)):
            turns.append({"asked": asked, "said": said})
            asked = ""
    if not turns:
        raise InvalidInput("says nothing in the transcript; choose another.", field="speaker")
    if len(turns) > MOST_TURNS:
        raise InvalidInput(f"has over {MOST_TURNS:,} turns; split it.", field="transcript")
    return turns


def _chosen(
    found: transcripts.Transcript, speakers: list[str] | None, just_words: list[str] | None
) -> tuple[set[str], set[str]]:
    """The worker's labels, and those that are words. A choice between speakers is never guessed."""
    if not found.speeches:
        raise InvalidInput("has no words in it; choose a file, or paste them.", field="transcript")
    if not speakers and just_words is None:
        just_words = found.stray_labels
    own, words = found.named(speakers or [], "speaker"), found.named(just_words or [], "just_words")
    for both in own & words:
        raise InvalidInput(f"has {quoted(both)}, who is the speaker too.", field="just_words")
    own = own or {speech.label for speech in found.joined(words)}
    if not speakers and len(own) > 1:
        raise InvalidInput(f"must say which is the worker: {found.choices}.", field="speaker")
    return own, words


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


# Drafts: the only way that words from an interview become a fragment, and only by their worker.

HELD = "It is closed. A legal hold postpones its erasure, which follows when the hold ends."
_UNANSWERED = Q(is_closed=False) & ~Q(account="")


class WaitingDraft(Result):
    draft_id: str
    interview_id: str
    account: str
    work_as_imagined: str
    context: dict[str, Any]
    category: str | None
    lapses_at: datetime


class Erased(Result):
    erased: bool  # false while a legal hold keeps the words
    note: str


@verb
def list_drafts(actor: Actor, /) -> list[WaitingDraft]:
    """The drafts that wait for this worker, oldest first."""
    actor.require(Role.WORKER)
    return [
        WaitingDraft(
            draft_id=draft.ref,
            interview_id=draft.interview.ref,
            account=draft.account,
            work_as_imagined=draft.work_as_imagined,
            context=draft.context,
            category=draft.category or None,
            lapses_at=draft.interview.lapses_at,
        )
        for draft in waiting_for(actor.participant).filter(workspace=actor.workspace)
    ]


@verb
def confirm_draft(
    actor: Actor,
    /,
    *,
    draft_id: Id,
    consent: Literal["granted"],
    attribution: Attribution,
    account: Annotated[Account | None, Field(description="In place of the draft's.")] = None,
    context: ConditionsInput | None = None,
    category: CategoryInput | None = None,
    work_as_imagined: Account | Literal[""] | None = None,
) -> Fragment:
    """Share a draft as it stands, or corrected. Empty text clears `work_as_imagined`."""
    # No row of the interview changes here, so the chain reads just as for any other offer.
    with recording(actor):
        draft = _waiting(actor, draft_id)
        _refuse_mixed_credit(draft, attribution)
        procedure = draft.work_as_imagined if work_as_imagined is None else work_as_imagined
        fragment = storing.offer_know_how(
            actor,
            account=account or draft.account,
            context=draft.context if context is None else context,
            attribution=attribution,
            work_as_imagined=procedure or None,
            category=category or draft.category or None,  # type: ignore[arg-type]
        )
        SharedDraft.objects.create(draft=draft, fragment=fragment)
    return fragment


@verb
def dismiss_draft(actor: Actor, /, *, draft_id: Id) -> Erased:
    """Say no to a draft, which erases it at once."""
    with recording(actor) as record:
        draft = _waiting(actor, draft_id)
        is_erased = draft.erase(*draft.WORDS)
        # It has no subject, so that the interview's own entries do not show a no.
        record.event(events.INTERVIEW_DRAFT_ERASED)
    erased = "The draft is erased, and nothing of it was shared."
    return Erased(erased=is_erased, note=erased if is_erased else HELD)


def waiting_for(worker: Participant) -> QuerySet[InterviewDraft]:
    theirs = InterviewDraft.objects.filter(interview__in=given_by(worker), shared=None)
    waiting = theirs.filter(_UNANSWERED).select_related("workspace", "interview__interviewer")
    return waiting.defer("interview__turns").order_by("pk")


def send_draft(record: Recording, interview: Interview, draft: InterviewDraft) -> None:
    keep(record, interview)
    draft.workspace_id, draft.interview = interview.workspace_id, interview
    draft.save()
    record.event(events.INTERVIEW_DRAFTED, interview.ref, draft=draft.ref)


def _waiting(actor: Actor, draft_id: str) -> InterviewDraft:
    actor.require(Role.WORKER)
    named = InterviewDraft.with_ref(actor.workspace.pk, draft_id)
    theirs = named.filter(interview__in=given_by(actor.participant))
    for shared in SharedDraft.objects.filter(draft__in=theirs):
        said = _("You have shared %(draft)s already, as %(fragment)s.")
        raise Conflict(said % {"draft": shared.draft.ref, "fragment": shared.fragment.ref})
    for draft in theirs.filter(_UNANSWERED):
        return draft
    raise NotFound(f"There is no draft {quoted(draft_id)} for you; it may have lapsed.")


def _refuse_mixed_credit(draft: InterviewDraft, attribution: Attribution) -> None:
    """Drafts of one interview share their conditions, so a named one would give the others away."""
    for earlier in SharedDraft.objects.filter(draft__interview=draft.interview_id):
        consent = earlier.fragment.consent
        if (consent.attribution == Attribution.NAMED) != (attribution == Attribution.NAMED):
            said = _(
                "You shared %(fragment)s from this interview with “%(choice)s”. Choose the same, "
                "or reviewers could tell that both are yours."
            )
            choice = _(consent.get_attribution_display())
            raise Conflict(said % {"fragment": earlier.fragment.ref, "choice": choice})


@verb
def list_interviews(actor: Actor, /) -> list[InterviewRecord]:
    """The open interviews in which the actor is the worker or the interviewer, newest first."""
    actor.require(Role.WORKER, *INTERVIEWERS)
    return [described(interview, actor) for interview in seen_by(actor).order_by("-number")]


@verb
def show(actor: Actor, /, *, interview_id: Id) -> InterviewRecord:
    """An interview's questions, its answers so far, and where to resume."""
    return described(find(actor, interview_id), actor)


@verb
def discard(actor: Actor, /, *, interview_id: Id) -> Erased:
    """Erase an interview and its drafts now. Fragments that were shared from it stay.

    Under a legal hold its worker can still close it, and its interviewer is refused.
    """
    with recording(actor) as record:
        interview = find(actor, interview_id)
        is_erased = close(record, interview, may_wait=is_worker(actor, interview))
        record.event(events.INTERVIEW_ERASED, interview.ref)
    erased = "The interview is erased, with any drafts that were not shared."
    return Erased(erased=is_erased, note=erased if is_erased else HELD)
