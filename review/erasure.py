"""Forgetting: a fragment's words, or all that a person contributed. The chain stays whole."""

from collections.abc import Callable

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext as _

from audit.chain.recording import METIS, Recording, recording
from audit.inputs.texts import Id, Uri
from audit.inputs.verbs import Result, verb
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
from review.models import Contest, ErasureRequest, LegalHold, Vote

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


def carry_out_waiting(record: Recording, actor: Actor, released: LegalHold) -> tuple[int, int]:
    """Returns how many erasures were completed, and how many still wait for a hold."""
    waiting = ErasureRequest.objects.filter(
        workspace=actor.workspace, done=False, out_of_band=False
    )
    completed = [
        _carry_out(record, actor, request, is_begun=released.fragment_id is not None)
        for request in waiting.order_by("number")
    ]
    return completed.count(True), completed.count(False)


def _request(record: Recording, actor: Actor, request: ErasureRequest) -> Erased:
    request.workspace, request.requested_at = actor.workspace, record.now
    request.last_pseudonym = Pseudonym.objects.aggregate(last=Max("pk"))["last"] or 0
    request.save()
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
    if _carry_out(record, actor, request, is_begun=False):
        return Erased(
            erased=True, note=_("Withdrawn and erased. The words cannot be brought back.")
        )
    return Erased(
        erased=False,
        note=_("Withdrawn. A legal hold postpones erasure, which follows when it ends."),
    )


def _carry_out(record: Recording, actor: Actor, request: ErasureRequest, *, is_begun: bool) -> bool:
    """Does all that no hold forbids, and says whether that was everything.

    A request `is_begun` if only holds on fragments have kept it waiting.
    """
    held = set(LegalHold.in_force(record.workspace_id).values_list("fragment", flat=True))
    is_all_held, person = None in held, request.participant
    pseudonyms = Pseudonym.objects.filter(
        workspace=record.workspace_id, participant=person, pk__lte=request.last_pseudonym
    )
    asked = Q(consent__pseudonym__in=pseudonyms) if person else Q(pk=request.fragment_id)
    for fragment in Fragment.objects.filter(asked):
        _take_out_of_use(record, actor, fragment)
        if not (is_all_held or fragment.pk in held):
            _erase_words(record, fragment)
    if is_all_held or request.fragment_id in held:
        return False
    if person:
        on_hold = Q(pk__in=Consent.objects.filter(fragment__in=held).values("pseudonym"))
        on_hold |= Q(pk__in=Contest.objects.filter(fragment__in=held).values("pseudonym"))
        _unlink(record, pseudonyms.exclude(on_hold))
        if not is_begun:
            asked_at = request.requested_at
            person_erased.send(Participant, record=record, person=person, asked_at=asked_at)
        if pseudonyms.exists():
            if record.changes:
                record.event(events.ERASURE_UNLINKED, sender=METIS)
            return False
        person_unlinked.send(Participant, record=record, person=person)
    request.done = True
    request.erase("participant", "last_pseudonym")
    record.event(events.ERASURE_DONE, request.subject, sender=METIS, request=request.ref)
    return True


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
