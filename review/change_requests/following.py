"""Keeps change requests in step with their procedures and their fragments."""

from typing import Any

from django.db.models import QuerySet

from audit.chain.recording import METIS, Recording
from audit.models import Entry
from fragments.models import Fragment, MemoryItem
from fragments.models.memory import Store
from review import events
from review.approval import referrals
from review.change_requests.models import ChangeRequest, Standing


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
