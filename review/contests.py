"""Contesting a fragment. A withdrawal takes effect at once; anything else goes to reviewers."""

from typing import Annotated

from django import forms
from django.utils.translation import gettext_lazy
from pydantic import Field

from audit.chain.recording import Recording, recording
from audit.doors.arguments import Account, Id, Note, Uri
from audit.doors.forms import VerbForm, paragraph
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, verb
from audit.events import Action
from audit.models import Participant, Pseudonym
from audit.people import members
from audit.people.actors import Actor
from audit.people.permissions import roles_of
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotAllowed
from fragments import recurrence
from fragments.lifecycle import access
from fragments.models import Fragment
from fragments.states import State
from review import events, reviews
from review.models import Cause, Contest, ContestAction, VoidReason


class Contested(Result):
    recorded: bool
    action: ContestAction
    contestability_record: str
    note: str
    mission_group_task: str | None = None
    revocation: str | None = None
    re_elicitation_request: str | None = None


@verb
def contest_fragment(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    action: Annotated[ContestAction, Field(description="Only the contributor may withdraw.")],
    rationale: Annotated[Note, Field(description="The person's reason, in their words.")],
    raised_by: Annotated[Uri | None, Field(description="The person, as human:NAME.")] = None,
    proposed_correction: Annotated[
        Account | None, Field(description="What it should say instead.")
    ] = None,
) -> Contested:
    """Object to a fragment. Unless withdrawn it stays in use, marked, until reviewers decide."""
    with recording(actor, urgent=True) as record:
        person = _person(record, actor, raised_by, action)
        fragment = _contestable(actor, person, fragment_id, action)
        # A repeat would void the approvals given since, and mail every reviewer again.
        for earlier in fragment.contests.filter(
            review__isnull=False,
            review__closed_at=None,
            pseudonym__participant=person,
            relayed_by=_relay(actor, person),
            action=action,
            rationale=rationale,
            proposed_correction=proposed_correction or "",
        ):
            return _with_reviewers(earlier)
        contest = _draft(record, actor, person, fragment, action)
        if not contest.fragment.erased_at:  # or it could bring the erased words back
            contest.rationale, contest.proposed_correction = rationale, proposed_correction or ""
        if action == ContestAction.WITHDRAW:
            return _withdraw(record, actor, contest)
        return _put_to_reviewers(record, actor, contest)


@verb
def withdraw(actor: Actor, /, *, fragment_id: Id, note: Note | None = None) -> Contested:
    """Take back one's own fragment, at once and for good. It needs no reason, and no role."""
    with recording(actor, urgent=True) as record:
        fragment = _contestable(actor, actor.participant, fragment_id, ContestAction.WITHDRAW)
        contest = _draft(record, actor, actor.participant, fragment, ContestAction.WITHDRAW)
        contest.rationale = note or ""
        return _withdraw(record, actor, contest)


def withdraw_for_erasure(record: Recording, actor: Actor, fragment: Fragment) -> None:
    """The caller has checked that the actor is the contributor, or an admin acting for them."""
    contest = _draft(record, actor, fragment.consent.worker, fragment, ContestAction.WITHDRAW)
    _withdraw(record, actor, contest)


def _person(record: Recording, actor: Actor, uri: str | None, action: ContestAction) -> Participant:
    if uri is None or uri.lower() == actor.uri.lower():
        if not actor.participant.is_human:
            raise NotAllowed("Only a person contests; a relay names them in raised_by.")
        return actor.participant
    actor.require(Role.RELAY)
    if not uri.startswith("human:"):
        raise InvalidInput("must be a person, as human:NAME.", field="raised_by")
    person = Participant.objects.find(uri)
    held = roles_of(person, actor.workspace.pk) if person else frozenset()
    if person and (action == ContestAction.WITHDRAW or Role.REVIEWER in held):
        return person
    return members.worker_named(record, actor, uri)


def _contestable(
    actor: Actor, person: Participant, fragment_id: str, action: ContestAction
) -> Fragment:
    fragment = Fragment.with_ref(actor.workspace.pk, fragment_id).first()
    held = roles_of(person, actor.workspace.pk)
    is_own = fragment is not None and access.is_contributor(person, fragment)
    if not is_own and held.isdisjoint({Role.WORKER, Role.REVIEWER}):
        raise NotAllowed(f"{person.uri} needs the worker or reviewer role to contest a fragment.")
    if fragment is None or not (is_own or fragment.promoted_at or Role.REVIEWER in held):
        raise access.no_such_fragment(actor, fragment_id)
    if action == ContestAction.WITHDRAW and not is_own:
        raise NotAllowed(f"Only its contributor can withdraw {fragment.ref}; challenge it instead.")
    return fragment


def _relay(actor: Actor, person: Participant | None) -> Participant | None:
    return None if person == actor.participant else actor.participant


def _draft(
    record: Recording,
    actor: Actor,
    person: Participant | None,
    fragment: Fragment,
    action: ContestAction,
) -> Contest:
    if action == ContestAction.WITHDRAW:
        pseudonym = fragment.consent.pseudonym
    else:
        pseudonym = Pseudonym.objects.create(workspace=actor.workspace, participant=person)
    return Contest(
        workspace=actor.workspace,
        fragment=fragment,
        action=action,
        pseudonym=pseudonym,
        relayed_by=_relay(actor, person),
        raised_at=record.now,
    )


def _withdraw(record: Recording, actor: Actor, contest: Contest) -> Contested:
    fragment = contest.fragment
    if fragment.state == State.WITHDRAWN:
        raise Conflict(_("%(fragment)s is withdrawn already.") % {"fragment": fragment.ref})
    reviews.abandon(record, fragment)
    recurrence.drop_case(record, fragment)
    fragment.colleague_consents.all().delete()
    fragment.consent.withdrawn_at = fragment.consent.withdrawn_at or record.now
    fragment.consent.save()
    fragment.state = State.WITHDRAWN
    fragment.save()
    return Contested(
        recorded=True,
        action=contest.action,
        revocation=_record(record, actor, contest, events.FRAGMENT_WITHDRAWN),
        contestability_record=contest.ref,
        note="Withdrawn. No agent will be given it again.",
    )


def _put_to_reviewers(record: Recording, actor: Actor, contest: Contest) -> Contested:
    fragment = contest.fragment
    contest.review = reviews.doubt(record, fragment, Cause.CONTEST, VoidReason.CONTESTED)
    _record(record, actor, contest, events.FRAGMENT_CONTESTED)
    return _with_reviewers(contest)


def _with_reviewers(contest: Contest) -> Contested:
    fragment, review = contest.fragment, contest.review
    asks_again = review and contest.action == ContestAction.RE_ELICIT
    return Contested(
        recorded=True,
        action=contest.action,
        contestability_record=contest.ref,
        mission_group_task=review.ref if review else None,
        re_elicitation_request=contest.ref if asks_again else None,
        note="Reviewers will decide. Until then, a fragment in use is served marked as contested."
        if review
        else f"Kept on record. {fragment.ref} is {fragment.state}, so no review opens.",
    )


def _record(record: Recording, actor: Actor, contest: Contest, action: Action) -> str:
    contest.save()
    entry = record.event(
        action,
        contest.fragment.ref,
        sender=contest.pseudonym.uri,
        contest=contest.ref,
        kind=str(contest.action),
        review=contest.review.ref if contest.review else None,
        relayed_by=actor.name_for(action) if contest.relayed_by else None,
    )
    return entry.task_id


# The form that both the console and the worker's pages use to contest a fragment.


class ContestForm(VerbForm):
    action = forms.ChoiceField(
        label=gettext_lazy("What is the matter?"),
        widget=forms.RadioSelect,
        choices=[
            (ContestAction.CHALLENGE, gettext_lazy("I doubt that it is right")),
            (ContestAction.CORRECT, gettext_lazy("It needs correcting")),
            (ContestAction.SUPERSEDE, gettext_lazy("There is a better way now")),
            (ContestAction.RE_ELICIT, gettext_lazy("Its contributor should be asked again")),
        ],
    )
    rationale = paragraph(gettext_lazy("Your reason"))
    proposed_correction = paragraph(
        gettext_lazy("What it should say instead, if you know"), required=False
    )
