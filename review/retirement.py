"""A reviewer takes a fragment out of use for good."""

from typing import Annotated

from django.db import models
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from audit.chain.recording import Recording, recording
from audit.doors.arguments import Id, Note
from audit.doors.verbs import Result, verb
from audit.models import Entry
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput
from fragments import recurrence
from fragments.lifecycle import access
from fragments.models import Fragment
from fragments.states import State
from review import events, reviews
from review.change_requests import raising
from review.change_requests.models import ChangeRequest


class RetirementReason(models.TextChoices):
    OBSOLETE = "retired", _("It is obsolete")
    DRIFT = "drift", _("The process has drifted from it")
    SAFETY_CONCERN = "safety_concern", _("There is a safety concern")
    ABSORBED = "absorbed", _("It is now part of a procedure")


class Retired(Result):
    fragment_id: str
    reason: RetirementReason
    revocation: str


@verb
def retire(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    reason: RetirementReason,
    note: Note | None = None,
    request_id: Annotated[
        Id | None, Field(description="The change request that absorbed it, if several could have.")
    ] = None,
) -> Retired:
    """Take a fragment out of use at once, and for good."""
    with recording(actor, urgent=True) as record:
        actor.require(Role.REVIEWER)
        fragment = access.find_fragment(actor, fragment_id)
        if fragment.is_final:
            raise Conflict(f"{fragment.ref} is {fragment.state} already.")
        if request_id and reason != RetirementReason.ABSORBED:
            raise InvalidInput("is only for the reason absorbed; leave it out.", field="request_id")
        request = _absorbing(fragment, request_id) if reason == RetirementReason.ABSORBED else None
        entry = take_out_of_use(record, fragment, reason, note or "", request)
    return Retired(fragment_id=fragment.ref, reason=reason, revocation=entry.task_id)


def _absorbing(fragment: Fragment, request_id: str | None) -> ChangeRequest:
    """The contributor is told which procedure has their know-how, so there must be one."""
    answered = raising.answered(fragment)
    if request_id:
        answered = answered.filter(number=ChangeRequest.number_in(request_id))
    if not answered:
        raise Conflict(
            f"No procedure has been revised for {fragment.ref} under an open change request; "
            "raise one and load the new revision first, or give another reason."
        )
    if len(answered) > 1:
        refs = " and ".join(one.ref for one in answered)
        raise Conflict(f"{refs} could each have absorbed it; say which, or close the others.")
    return answered[0]


def take_out_of_use(
    record: Recording,
    fragment: Fragment,
    reason: RetirementReason,
    note: str = "",
    absorbed_by: ChangeRequest | None = None,
) -> Entry:
    reviews.abandon(record, fragment)
    recurrence.drop_case(record, fragment)
    fragment.state, fragment.closing_note = State.RETIRED, note
    fragment.save()
    return record.event(
        events.FRAGMENT_RETIRED,
        fragment.ref,
        reason=reason.value,
        absorbed_by=absorbed_by.ref if absorbed_by else None,
    )
