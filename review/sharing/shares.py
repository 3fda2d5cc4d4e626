"""Offering a fragment to another workspace, and the contributor's answer."""

from datetime import datetime
from typing import Annotated

from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import Field

from audit.chain.recording import recording
from audit.doors.arguments import Id, Offset, PageSize
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import Result, page, verb
from audit.models import Participant, Policy, Workspace
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments import storing
from fragments.conditions.sentences import sentences
from fragments.lifecycle import access
from fragments.models import Fragment
from fragments.states import State
from review import events
from review.change_requests import raising
from review.change_requests.models import FIGURES
from review.models import Review
from review.sharing import link, news
from review.sharing.models import Copy, Share, Standing


class Shared(Result):
    share_id: str
    standing: Standing
    from_workspace: str
    origin_id: Annotated[str, Field(description="The fragment that was offered.")]
    to_workspace: str
    fragment_id: Annotated[str | None, Field(description="The copy, once there is one.")]
    state: Annotated[State | None, Field(description="Of the copy.")]
    offered_at: datetime

    @classmethod
    def of(cls, share: Share) -> "Shared":
        return cls(
            share_id=share.ref,
            standing=share.standing,
            from_workspace=share.workspace_id,
            origin_id=share.fragment.ref,
            to_workspace=share.recipient_id,
            fragment_id=share.copied.ref if share.copied else None,
            state=share.copied.state if share.copied else None,
            offered_at=share.offered_at,
        )


@verb
def offer_share(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    to: Annotated[Id, Field(description="Another workspace of this installation.")],
) -> Shared:
    """Ask a fragment's contributor to let another workspace have it. Nothing goes there yet."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        fragment = access.find_fragment(actor, fragment_id)
        if not (recipient := recipients(record.workspace_id).filter(pk=to).first()):
            raise InvalidInput(
                f"is {quoted(to)}, but no other workspace with that id takes offers.", field="to"
            )
        if arrival := Copy.share_of(fragment):
            raise Conflict(f"{fragment.ref} is a copy, so only {arrival.workspace} can offer it.")
        if fragment.endogenous:
            raise Conflict(f"{fragment.ref} came from an agent, so it has no contributor to agree.")
        if not _may_go(fragment):
            raise Conflict(f"{fragment.ref} is not in use as approved, so it cannot be offered.")
        for earlier in fragment.shares.filter(
            recipient=recipient, closed_at=None, revision__account=fragment.current.account
        ):
            raise Conflict(f"These words are offered to {to} already, as {earlier.ref}.")
        share = Share.objects.create(
            workspace=actor.workspace,
            fragment=fragment,
            revision=fragment.current,
            recipient=recipient,
            offered_at=record.now,
        )
        record.event(events.SHARE_OFFERED, fragment.ref, share=share.ref, to=recipient.pk)
    return Shared.of(share)


@verb
def agree_share(actor: Actor, /, *, share_id: Id) -> Shared:
    """Let the other workspace have a copy, for its own reviewers to judge. A retry is harmless."""
    with recording(actor) as record:
        actor.require(Role.WORKER)
        share = _find(actor, share_id, of_contributor(actor.participant))
        if share.standing != Standing.AGREED:
            is_taken = recipients().filter(pk=share.recipient_id).exists()
            if share.closed_at or not (is_taken and _may_go(share.fragment)):
                raise Conflict(_("That is no longer open to you, so this was not saved."))
            share.standing, share.agreed_at = Standing.AGREED, record.now
            vars(share).update(storing.wording_for_agents())
            share.save()
            sender = share.fragment.consent.pseudonym.uri
            record.event(events.SHARE_AGREED, share.fragment.ref, sender=sender, share=share.ref)
            news.send(share, share.recipient, news.Kind.ARRIVE)
    news.deliver(share.recipient)  # so that a retry after a crash names the copy too
    return _as_it_stands(share)


@verb
def decline_share(actor: Actor, /, *, share_id: Id) -> Shared:
    """Say no, as the contributor. After a yes, this takes it back. It needs no role."""
    return _end(actor, share_id)


@verb
def end_share(actor: Actor, /, *, share_id: Id) -> Shared:
    """Take the copy out of use, as the contributor or a reviewer here. The original stays."""
    return _end(actor, share_id, Role.REVIEWER)


@verb
def list_shares(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize | None = None
) -> list[Shared]:
    """What went out of this workspace and what came in, oldest first. A worker gets their own."""
    actor.require(Role.WORKER, Role.ADMIN, *READERS)
    if actor.holds(Role.ADMIN, *READERS):
        found = seen_in(actor.workspace.pk)
    else:
        found = of_contributor(actor.participant).filter(workspace=actor.workspace)
    return [Shared.of(share) for share in found.order_by("pk")[page(offset, limit)]]


def recipients(other_than: str = "") -> QuerySet[Workspace]:
    taking = Policy.objects.filter(accepts_offers=True).exclude(workspace=other_than)
    return Workspace.objects.filter(pk__in=taking.values("workspace"))


def seen_in(workspace_id: str) -> QuerySet[Share]:
    """A recipient learns of a share only by its copy."""
    return _whole().filter(Q(workspace=workspace_id) | Q(copy__workspace=workspace_id))


def of_contributor(person: Participant) -> QuerySet[Share]:
    return _whole().filter(fragment__in=access.contributed_by(person))


def waiting_for(person: Participant) -> QuerySet[Share]:
    """The offers to which they could say yes."""
    unanswered = of_contributor(person).filter(standing=Standing.OFFERED).select_related("revision")
    in_use = Fragment.objects.servable().filter(pk=OuterRef("fragment"))
    return unanswered.filter(Exists(in_use), recipient__in=recipients()).order_by("pk")


def described(fragment: Fragment) -> list[tuple[str, str]]:
    """What the other side is shown. It has only counts of evidence, as notes could name people."""
    counts = raising.evidence_of(fragment)
    return [
        ("Standing", fragment.get_state_display() + ", contested" * fragment.contested),
        ("Conditions", " ".join(sentences(fragment.current.conditions))),
        ("Use constraints", " ".join(map(str, fragment.current.constraints)) or "None"),
        ("Evidence", fragment.evidence.get_strength_display()),
        *((str(label), f"{counts[name]:,}") for name, label in FIGURES.items()),
    ]


def briefing_notes(review: Review) -> list[str]:
    if (share := Copy.share_of(review.fragment)) is None or share.closed_at:
        return []
    return [
        f"A copy of {share.fragment.ref} at {share.workspace}. Map its conditions to your own "
        "machines and terms. You can narrow it and add constraints, but not reword it.",
        *(f"{label} there: {value}" for label, value in described(share.fragment)),
    ]


def _whole() -> QuerySet[Share]:
    return Share.objects.select_related("workspace", "recipient", "fragment", "copy__fragment")


def _may_go(fragment: Fragment) -> bool:
    is_servable = Fragment.objects.servable().filter(pk=fragment.pk).exists()
    is_granted = fragment.consent.status == "granted"
    return is_servable and is_granted and not fragment.was_changed_out_of_band


def _find(actor: Actor, share_id: str, among: QuerySet[Share]) -> Share:
    for share in among.filter(workspace=actor.workspace, number=Share.number_in(share_id)):
        return share
    raise NotFound(
        f"There is no share {quoted(share_id)} for you in {actor.workspace.pk}; check the id, and "
        "name the workspace that offered it."
    )


def _end(actor: Actor, share_id: str, *or_as: Role) -> Shared:
    with recording(actor, urgent=True) as record:
        among = _whole() if actor.holds(*or_as) else of_contributor(actor.participant)
        share = _find(actor, share_id, among)
        standing, sender = Standing.ENDED, actor.uri
        if access.is_contributor(actor.participant, share.fragment):
            standing = Standing.WITHDRAWN if share.agreed_at else Standing.DECLINED
            sender = share.fragment.consent.pseudonym.uri
        if not share.closed_at:
            link.close(record, share, standing, sender)
    return _as_it_stands(share)


def _as_it_stands(share: Share) -> Shared:
    return Shared.of(_whole().get(pk=share.pk))
