"""Drafts: the only way that words from an interview become a fragment, and only by their worker."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import Q, QuerySet
from pydantic import Field

from audit.chain.recording import Recording, recording
from audit.inputs.language import for_the_reader as _
from audit.inputs.texts import Account, Id
from audit.inputs.verbs import Result, verb
from audit.models import Participant
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from fragments import events, storing
from fragments.conditions.validation import ConditionsInput
from fragments.discovery.interviews.access import given_by
from fragments.discovery.interviews.opening import keep
from fragments.models import Fragment, Interview, InterviewDraft, SharedDraft
from fragments.models.fragment import Attribution
from fragments.taxonomy import CategoryInput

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
