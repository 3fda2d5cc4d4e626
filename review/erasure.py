"""Forgetting: a fragment's words, or all that a person contributed. The chain stays whole."""

from collections.abc import Callable, Iterable

from django.apps import apps
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext as _

from audit.chain import bulk
from audit.chain.bulk import let_others_lock
from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Id, Uri
from audit.doors.verbs import Result, verb
from audit.models import Participant, Pseudonym, Workspace
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound
from fragments.lifecycle import access, whispers
from fragments.models import Consent, ContributorGrant, Fragment, Interview, Whisper
from fragments.models.capture import OPEN, WhisperState
from fragments.models.fragment import Attribution
from fragments.states import State
from review import contests, events, retirement
from review.models import (
    Contest,
    ErasureRequest,
    ErasureUnderWay,
    LegalHold,
    PostponedErasure,
    Vote,
)

UNDER_ONE_LOCK = 5  # fragments; few enough that a retrieval never waits long for the chain
ROWS_UNDER_ONE_LOCK = 25

# `fragment` is to be erased, now or when a legal hold ends. Its copies do not wait for that hold.
erasure_asked = Signal()
# For other apps, to erase what they hold. Sent with `record`, and `fragment` or `person`.
fragment_erased = Signal()
# For what belongs to no fragment, so only a hold on the whole workspace postpones it. It also has
# `asked_at`, since what the person began after asking is not erased.
person_erased = Signal()
# The last of their pseudonyms has been unlinked, so nothing else may tie them to a fragment.
person_unlinked = Signal()

# The apps above add filters for the workspaces in which they hold something of a person's.
HOLDINGS: list[Callable[[Participant], Q]] = []


class Erased(Result):
    erased: bool
    note: str


@verb
def erase_fragment(actor: Actor, /, *, fragment_id: Id) -> Erased:
    """Withdraw a fragment and erase its words, as its contributor or an admin on their behalf."""
    with recording(actor, urgent=True) as record:
        fragment = Fragment.with_ref(actor.workspace.pk, fragment_id).first()
        if not (fragment and access.is_contributor(actor.participant, fragment)):
            actor.require(Role.ADMIN)
        if fragment is None:
            raise access.no_such_fragment(actor, fragment_id)
        request = _begin(record, actor, ErasureRequest(fragment=fragment))
    return _result(request)


@verb
def erase_person(actor: Actor, /, *, uri: Uri) -> Erased:
    """Erase all that a person contributed here, and the links from its pseudonyms to them.

    Nothing of theirs is served from the first transaction on. Erasing many fragments takes
    several more, and if those are cut off, the next sweep does the rest.
    """
    with recording(actor, urgent=True) as record:
        person = Participant.objects.find(uri)
        if person != actor.participant:
            actor.require(Role.ADMIN)
        if person is None or not person.membership_set.filter(workspace=actor.workspace).exists():
            raise NotFound(f"{uri} has never been a member of {actor.workspace.pk}.")
        request = _begin(record, actor, ErasureRequest(participant=person))
    finish(actor, [request])
    return _result(request)


def resume_waiting(record: Recording, actor: Actor, released: LegalHold) -> list[ErasureRequest]:
    """Takes up the erasures that wait. The caller passes them to `finish` once it has committed."""
    requests = list(_waiting(record.workspace_id).order_by("number"))
    room = UNDER_ONE_LOCK
    for request in requests:
        cut_off = ErasureUnderWay.objects.filter(request=request, is_begun=False)
        is_begun = released.fragment_id is not None and not cut_off.exists()
        work = ErasureUnderWay(request=request, is_begun=is_begun)
        work.save()
        if room > 0:
            room -= _advance(record, actor, work, room) or 1
    return requests


def finish(actor: Actor, requests: Iterable[ErasureRequest]) -> None:
    """Does the rest of each in short transactions, so that retrievals get a turn in between."""
    for request in requests:
        under_way = ErasureUnderWay.objects.filter(request__in=_waiting(request.workspace_id))
        while (own := under_way.filter(request=request)).exists():
            with recording(actor) as record:
                for work in own:  # read again under the lock: a sweep may have been first
                    _advance(record, actor, work, UNDER_ONE_LOCK)
            let_others_lock()
        request.refresh_from_db()


def erase_postponed(workspace: Workspace) -> None:
    """Erases the words that released holds were keeping. Any other hold postpones them anew."""
    due = PostponedErasure.objects.filter(hold__workspace=workspace).exclude(hold__released_at=None)
    while due.exists():
        with recording(Actor.metis(workspace)) as record:
            if not (some := list(due.order_by("pk")[:ROWS_UNDER_ONE_LOCK])):
                return  # a sweep was first
            for one in some:
                apps.get_model(one.model).resume_erasure(one.row, one.fields)
                one.delete()
            record.event(events.ERASURE_RESUMED)
        let_others_lock()


def catch_up(workspace: Workspace) -> None:
    """Finish the erasures that a crash cut off."""
    erase_postponed(workspace)
    if cut_off := _waiting(workspace.pk).filter(erasureunderway__isnull=False).order_by("number"):
        finish(Actor.metis(workspace), cut_off)


def _waiting(workspace_id: str) -> QuerySet[ErasureRequest]:
    return ErasureRequest.objects.filter(workspace=workspace_id, done=False, out_of_band=False)


def _begin(record: Recording, actor: Actor, request: ErasureRequest) -> ErasureRequest:
    request.workspace, request.requested_at = actor.workspace, record.now
    request.last_pseudonym = Pseudonym.objects.aggregate(last=Max("pk"))["last"] or 0
    request.save()
    if request.participant:
        # All at once, so that the gate withholds every fragment while each waits for its turn.
        given = Consent.objects.filter(pseudonym__in=_pseudonyms(request), withdrawn_at=None)
        bulk.set_all(record, given, withdrawn_at=record.now)
    # A worker is not named, and gets no new pseudonym, whose link would itself need erasing.
    is_own = request.participant == actor.participant or (
        request.fragment and access.is_contributor(actor.participant, request.fragment)
    )
    record.event(
        events.ERASURE_REQUESTED,
        request.subject,
        sender=METIS if is_own else actor.uri,
        request=request.ref,
    )
    _advance(record, actor, ErasureUnderWay(request=request, is_begun=False), UNDER_ONE_LOCK)
    return request


def _pseudonyms(request: ErasureRequest) -> QuerySet[Pseudonym]:
    theirs = Pseudonym.objects.filter(
        workspace=request.workspace_id, participant=request.participant
    )
    return theirs.filter(pk__lte=request.last_pseudonym)


def _result(request: ErasureRequest) -> Erased:
    if request.done:
        return Erased(
            erased=True, note=_("Withdrawn and erased. The words cannot be brought back.")
        )
    return Erased(
        erased=False,
        note=_("Withdrawn. A legal hold postpones erasure, which follows when it ends."),
    )


def _advance(record: Recording, actor: Actor, work: ErasureUnderWay, most: int) -> int:
    """Does what no hold forbids for up to `most` fragments, and returns how many that was."""
    request, person = work.request, work.request.participant
    holds = LegalHold.in_force(record.workspace_id)
    held: set[int | None] = set(holds.values_list("fragment", flat=True))  # None is everything
    pseudonyms = _pseudonyms(request)
    # Looked for afresh each time, since they may have answered an open whisper meanwhile.
    asked = Q(consent__pseudonym__in=pseudonyms) if person else Q(pk=request.fragment_id)
    left = Fragment.objects.filter(asked).exclude(pk__in=work.handled).order_by("pk")
    fragments = list(left[: most + 1])
    for fragment in fragments[:most]:
        _take_out_of_use(record, actor, fragment)
        erasure_asked.send(Fragment, fragment=fragment)
        if held.isdisjoint({None, fragment.pk}):
            _erase_words(record, fragment)
        work.handled.append(fragment.pk)
    if len(fragments) > most:
        work.save()
        return most
    ErasureUnderWay.objects.filter(request=request).delete()
    if held.isdisjoint({None, request.fragment_id}):
        _conclude(record, work, pseudonyms, held)
    return len(fragments)


def _conclude(
    record: Recording, work: ErasureUnderWay, pseudonyms: QuerySet[Pseudonym], held: set[int | None]
) -> None:
    """Erases what belongs to no fragment. The request is done unless a fragment is on hold."""
    request = work.request
    if person := request.participant:
        on_hold = Q(pk__in=Consent.objects.filter(fragment__in=held).values("pseudonym"))
        on_hold |= Q(pk__in=Contest.objects.filter(fragment__in=held).values("pseudonym"))
        _unlink(record, pseudonyms.exclude(on_hold))
        if not work.is_begun:
            asked_at = request.requested_at
            person_erased.send(Participant, record=record, person=person, asked_at=asked_at)
        if pseudonyms.exists():
            if record.changes:
                record.event(events.ERASURE_UNLINKED, sender=METIS)
            return
        person_unlinked.send(Participant, record=record, person=person)
    request.done = True
    request.erase("participant", "last_pseudonym")
    record.event(events.ERASURE_DONE, request.subject, sender=METIS, request=request.ref)


def _take_out_of_use(record: Recording, actor: Actor, fragment: Fragment) -> None:
    if not fragment.endogenous and fragment.state != State.WITHDRAWN:
        contests.withdraw_for_erasure(record, actor, fragment)
    elif not fragment.is_final:  # an agent's, which has no worker to withdraw it
        retirement.take_out_of_use(record, fragment, retirement.RetirementReason.OBSOLETE)


def _erase_words(record: Recording, fragment: Fragment) -> None:
    """Others' text about it goes too, since reviewers and objectors quote what they judge."""
    for revision in fragment.revisions.all():
        revision.erase(
            "title",
            "account",
            "work_as_imagined",
            "conditions",
            "use_constraints",
            "change_control",
        )
    for vote in Vote.objects.filter(review__fragment=fragment):
        vote.erase("summary", "note_to_objectors", "assessments")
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
    fragment.erased_at = fragment.erased_at or record.now
    fragment.erase("closing_note")
    fragment_erased.send(Fragment, record=record, fragment=fragment)
    record.event(events.FRAGMENT_ERASED, fragment.ref, sender=METIS)


def _unlink(record: Recording, pseudonyms: QuerySet[Pseudonym]) -> None:
    """The entry names no pseudonym, since that would show them all to be one person's."""
    for whisper in Whisper.objects.filter(pseudonym__in=pseudonyms, state__in=OPEN):
        whispers.close(record, whisper, WhisperState.CANCELLED)
    objections = Contest.objects.filter(pseudonym__in=pseudonyms)
    for contest in objections.exclude(rationale="", proposed_correction=""):
        contest.erase("rationale", "proposed_correction")
    ContributorGrant.stored.filter(content_object__consent__pseudonym__in=pseudonyms).delete()
    if pseudonyms.update(participant=None):
        record.event(events.ERASURE_UNLINKED, sender=METIS)


def with_pending(theirs: QuerySet[Fragment], person: Participant) -> QuerySet[Fragment]:
    """Adds `awaits_erasure`, which is true while a legal hold postpones what the person asked."""
    all_of_it = Q(participant=person, last_pseudonym__gte=OuterRef("consent__pseudonym"))
    asked = ErasureRequest.objects.filter(Q(fragment=OuterRef("pk")) | all_of_it, done=False)
    return theirs.annotate(awaits_erasure=Exists(asked.filter(workspace=OuterRef("workspace"))))


def workspaces_holding(person: Participant) -> QuerySet[Workspace]:
    """Where they are or were a member. An interview elsewhere may give their name by mistake."""
    interviews = Interview.objects.filter(Q(worker=person.folded_uri) | Q(interviewer=person))
    theirs = Q(pk__in=person.pseudonym_set.values("workspace"))
    theirs |= Q(pk__in=interviews.values("workspace"))
    for holding in HOLDINGS:
        theirs |= holding(person)
    return Workspace.objects.filter(theirs, pk__in=person.membership_set.values("workspace"))


def would_link_names(person: Participant) -> bool:
    """Whether erasing all at once would tie their unnamed fragments to a named one."""
    theirs = access.contributed_by(person)
    named = theirs.filter(
        Q(consent__attribution=Attribution.NAMED) | Q(colleague_consents__by_name=True)
    )
    return named.exists() and theirs.exclude(pk__in=named).exists()


def would_tell_an_interviewer(person: Participant) -> bool:
    """Whether an interviewer would see their interview end as unnamed fragments are withdrawn."""
    led = Interview.objects.open().filter(worker=person.folded_uri).exclude(interviewer=None)
    joined = led.filter(workspace__in=person.membership_set.values("workspace"))
    unnamed = access.contributed_by(person).exclude(consent__attribution=Attribution.NAMED)
    return unnamed.filter(workspace__in=joined.values("workspace")).exists()
