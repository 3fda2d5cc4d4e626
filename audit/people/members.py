"""Who belongs to a workspace, and in which roles."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Annotated

from django.dispatch import Signal
from guardian.shortcuts import assign_perm
from pydantic import Field

from audit import events
from audit.chain.recording import Recording, recording
from audit.doors.arguments import Note, Offset, PageSize, Uri
from audit.doors.verbs import Result, page, verb
from audit.people import details, invitations, keys
from audit.people.actors import RESERVED, Actor
from audit.people.details import Details, EmailOrEmpty, NameOrEmpty
from audit.people.models import Membership, Participant, Policy, RoleGrant
from audit.people.permissions import holders, roles_of
from audit.people.roles import DECIDERS, HUMAN_ONLY, MEMBER_READERS, Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted

# Sent inside the transaction, with `record`, `participant` and the `roles` that they lost.
roles_lost = Signal()
# The same, for the `roles` that they are about to be given.
roles_coming = Signal()
# Sent with `record` and `participant`, who has joined or whose address has changed.
member_reachable = Signal()
# Sent with `workspace`, once the lock has been released.
reviewer_left = Signal()

Roles = Annotated[list[Role], Field(max_length=32)]
SomeRoles = Annotated[Roles, Field(min_length=1)]


class Member(Result):
    uri: str
    display_name: str
    email: str
    roles: list[Role]
    note: str | None = Field(default=None, description="A warning about the change just made.")


@verb
def add_member(
    actor: Actor,
    /,
    *,
    uri: Uri,
    roles: SomeRoles,
    display_name: NameOrEmpty | None = None,
    email: EmailOrEmpty | None = None,
) -> Member:
    """Give a participant these roles, beside any that they hold, and any details given."""
    with recording(actor):
        participant = Participant.objects.find(uri)
        held = roles_of(participant, actor.workspace.pk) if participant else frozenset()
        wanted = list(held.union(roles))
        return set_member(actor, uri=uri, roles=wanted, display_name=display_name, email=email)


@verb
def add_new_member(
    actor: Actor,
    /,
    *,
    uri: Uri,
    roles: SomeRoles,
    display_name: NameOrEmpty | None = None,
    email: EmailOrEmpty | None = None,
) -> Member:
    """Like `add_member`, but a name that is taken is refused, since it may be another person's."""
    with recording(actor):
        actor.require(Role.ADMIN)
        if person := Participant.objects.find(uri):
            replaced = details.differing(person, details.given(display_name, email))
            has_joined = person.membership_set.filter(workspace=actor.workspace).exists()
            if roles_of(person, actor.workspace.pk) or (has_joined and replaced):
                raise Conflict(
                    f"is taken: {person.uri} is in the list of members already. Change "
                    "their roles or details there, or choose another name for another person.",
                    field="uri",
                )
        return add_member(actor, uri=uri, roles=roles, display_name=display_name, email=email)


@verb
def remove_member(actor: Actor, /, *, uri: Uri, reason: Note | None = None) -> Member:
    """Take all of a member's roles, and end their keys here. They can still withdraw."""
    return set_member(actor, uri=uri, roles=[], reason=reason)


@verb
def set_member(
    actor: Actor,
    /,
    *,
    uri: Uri,
    roles: Roles,
    display_name: NameOrEmpty | None = None,
    email: EmailOrEmpty | None = None,
    reason: Note | None = None,
) -> Member:
    """Give a participant exactly these roles. With no roles, they are removed."""
    wanted = details.given(display_name, email)
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        is_known = Participant.objects.find(uri) is not None
        person = participant_named(uri)
        if not person.is_human and (refused := HUMAN_ONLY.intersection(roles)):
            raise InvalidInput(f"Only a human: participant can hold the {min(refused)} role.")
        membership = _membership(actor, person)
        if not (roles or _grants(actor, person) or (membership.pk and wanted)):
            raise NotFound(f"{uri} is not a member of {actor.workspace.pk}.")
        details.check(actor, person, wanted, frozenset(roles))
        held, old_email = roles_of(person, actor.workspace.pk), person.email
        lost_password = details.guard_new_roles(actor, person, frozenset(roles) - held)
        if not is_known:  # saved before they join, since a first name or address is no change
            details.change(person, wanted, actor)
        _grant(record, actor, membership, frozenset(roles), reason, wanted)
        details.change(person, wanted, actor)
        if not actor.is_operator and not holders(actor.workspace.pk, Role.ADMIN).exists():
            raise Conflict("That would leave the workspace with no admin; add another first.")
        if roles and person.email and (not held or person.email != old_email):
            member_reachable.send(Membership, record=record, participant=person)
        member = _member(person, roles, is_withheld=membership.details_withheld)
        notes = list(_warnings(membership, held, frozenset(roles), old_email))
        if lost_password:
            notes.append(
                f"{person.uri} had a password from an admin's invitation, which has now ended. "
                "Invite them again, and hand them the new invitation yourself."
            )
        member.note = " ".join(notes) or None
    if Role.REVIEWER in held.difference(roles):
        reviewer_left.send(Membership, workspace=actor.workspace)
    return member


@verb
def list_members(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize | None = None
) -> list[Member]:
    """Everyone who holds a role, by URI. Only admins and auditors are told who is a worker."""
    actor.require(*MEMBER_READERS, Role.REVIEWER)
    grants = RoleGrant.objects.filter(content_object=actor.workspace)
    if not actor.holds(*MEMBER_READERS):
        # Someone can become a worker as they are first observed, which would give them away.
        others = grants.filter(permission__codename=Role.WORKER).exclude(user=actor.participant)
        grants = grants.exclude(pk__in=others.values("pk"))
    roles = defaultdict(set)
    for grant in grants.select_related("user", "permission").order_by("user__uri"):
        roles[grant.user].add(Role(grant.codename))
    withheld = Membership.objects.filter(workspace=actor.workspace, details_withheld=True)
    hidden = set() if actor.is_operator else set(withheld.values_list("participant", flat=True))
    return [
        _member(person, held, is_withheld=person.pk in hidden)
        for person, held in list(roles.items())[page(offset, limit)]
    ]


def as_listed(actor: Actor, person: Participant) -> Member:
    """One member, with only the details that the actor's workspace is shown."""
    is_withheld = not actor.is_operator and _membership(actor, person).details_withheld
    return _member(person, roles_of(person, actor.workspace.pk), is_withheld=is_withheld)


def worker_named(record: Recording, actor: Actor, uri: str) -> Participant:
    """The worker whom a caller names. A local caller or an admin enrols one on first mention."""
    if not uri.startswith("human:"):
        raise InvalidInput(
            f"is {quoted(uri)}, which cannot be a worker; name a human: participant.",
            field="worker",
        )
    participant = participant_named(uri)
    held = roles_of(participant, actor.workspace.pk)
    if Role.WORKER in held:
        return participant
    membership = _membership(actor, participant)
    may_enrol = actor.is_local or actor.holds(Role.ADMIN)
    if not may_enrol or not participant.is_active or membership.left_at:
        raise NotFound(f"{uri} is not a worker in {actor.workspace.pk}; an admin can add them.")
    _grant(record, actor, membership, held | {Role.WORKER}, reason=None, wanted={})
    return participant


def participant_named(uri: str) -> Participant:
    if uri.lower() in RESERVED or uri.lower().startswith("human:pseudonym-"):
        raise InvalidInput(f"{uri} is a name that Metis keeps for itself; choose another.")
    return Participant.objects.ensure(uri)


def shortages(workspace_id: str, person: Participant, lost: Collection[Role]) -> Iterator[str]:
    """What a workspace cannot do once this person no longer holds these roles."""
    if Role.REVIEWER in lost:
        left = holders(workspace_id, Role.REVIEWER).exclude(pk=person.pk).count()
        if left < (quorum := Policy.of(workspace_id).quorum):
            yield (
                f"Without {person.uri} there are too few reviewers ({left}) for the quorum of "
                f"{quorum}: nothing can be promoted or renewed until another is added."
            )
    leads = holders(workspace_id, Role.ESCALATION).exclude(pk=person.pk)
    if Role.ESCALATION in lost and not leads.exists():
        yield f"Without {person.uri} there is no quality lead, so nobody can decide an escalation."


def _warnings(
    membership: Membership, before: frozenset[Role], after: frozenset[Role], old_email: str
) -> Iterator[str]:
    person, gained = membership.participant, after - before
    yield from shortages(membership.workspace_id, person, before - after)
    if old_email != person.email and person.has_usable_password():
        yield (
            f"{person.uri} keeps their password and keys. If someone else may have set those, "
            "revoke the keys and have the operator change the password"
            ", with `metis changepassword`."
        )
    if membership.details_withheld and DECIDERS & gained:
        yield (
            f"Another workspace set up the account of {person.uri}; ask the site's operator to "
            "confirm that it is the person you mean."
        )
    telling = {Role.REVIEWER, Role.RELAY}
    if telling <= after and telling & gained:
        yield "A reviewer who is also a relay can see whose an anonymous fragment is."


def _membership(actor: Actor, participant: Participant) -> Membership:
    """Unsaved, if they have never joined."""
    found = participant.membership_set.filter(workspace=actor.workspace).first()
    return found or Membership(workspace=actor.workspace, participant=participant)


def _grants(actor: Actor, participant: Participant) -> list[RoleGrant]:
    grants = RoleGrant.stored.filter(user=participant, content_object=actor.workspace)
    return list(grants.select_related("permission"))


def _grant(
    record: Recording,
    actor: Actor,
    membership: Membership,
    roles: frozenset[Role],
    reason: str | None,
    wanted: Details,
) -> None:
    participant = membership.participant
    grants = _grants(actor, participant)
    held = {Role(grant.codename) for grant in grants if not grant.out_of_band}
    was_withheld = membership.details_withheld
    if roles:
        membership.details_withheld = details.are_withheld(actor, membership, wanted)
    if held == roles and len(grants) == len(held) and was_withheld == membership.details_withheld:
        return
    if coming := roles - held:
        roles_coming.send(Membership, record=record, participant=participant, roles=coming)
    # On a return as well, since release 0.1.0 left the keys of a removed member alone.
    if membership.left_at or not roles:
        keys.end_with_membership(membership)
    for grant in grants:
        if grant.out_of_band or grant.codename not in roles:
            grant.delete()
    for role in sorted(coming):
        assign_perm(role.value, participant, actor.workspace)
    membership.left_at, membership.reason = None if roles else record.now, reason or ""
    membership.save()
    record.event(
        events.MEMBER_ROLES_SET,
        membership=membership.pk,
        roles=sorted(role.value for role in roles),
    )
    if not roles:
        invitations.cancel_unused(record, participant)
    if lost := held - roles:
        roles_lost.send(Membership, record=record, participant=participant, roles=lost)


def _member(person: Participant, roles: Collection[Role], *, is_withheld: bool) -> Member:
    return Member(
        uri=person.uri,
        display_name="" if is_withheld else person.display_name,
        email="" if is_withheld else person.email,
        roles=[role for role in Role if role in roles],
    )
