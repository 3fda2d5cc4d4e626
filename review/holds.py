"""Legal holds. They postpone erasure, and never withdrawal."""

from collections.abc import Sequence
from typing import Any

from audit.chain.governed import Governed
from audit.chain.recording import recording
from audit.doors.arguments import Id, Note
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from fragments.lifecycle import access
from fragments.models import Fragment
from review import erasure, events
from review.models import LegalHold, PostponedErasure


class Hold(Result):
    hold_id: str
    fragment_id: str | None
    reason: str


class Released(Hold):
    erasures_done: int
    erasures_waiting: int
    note: str


@verb
def place_hold(actor: Actor, /, *, reason: Note, fragment_id: Id | None = None) -> Hold:
    """Postpone erasure of a fragment, or of the whole workspace. Withdrawal is never postponed."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        fragment = Fragment.with_ref(actor.workspace.pk, fragment_id or "").first()
        if fragment_id and fragment is None:
            raise access.no_such_fragment(actor, fragment_id)
        hold = LegalHold.objects.create(workspace=actor.workspace, fragment=fragment, reason=reason)
        record.event(events.ERASURE_HOLD_PLACED, fragment.ref if fragment else "", hold=hold.ref)
    return _described(hold)


@verb
def release_hold(actor: Actor, /, *, hold_id: Id) -> Released:
    """End a hold, and carry out the waiting erasures that no other hold covers."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        hold = (
            LegalHold.in_force(record.workspace_id)
            .filter(number=LegalHold.number_in(hold_id))
            .first()
        )
        if hold is None:
            raise NotFound(f"There is no hold {quoted(hold_id)} in force; list the holds.")
        hold.released_at = record.now
        hold.save()
        subject = hold.fragment.ref if hold.fragment else ""
        record.event(events.ERASURE_HOLD_RELEASED, subject, hold=hold.ref)
        requests = erasure.resume_waiting(record, actor, hold)
    was_keeping_words = hold.postponed.exists()
    erasure.erase_postponed(actor.workspace)
    erasure.finish(actor, requests)
    done = sum(request.done for request in requests)
    waiting = len(requests) - done
    notes = [f"{hold.ref} is released."]
    if done:
        notes.append(f"Erasures carried out: {done}.")
    if waiting:
        notes.append(f"Erasures that still wait for another hold: {waiting}.")
    if was_keeping_words:
        notes.append("The words that only this hold kept, such as lapsed whispers, are erased.")
    elif not (done or waiting):
        notes.append("No erasure was waiting.")
    return Released(
        **dict(_described(hold)), erasures_done=done, erasures_waiting=waiting, note=" ".join(notes)
    )


@verb
def list_holds(actor: Actor, /) -> list[Hold]:
    """The legal holds that are in force."""
    actor.require(Role.ADMIN, Role.AUDITOR)
    return [_described(hold) for hold in LegalHold.in_force(actor.workspace.pk).order_by("number")]


def keep_held_words(
    sender: type[Governed],
    rows: Sequence[Governed],
    fields: Sequence[str],
    may_wait: bool,
    **_: Any,
) -> list[Governed]:
    """Answers `governed.erasing`, so no erasure gets past a hold, whatever began it."""
    waiting: dict[Governed, LegalHold] = {}
    for hold in LegalHold.in_force(rows[0].chain_id).order_by("number"):
        waiting |= dict.fromkeys(_covered(hold, sender, rows), hold)
        if waiting and not may_wait:
            raise Conflict(f"The legal hold {hold.ref} forbids this; erase it when that has ended.")
    PostponedErasure.objects.bulk_create(
        PostponedErasure(hold=hold, model=sender._meta.label_lower, row=row.pk, fields=[*fields])
        for row, hold in waiting.items()
    )
    return list(waiting)


def _covered(
    hold: LegalHold, model: type[Governed], rows: Sequence[Governed]
) -> Sequence[Governed]:
    if hold.fragment_id is None:
        return rows
    if not model.held_with:
        return []
    about_it = model._base_manager.filter(**{model.held_with: hold.fragment_id})
    keys = set(about_it.values_list("pk", flat=True))
    return [row for row in rows if row.pk in keys]


def _described(hold: LegalHold) -> Hold:
    return Hold(
        hold_id=hold.ref,
        fragment_id=hold.fragment.ref if hold.fragment else None,
        reason=hold.reason,
    )
