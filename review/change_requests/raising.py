"""Raising, reading and closing change requests. A request changes nothing that is served."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import Field

from audit.chain import integrity
from audit.chain.models import key_of
from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import Id, Name, Note, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.models import Entry
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict, NotFound, quoted
from fragments import evidence
from fragments.models import Fragment, MemoryItem
from fragments.stores.models import Store
from review import events
from review.approval import referrals
from review.change_requests.models import ChangeRequest, Standing

# The apps above add their counts of how a fragment was used.
USE: list[Callable[[Fragment], dict[str, int]]] = []


class RequestedChange(Result):
    request_id: str
    standing: Standing
    procedure: str
    procedure_revision: Annotated[str, Field(description="When the request was raised.")]
    owner: str
    proposal: str
    fragment_id: str
    guidance: Annotated[str, Field(description="Empty if it was taken back, or altered.")]
    conditions: dict[str, Any]
    use_constraints: list[str]
    evidence: Annotated[dict[str, int], Field(description="When the request was raised.")]
    raised_by: str
    raised_at: datetime
    closed_at: datetime | None
    closing_note: str

    @classmethod
    def of(cls, row: ChangeRequest) -> "RequestedChange":
        return cls.of_each([row])[0]

    @classmethod
    def of_each(cls, rows: list[ChangeRequest]) -> list["RequestedChange"]:
        """A request is read outside Metis, so it quotes nothing that differs from the chain."""
        altered = integrity.altered(part for row in rows for part in row.parts)
        return [
            cls._of(row, may_quote=row.may_quote and altered.isdisjoint(map(key_of, row.parts)))
            for row in rows
        ]

    @classmethod
    def _of(cls, row: ChangeRequest, *, may_quote: bool) -> "RequestedChange":
        return cls.from_row(
            row,
            request_id=row.ref,
            proposal=row.proposal if may_quote else "",
            fragment_id=row.fragment.ref,
            guidance=row.wording.account if may_quote else "",
            conditions=row.wording.conditions,
            use_constraints=[one.text for one in row.wording.constraints],
            raised_by=row.raised_by.uri,
        )


@verb
def raise_request(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    procedure: Annotated[Name, Field(description="Its source, such as SOP-17.")],
    proposal: Annotated[Note, Field(description="What should change in the procedure.")],
    owner: Annotated[Name | None, Field(description="Who keeps the document.")] = None,
) -> RequestedChange:
    """Ask for a fragment in use to be written into a procedure, and link the two."""
    counts = evidence_of(evidence.open_to(actor, fragment_id))  # before the lock, as it can be slow
    with recording(actor) as record:
        fragment = evidence.open_to(actor, fragment_id)
        is_altered = fragment.was_changed_out_of_band or integrity.altered(fragment.parts)
        if is_altered or not fragment.in_use:
            raise Conflict(f"{fragment.ref} is not in use as approved; have it approved first.")
        document = evidence.procedure_named(actor, procedure)
        alike = fragment.change_requests.filter(procedure_pk=document.pk, closed_at=None)
        if earlier := alike.first():
            raise Conflict(f"{earlier.ref} asks for this already; close it to raise another.")
        linked = set(fragment.procedure_links.values_list("procedure__source", flat=True))
        evidence.link_procedures(
            actor, fragment_id=fragment.ref, sources=sorted({*linked, document.source})
        )
        row = ChangeRequest.objects.create(
            workspace=actor.workspace,
            fragment=fragment,
            wording=fragment.current,
            procedure_pk=document.pk,
            procedure=document.source,
            procedure_revision=document.revision,
            owner=owner or "",
            proposal=proposal,
            evidence=counts,
            raised_by=actor.participant,
            raised_at=record.now,
        )
        record.event(events.CHANGE_REQUEST_RAISED, fragment.ref, request=row.ref, evidence=counts)
    return RequestedChange.of(row)


@verb
def list_requests(
    actor: Actor, /, *, closed: bool = False, offset: Offset = 0, limit: PageSize | None = None
) -> list[RequestedChange]:
    """The open change requests, or else the closed ones, oldest first."""
    actor.require(*READERS)
    wanted = _requests(actor).filter(closed_at__isnull=not closed).order_by("number")
    return RequestedChange.of_each(list(wanted[page(offset, limit)]))


@verb
def show_request(actor: Actor, /, *, request_id: Id) -> RequestedChange:
    """One change request, with the know-how and its evidence. It never names the contributor."""
    actor.require(*READERS)
    return RequestedChange.of(_find(actor, request_id))


@verb
def close_request(actor: Actor, /, *, request_id: Id, reason: Note) -> RequestedChange:
    """Close a request that the procedure will not take up. The fragment stays as it is."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        row = _find(actor, request_id)
        if row.closed_at:
            raise Conflict(f"{row.ref} is closed already.")
        row.closing_note = reason
        close(record, row, Standing.DECLINED, sender=actor.uri)
    return RequestedChange.of(row)


def evidence_of(fragment: Fragment) -> dict[str, int]:
    known = fragment.evidence
    return {
        **{name: count for use_of in USE for name, count in use_of(fragment).items()},
        "times_seen": known.times_seen,
        "counterexamples": len(known.counterexamples) + len(known.counted_against),
    }


def _requests(actor: Actor) -> QuerySet[ChangeRequest]:
    rows = ChangeRequest.objects.filter(workspace=actor.workspace)
    return rows.select_related("fragment__consent", "wording", "raised_by")


def _find(actor: Actor, request_id: str) -> ChangeRequest:
    for row in _requests(actor).filter(number=ChangeRequest.number_in(request_id)):
        return row
    raise NotFound(
        f"There is no change request {quoted(request_id)}; see `metis change-request list`."
    )


# Keeps change requests in step with their procedures and their fragments.


def note_revision(
    record: Recording, fragments: list[Fragment], what: str, before: str, after: str, **_: Any
) -> None:
    """A procedure has a new text, which may have taken up what was asked."""
    revised = MemoryItem.objects.filter(
        workspace=record.workspace_id, store=Store.PROCEDURAL, source=what
    )
    waiting = ChangeRequest.objects.filter(
        workspace=record.workspace_id, procedure_pk__in=revised.values("pk"), closed_at=None
    )
    for request in waiting.order_by("number"):  # seldom any, so no join is worth compiling
        request.standing, request.procedure = Standing.REVISED, what
        request.save()
        record.event(
            events.CHANGE_REQUEST_ANSWERED, request.fragment.ref, sender=METIS, request=request.ref
        )
        if request.fragment not in fragments:  # it has been unlinked since
            referrals.revisit(record, [request.fragment], what, before, after)


def answered(fragment: Fragment) -> QuerySet[ChangeRequest]:
    """Its open requests whose procedure has been revised since they were raised."""
    return fragment.change_requests.filter(standing=Standing.REVISED).order_by("number")


def end_with_fragment(record: Recording, entry: Entry, **_: Any) -> None:
    """A fragment has left use for good, so nothing is left to ask for."""
    waiting = ChangeRequest.objects.filter(
        fragment__in=Fragment.with_ref(record.workspace_id, entry.subject), closed_at=None
    )
    absorbed_by = entry.facts.get("absorbed_by")
    for request in waiting.order_by("number"):
        close(record, request, Standing.ABSORBED if request.ref == absorbed_by else Standing.LAPSED)


def close(
    record: Recording, request: ChangeRequest, standing: Standing, sender: str = METIS
) -> None:
    request.standing, request.closed_at = standing, record.now
    request.save()
    record.event(
        events.CHANGE_REQUEST_CLOSED,
        request.fragment.ref,
        sender=sender,
        request=request.ref,
        standing=standing.value,
    )


def erase_words(fragment: Fragment, **_: Any) -> None:
    """What a reviewer proposed for the procedure is bound to repeat the worker's words."""
    for request in fragment.change_requests.all():
        request.erase(*request.WORDS)
