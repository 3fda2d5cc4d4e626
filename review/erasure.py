"""Forgetting: a fragment's words, or all that a person contributed. The chain stays whole."""

from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext_lazy as _

from audit.chain.actions import Action
from audit.chain.recording import METIS, Recording, recording
from audit.models import Participant, Pseudonym
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from audit.texts import Id, Note, Uri
from audit.verbs import Result, verb
from fragments import access, recurrence, whispers
from fragments.models import Fragment, Whisper
from fragments.models.capture import OPEN, WhisperState
from fragments.states import State
from review import contests, retirement
from review.models import Contest, ErasureRequest, LegalHold, Vote

REQUESTED = Action("erasure.requested", _("An erasure was asked for"))
ERASED = Action("fragment.erased", _("A fragment's words were erased"))
UNLINKED = Action("erasure.unlinked", _("A contribution's link to its person was erased"))
DONE = Action("erasure.done", _("An erasure was completed"))
HELD = Action("erasure.hold_placed", _("A legal hold was placed"), official=True)
RELEASED = Action("erasure.hold_released", _("A legal hold was released"), official=True)

# For the apps above, to erase what they hold. Sent with `record`, and `fragment` or `person`.
fragment_erased = Signal()
person_erased = Signal()


class Erased(Result):
    erased: bool
    note: str


class Hold(Result):
    hold_id: str
    fragment_id: str | None
    reason: str


@verb
def erase_fragment(actor: Actor, /, *, fragment_id: Id) -> Erased:
    """Withdraw a fragment and erase its words, as its contributor or an admin on their behalf."""
    with recording(actor) as record:
        fragment = Fragment.with_ref(actor.workspace.pk, fragment_id).first()
        if not (fragment and access.is_contributor(actor.participant, fragment)):
            actor.require(Role.ADMIN)
        if fragment is None:
            raise access.no_such_fragment(actor, fragment_id)
        return _request(record, actor, ErasureRequest(fragment=fragment))


@verb
def erase_person(actor: Actor, /, *, uri: Uri) -> Erased:
    """Erase all that a person contributed here, and the links from its pseudonyms to them."""
    with recording(actor) as record:
        person = Participant.objects.find(uri)
        if person != actor.participant:
            actor.require(Role.ADMIN)
        if person is None or not person.membership_set.filter(workspace=actor.workspace).exists():
            raise NotFound(f"{uri} has never been a member of {actor.workspace.pk}.")
        return _request(record, actor, ErasureRequest(participant=person))


@verb
def place_hold(actor: Actor, /, *, reason: Note, fragment_id: Id | None = None) -> Hold:
    """Postpone erasure of a fragment, or of the whole workspace. Withdrawal is never postponed."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        fragment = Fragment.with_ref(actor.workspace.pk, fragment_id or "").first()
        if fragment_id and fragment is None:
            raise access.no_such_fragment(actor, fragment_id)
        hold = LegalHold.objects.create(workspace=actor.workspace, fragment=fragment, reason=reason)
        record.event(HELD, fragment.ref if fragment else "", hold=hold.ref)
    return _described(hold)


@verb
def release_hold(actor: Actor, /, *, hold_id: Id) -> Hold:
    """The erasures that waited for it are carried out."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        hold = _holds(record.workspace_id).filter(number=LegalHold.number_in(hold_id)).first()
        if hold is None:
            raise NotFound(f"There is no hold {quoted(hold_id)} in force; list the holds.")
        hold.released_at = record.now
        hold.save()
        record.event(RELEASED, hold=hold.ref)
        for request in ErasureRequest.objects.filter(
            workspace=actor.workspace, done=False, out_of_band=False
        ):
            _carry_out(record, actor, request)
    return _described(hold)


@verb
def list_holds(actor: Actor, /) -> list[Hold]:
    actor.require(Role.ADMIN, Role.AUDITOR)
    return [_described(hold) for hold in _holds(actor.workspace.pk).order_by("number")]


def _request(record: Recording, actor: Actor, request: ErasureRequest) -> Erased:
    request.workspace = actor.workspace
    request.save()
    # A worker is not named, and gets no new pseudonym, whose link would itself need erasing.
    is_own = request.participant == actor.participant or (
        request.fragment and access.is_contributor(actor.participant, request.fragment)
    )
    record.event(REQUESTED, sender=METIS if is_own else actor.uri)
    if _carry_out(record, actor, request):
        return Erased(erased=True, note="Withdrawn and erased. The words cannot be brought back.")
    return Erased(
        erased=False, note="Withdrawn. A legal hold postpones erasure, which follows when it ends."
    )


def _carry_out(record: Recording, actor: Actor, request: ErasureRequest) -> bool:
    person, holds = request.participant, _holds(record.workspace_id)
    asked = Q(consent__pseudonym__participant=person) if person else Q(pk=request.fragment_id)
    is_held = holds.filter(fragment=None).exists()
    for fragment in Fragment.objects.filter(asked, workspace=record.workspace_id, erased_at=None):
        if fragment.endogenous:  # it has no worker to withdraw it
            recurrence.drop_case(record, fragment)
            if not fragment.is_final:
                retirement.take_out_of_use(record, fragment, retirement.RetirementReason.OBSOLETE)
        elif fragment.state != State.WITHDRAWN:
            contests.withdraw_for_erasure(record, actor, fragment)
        if holds.filter(Q(fragment=None) | Q(fragment=fragment)).exists():
            is_held = True
        else:
            _erase_words(record, fragment)
    theirs = Contest.objects.filter(
        pseudonym__participant=person, fragment__in=holds.values("fragment")
    )
    if is_held or (person and theirs.exists()):
        return False
    if person:
        _unlink(record, person)
    request.done = True
    request.erase("participant")
    record.event(DONE, sender=METIS)
    return True


def _erase_words(record: Recording, fragment: Fragment) -> None:
    """Others' text about it goes too, since reviewers and objectors quote what they judge."""
    for revision in fragment.revisions.all():
        revision.erase("title", "account", "work_as_imagined", "conditions", "use_constraints")
    for vote in Vote.objects.filter(review__fragment=fragment):
        vote.erase("summary", "assessments")
    for review in fragment.reviews.all():
        review.erase("reason")
    for contest in fragment.contests.all():
        contest.erase("rationale", "proposed_correction")
    for whisper in fragment.whispers.all():
        whisper.erase("remark")
    for draft in fragment.drafts.all():
        draft.erase(*draft.WORDS)
    fragment.evidence.erase("supporting_cases", "counterexamples", "linked_outcome")
    fragment.refresh_from_db()
    fragment.erased_at = record.now
    fragment.erase("closing_note")
    fragment_erased.send(Fragment, record=record, fragment=fragment)
    record.event(ERASED, fragment.ref, sender=METIS)


def _unlink(record: Recording, person: Participant) -> None:
    for pseudonym in Pseudonym.objects.filter(workspace=record.workspace_id, participant=person):
        for whisper in Whisper.objects.filter(pseudonym=pseudonym, state__in=OPEN):
            whispers.close(record, whisper, WhisperState.CANCELLED)
        for contest in Contest.objects.filter(pseudonym=pseudonym):
            contest.erase("rationale", "proposed_correction")
        for fragment in Fragment.objects.filter(consent__pseudonym=pseudonym):
            fragment.grants.all().delete()
        pseudonym.erase("participant")
        record.event(UNLINKED, sender=METIS)
    person_erased.send(Participant, record=record, person=person)


def _holds(workspace_id: str) -> QuerySet[LegalHold]:
    return LegalHold.objects.filter(workspace=workspace_id, released_at=None)


def _described(hold: LegalHold) -> Hold:
    return Hold(
        hold_id=hold.ref,
        fragment_id=hold.fragment.ref if hold.fragment else None,
        reason=hold.reason,
    )
