"""The guided interview. Each answer is saved as it is given, so it can stop and resume."""

from typing import Annotated

from pydantic import Field

from audit.chain.recording import recording
from audit.inputs.language import for_the_reader as _
from audit.inputs.texts import Id, Note
from audit.inputs.verbs import verb
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, quoted, suggestion
from fragments import events
from fragments.conditions.validation import ConditionsInput
from fragments.discovery.interviews import script
from fragments.discovery.interviews.access import InterviewRecord, described, find
from fragments.discovery.interviews.drafts import send_draft
from fragments.discovery.interviews.exclusions import with_exclusions
from fragments.discovery.interviews.opening import Topic, Worker, keep, new_interview
from fragments.models import Interview, InterviewDraft
from fragments.taxonomy import Category, category_named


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
    return described(interview)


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
    return described(interview)


@verb
def finish(actor: Actor, /, *, interview_id: Id) -> InterviewRecord:
    """Make the answers into a draft, for the worker alone to confirm. A retry changes nothing."""
    unlocked = _guided(actor, interview_id)
    context = with_exclusions(unlocked, unlocked.answers.get(script.WHEN_NOT.name, ""))
    with recording(actor) as record:
        interview = _guided(actor, interview_id)
        if interview.finished_at:
            return described(interview)
        if (answers := interview.answers) != unlocked.answers:
            raise Conflict(_("An answer has just changed; read it, and finish again."))
        for question in script.questions(answers):
            if question.is_required and question.name not in answers:
                missing = _("“%(question)s” has no answer yet, and the draft needs one.")
                raise Conflict(missing % {"question": _(question.text)})
        interview.finished_at = record.now
        draft = InterviewDraft(
            account=script.account_of(answers),
            work_as_imagined=answers.get(script.PROCEDURE.name, ""),
            category=answers[script.KIND.name],
            context=context,
        )
        send_draft(record, interview, draft)
    return described(interview)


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
