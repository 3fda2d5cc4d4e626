"""Steps for words that were erased, and for the legal holds that postpone erasure."""

from audit.chain.governed import Governed
from audit.chain.recording import METIS, Recording
from fragments import events as captured
from fragments import signals
from fragments.discovery import patterns, questions
from fragments.discovery.models import QuestionState
from fragments.interviewing import retention
from fragments.lifecycle import whispers
from fragments.models import (
    Consent,
    Interest,
    Interview,
    InterviewDraft,
    Pattern,
    Question,
    SharedDraft,
    Whisper,
)
from fragments.models.capture import OPEN, Purpose, WhisperState
from metis_site.ops.backup.old_ledger import LostEntry
from metis_site.ops.backup.replay.steps import REASON, Replay, Results, StepResult, replays
from retrieval import deciding
from retrieval import events as retrieval
from retrieval.models import Escalation
from review import erasure, holds
from review import events as review
from review.models import ErasureRequest, LegalHold

# Rows that an erasure of a person changes only if they are that person's, and the way to them.
_OWNERS: dict[type[Governed], str] = {
    Consent: "pseudonym__participant__uri",
    Whisper: "pseudonym__participant__uri",
    Interest: "participant__uri",
}


@replays(review.ERASURE_REQUESTED, review.FRAGMENT_ERASED)
def erase_fragment(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if not (fragment := replay.fragment(lost)):
        return
    is_waiting = ErasureRequest.objects.filter(fragment=fragment, done=False).exists()
    is_done = fragment.erased_at and lost.action == review.FRAGMENT_ERASED.name
    if not (is_waiting or is_done):
        if erasure.erase_fragment(replay.actor, fragment_id=fragment.ref).erased:
            yield StepResult(f"Withdrew and erased {fragment.ref}.")
        else:
            yield StepResult(f"Withdrew {fragment.ref}. A legal hold postpones its erasure.")


@replays(review.ERASURE_REQUESTED)
def erase_person(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The chain names nobody, but the backup knows whose rows the erasure changed."""
    if lost.subject:
        return
    run, request = _carried_out_at_once(replay, lost), lost.facts["request"]
    owners = {
        uri
        for entry in (lost, *run)  # the request itself withdraws all their consents
        for model, path in _OWNERS.items()
        if entry.digests(model)
        for uri in entry.rows(model).values_list(path, flat=True)
    } - {None}
    if len(owners) == 1:
        erasure.erase_person(replay.actor, uri=owners.pop())
        replay.done.update(entry.seq for entry in run)
        yield StepResult(f"Erased the person who asked for it in {request}.")
    else:
        yield StepResult(
            to_do=f"A person asked to be erased ({request}), and the ledger does not show who. "
            "Their fragments are out of use. Find them in your own register, and erase them again."
        )


def _carried_out_at_once(replay: Replay, asked: LostEntry) -> list[LostEntry]:
    """The entries of the request's own transaction, or none if the erasure did not end in it."""
    run = []
    for lost in (one for one in replay.entries if one.seq > asked.seq):
        if lost.at != asked.at or lost.action == review.ERASURE_HOLD_RELEASED.name:
            break
        run.append(lost)
        if lost.action == review.ERASURE_DONE.name:
            return run if lost.facts["request"] == asked.facts["request"] else []
    return []


@replays(review.ERASURE_HOLD_PLACED)
def place_hold(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    if lost.subject and not replay.fragment(lost):
        return
    reason = _reason_for(lost)
    hold = holds.place_hold(replay.actor, reason=reason, fragment_id=lost.subject or None)
    yield StepResult(f"Placed the legal hold {lost.facts['hold']} again, as {hold.hold_id}.")


@replays(review.ERASURE_HOLD_RELEASED)
def release_hold(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The erasures that waited for it followed."""
    in_force = LegalHold.in_force(replay.workspace_id)
    for hold in in_force.filter(pk__in=lost.rows(LegalHold)) | in_force.filter(
        reason=_reason_for(lost)
    ):
        yield StepResult(holds.release_hold(replay.actor, hold_id=hold.ref).note)


def _reason_for(lost: LostEntry) -> str:
    return f"{lost.facts['hold']}, whose reason is lost. {REASON}"


@replays(captured.WHISPER_ANSWERED, captured.WHISPER_CANCELLED, captured.WHISPER_LAPSED)
def close_whisper(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    yield from _close_whispers(record, lost)


@replays(review.FRAGMENT_WITHDRAWN, review.FRAGMENT_ERASED)
def close_whisper_that_became_it(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The backup has no such fragment, but may have its words in a whisper that still waits."""
    if not replay.fragment(lost):
        for confirmed in replay.each(captured.FRAGMENT_CONFIRMED):
            if confirmed.subject == lost.subject:
                yield from _close_whispers(record, confirmed)


def _close_whispers(record: Recording, lost: LostEntry) -> Results:
    for whisper in lost.rows(Whisper).filter(state__in=OPEN):
        whispers.close_unagreed(record, whisper, WhisperState.CANCELLED)
        whispers.end_re_elicitation(record, whisper)
        subject = whisper.fragment.ref if whisper.fragment else ""
        record.event(captured.WHISPER_CANCELLED, subject, sender=METIS, whisper=whisper.ref)
        if whisper.purpose == Purpose.REWORDING:
            signals.rewording_settled.send(Whisper, record=record, whisper=whisper, agreed=None)
        yield StepResult(f"Closed the whisper {whisper.ref}, and erased its words.")


@replays(
    captured.INTERVIEW_ERASED,
    captured.INTERVIEW_LAPSED,
    captured.INTERVIEW_DRAFT_ERASED,
    review.FRAGMENT_ERASED,
)
def erase_interviews(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """An erased fragment takes along the draft and the interview that it was shared from."""
    if replay.fragment(lost):
        return  # erasing the fragment has done that
    ends_it = lost.action in (captured.INTERVIEW_ERASED.name, captured.INTERVIEW_LAPSED.name)
    drafts = lost.rows(InterviewDraft).exclude(account="")
    interviews = list(lost.rows(Interview).filter(closed_at=None))
    if lost.action == captured.INTERVIEW_DRAFT_ERASED.name:
        interviews = []
    SharedDraft.objects.filter(draft__in=drafts).delete()
    for draft in drafts:
        draft.erase(*draft.WORDS)
        record.event(captured.INTERVIEW_DRAFT_ERASED, sender=METIS)
        yield StepResult("Erased a draft from an interview.")
    for interview in interviews:
        if ends_it:
            retention.close(record, interview)
        else:
            interview.erase(*interview.WORDS, "model_reads_from")
        record.event(captured.INTERVIEW_ERASED, sender=METIS)
        yield StepResult(f"Erased the words of the interview {interview.ref}.")


@replays(captured.PATTERN_ERASED)
def erase_pattern(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for pattern in lost.rows(Pattern):
        patterns.erase_pattern(replay.actor, pattern_id=pattern.ref)
        yield StepResult(f"Erased the pattern {pattern.ref}.")


@replays(captured.QUESTION_CLOSED, captured.QUESTION_ERASED)
def close_question(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    erase = lost.action == captured.QUESTION_ERASED.name
    for question in Question.with_ref(replay.workspace_id, lost.subject):
        if erase or question.state_at(record.now) == QuestionState.OPEN:
            questions.close_question(replay.actor, question_id=question.ref, erase=erase)
            yield StepResult(f"{'Erased' if erase else 'Closed'} the question {question.ref}.")


@replays(retrieval.ESCALATION_INTENTS_ERASED)
def erase_intents(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    for escalation in Escalation.with_ref(replay.workspace_id, lost.subject):
        deciding.erase_intents(replay.actor, task_id=escalation.ref)
        yield StepResult(f"Erased what agents meant to do in {escalation.ref}.")


@replays(retrieval.SITUATION_WORDS_ERASED)
def erase_words(replay: Replay, record: Recording, lost: LostEntry) -> Results:
    """The ledger cannot say which values they were, so those that only these retrievals had go."""
    if count := deciding.erase_words_at(record, lost.facts["entries"]):
        yield StepResult(f"Erased free text from agents' situations (values: {count:,}).")
