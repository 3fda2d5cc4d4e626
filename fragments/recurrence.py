"""The same practice, seen again: a new fragment can count as a case for an earlier one.

It stays its own worker's fragment, under their own consent. Its words are never copied.
"""

from itertools import islice

from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Id
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput
from fragments import events, evidence
from fragments.conditions.overlap import Scope
from fragments.lookup import neighbours
from fragments.lookup.neighbours import Neighbour
from fragments.models import CountedCase, Fragment
from fragments.states import State

LEAST_LIKENESS = 0.3
OFFERED = 3
_READ_MOST = 500


class Counted(Result):
    fragment_id: str
    case_of: str | None
    note: str


def resembling(fragment: Fragment) -> list[Neighbour]:
    """Earlier fragments, in use or waiting, that read alike and share a situation with it."""
    if fragment.promoted_at:
        return []
    scope, account = Scope(fragment.current.conditions), fragment.agreed.account
    waiting = Fragment.objects.filter(workspace=fragment.workspace_id, state=State.CONFIRMED)
    found: list[Neighbour] = []
    for pool in (neighbours.servable_near(fragment.workspace_id, scope), waiting):
        earlier = pool.filter(number__lt=fragment.number, counted_as=None).order_by("-pk")
        newest = neighbours.revisions_of(earlier[:_READ_MOST])
        found += islice(neighbours.among(newest, fragment, scope, account, LEAST_LIKENESS), OFFERED)
    return sorted(found, key=lambda one: -one.likeness)[:OFFERED]


@verb
def count_as_case(actor: Actor, /, *, fragment_id: Id, case_of: Id | None = None) -> Counted:
    """Count a fragment as a supporting case of another or, with none named, stop counting it."""
    with recording(actor) as record:
        witness = evidence.open_to(actor, fragment_id)
        if case_of is None:
            if not drop_case(record, witness, sender=actor.uri):
                raise Conflict(f"{witness.ref} is not counted as a case; name one in case_of.")
            return Counted(fragment_id=witness.ref, case_of=None, note="It no longer counts.")
        supported = evidence.open_to(actor, case_of)
        _check(witness, supported)
        CountedCase.objects.create(workspace=actor.workspace, fragment=supported, witness=witness)
        record.event(events.EVIDENCE_CASE_COUNTED, supported.ref, case=witness.ref)
    return Counted(
        fragment_id=witness.ref,
        case_of=supported.ref,
        note=f"{witness.ref} counts as a case of {supported.ref}. If it adds nothing, hold it.",
    )


def drop_case(record: Recording, witness: Fragment, sender: str = METIS) -> bool:
    for case in CountedCase.objects.filter(witness=witness):
        case.delete()
        record.event(
            events.EVIDENCE_CASE_DROPPED, case.fragment.ref, sender=sender, case=witness.ref
        )
        return True
    return False


def _check(witness: Fragment, supported: Fragment) -> None:
    if supported.number >= witness.number:
        raise InvalidInput(
            f"must be a fragment that is earlier than {witness.ref}.", field="case_of"
        )
    if witness.state == State.REJECTED:
        raise Conflict(f"{witness.ref} was rejected, so it cannot count.")
    if witness.given_consent and witness.consent.status != "granted":
        raise Conflict(f"{witness.ref} no longer has its worker's consent, so it cannot count.")
    for case in CountedCase.objects.filter(witness__in=[witness, supported]):
        raise Conflict(f"{case.witness} counts as a case of {case.fragment} already.")
