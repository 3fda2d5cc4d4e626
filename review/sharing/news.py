"""Carries news from one side of a share to the other.

No transaction locks two chains, so plants that share both ways cannot deadlock. One side stores
the news with its own change. Once that has committed, and before its verb returns, the other side
acts on it under its own lock. The sweep delivers what a crash left, and meanwhile the gate
withholds the copy, because it reads the origin's consent: see `Copy.is_cut_off`.
"""

from dataclasses import replace

from django.db import transaction

from audit.chain import integrity
from audit.chain.recording import METIS, Recording, recording
from audit.models import Pseudonym, Workspace
from audit.people.actors import Actor
from audit.people.roles import Role
from fragments import storing
from fragments.models import Consent, Evidence, Fragment
from fragments.models.fragment import Attribution
from fragments.states import State
from review import contests, erasure, events, retirement, reviews
from review.models import Cause, ErasureRequest
from review.retirement import RetirementReason
from review.sharing.models import Copy, Share, ShareNews

Kind = ShareNews.Kind

# The procedure is the origin's own, and the layer and dates are for the receiving quorum.
COPIED = ("title", "account", "category", "conditions", "use_constraints")
_RETIRED_AS = {Kind.RETIRE: RetirementReason.OBSOLETE, Kind.RECALL: RetirementReason.SAFETY_CONCERN}


def send(share: Share, to: Workspace, kind: Kind, reason: str = "") -> None:
    ShareNews.objects.create(workspace=to, share=share, kind=kind, reason=reason)
    # The sender's change stands whatever happens to the delivery, so a failure is only logged.
    transaction.on_commit(lambda: deliver(to), robust=True)


def deliver(workspace: Workspace) -> None:
    """Acts on a workspace's news in the order that it was sent, one to a transaction."""
    waiting = ShareNews.objects.filter(workspace=workspace).order_by("pk")
    while waiting.exists():
        # Metis erases on the contributor's behalf, as an admin may.
        actor = replace(Actor.metis(workspace), trusted_roles=frozenset({Role.ADMIN}))
        with recording(actor, urgent=True) as record:
            # In one query, so that a share that is still open comes with words that are not erased.
            if news := waiting.select_related("share__revision").first():
                _act_on(record, actor, news)
                news.delete()


def _act_on(record: Recording, actor: Actor, news: ShareNews) -> None:
    share, kind = news.share, Kind(news.kind)
    fragment = share.fragment if share.workspace_id == record.workspace_id else share.copied
    if fragment is None:
        if kind == Kind.ARRIVE and _is_agreed_on_record(share):
            _make_copy(record, share)
    elif kind == Kind.ERASE:
        if not ErasureRequest.objects.filter(fragment=fragment).exists():
            erasure.erase_fragment(actor, fragment_id=fragment.ref)
    elif kind == Kind.WITHDRAW:
        if fragment.state != State.WITHDRAWN:
            contests.withdraw_for_erasure(record, actor, fragment)
    elif kind in _RETIRED_AS:
        if not fragment.is_final:
            retirement.take_out_of_use(record, fragment, _RETIRED_AS[kind], news.reason)
    elif not fragment.is_final and (
        fragment.state != State.REJECTED or reviews.find_open(fragment)
    ):
        reviews.refer(record, fragment, Cause.ELSEWHERE, news.reason)


def _is_agreed_on_record(share: Share) -> bool:
    is_agreed = share.agreed_at is not None and share.closed_at is None
    return is_agreed and not integrity.altered([share, share.revision])


def _make_copy(record: Recording, share: Share) -> None:
    """Its consent has a new pseudonym that leads to nobody, so no page here can name the worker."""
    here = {"workspace_id": record.workspace_id}
    fragment = Fragment.objects.create(**here, state=State.CONFIRMED, created_at=record.now)
    content = {name: getattr(share.revision, name) for name in COPIED}
    fragment.revision = storing.add_revision(record, fragment, content)
    fragment.confidence = Evidence.objects.create(**here, fragment=fragment).confidence
    fragment.save()
    Consent.objects.create(
        **here,
        fragment=fragment,
        pseudonym=Pseudonym.objects.create(**here),
        revision=fragment.revision,
        attribution=Attribution.ANONYMOUS,
        granted_at=record.now,
    )
    Copy.objects.create(**here, fragment=fragment, share=share)
    record.event(
        events.SHARE_ARRIVED,
        fragment.ref,
        sender=METIS,
        share=share.ref,
        origin=[share.workspace_id, share.fragment.ref, share.revision.number],
    )
    reviews.ensure_open(record, fragment, Cause.SHARED)
