"""A reviewer takes a fragment out of use for good."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.recording import Recording, recording
from audit.inputs.texts import Id, Note
from audit.inputs.verbs import Result, verb
from audit.models import Entry
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict
from fragments import recurrence
from fragments.lifecycle import access
from fragments.models import Fragment
from fragments.states import State
from review import events, reviews


class RetirementReason(models.TextChoices):
    OBSOLETE = "retired", _("It is obsolete")
    DRIFT = "drift", _("The process has drifted from it")
    SAFETY_CONCERN = "safety_concern", _("There is a safety concern")


class Retired(Result):
    fragment_id: str
    reason: RetirementReason
    revocation: str


@verb
def retire(
    actor: Actor, /, *, fragment_id: Id, reason: RetirementReason, note: Note | None = None
) -> Retired:
    """Take a fragment out of use at once, and for good."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        fragment = access.find_fragment(actor, fragment_id)
        if fragment.is_final:
            raise Conflict(f"{fragment.ref} is {fragment.state} already.")
        entry = take_out_of_use(record, fragment, reason, note or "")
    return Retired(fragment_id=fragment.ref, reason=reason, revocation=entry.task_id)


def take_out_of_use(
    record: Recording, fragment: Fragment, reason: RetirementReason, note: str = ""
) -> Entry:
    reviews.abandon(record, fragment)
    recurrence.drop_case(record, fragment)
    fragment.state, fragment.closing_note = State.RETIRED, note
    fragment.save()
    return record.event(events.FRAGMENT_RETIRED, fragment.ref, reason=reason.value)
