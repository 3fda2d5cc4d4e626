"""Who belongs to a workspace, and in which roles."""

from collections import defaultdict
from typing import Annotated

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.dispatch import Signal
from django.utils.translation import gettext_lazy as _
from guardian.shortcuts import assign_perm
from pydantic import AfterValidator, Field

from audit.chain.actions import Action
from audit.chain.recording import Recording, recording
from audit.people.actors import RESERVED, Actor, holders, roles_of, workspaces_of
from audit.people.models import Membership, Participant, RoleGrant
from audit.people.roles import HUMAN_ONLY, READERS, Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, quoted
from audit.texts import Name, Note, Offset, PageSize, Uri
from audit.verbs import Result, page, verb

ROLES_SET = Action("member.roles_set", _("A member's roles were set"), official=True)
DETAILS_CHANGED = Action(
    "member.details_changed", _("A member's name or address was changed"), official=True
)

# Sent inside the transaction, with `record`, `participant` and the `roles` that they lost.
roles_lost = Signal()
# Sent inside the transaction, with `record`, `participant` (as they now are), `changed` (a list of
# "display_name" and "email") and `old_email`, which is empty if they had no address.
details_changed = Signal()


def _address(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise ValueError(f"is {quoted(text)}, which is not an email address.") from None
    return text


Email = Annotated[Name, AfterValidator(_address)]
Roles = Annotated[list[Role], Field(max_length=32)]


class Member(Result):
    uri: str
    display_name: str
    email: str
    roles: list[Role]


@verb
def add_member(
    actor: Actor,
    /,
    *,
    uri: Uri,
    roles: Annotated[Roles, Field(min_length=1)],
    display_name: Name | None = None,
    email: Email | None = None,
) -> Member:
    """Give a participant these roles, beside any that they hold."""
    with recording(actor):
        participant = Participant.objects.find(uri)
        held = roles_of(participant, actor.workspace.pk) if participant else frozenset()
        wanted = list(held.union(roles))
        return set_member(actor, uri=uri, roles=wanted, display_name=display_name, email=email)


@verb
def remove_member(actor: Actor, /, *, uri: Uri, reason: Note | None = None) -> Member:
    """Take all of a member's roles. They can still withdraw what they contributed."""
    return set_member(actor, uri=uri, roles=[], reason=reason)


@verb
def set_member(
    actor: Actor,
    /,
    *,
    uri: Uri,
    roles: Roles,
    display_name: Name | None = None,
    email: Email | None = None,
    reason: Note | None = None,
) -> Member:
    """Give a participant exactly these roles. None removes them."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        participant = participant_named(uri)
        if not participant.is_human and (refused := HUMAN_ONLY.intersection(roles)):
            raise InvalidInput(f"Only a human: participant can hold the {min(refused)} role.")
        if not roles and not _grants(actor, participant):
            raise NotFound(f"{uri} is not a member of {actor.workspace.pk}.")
        _describe(record, actor, participant, display_name, email)
        _grant(record, actor, participant, frozenset(roles), reason)
        if not actor.is_operator and not holders(actor.workspace.pk, Role.ADMIN).exists():
            raise Conflict("That would leave the workspace with no admin; add another first.")
    return _member(participant, set(roles))


@verb
def list_members(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize | None = None
) -> list[Member]:
    """Everyone who holds a role, by URI."""
    actor.require(Role.ADMIN, *READERS)
    grants = RoleGrant.objects.in_force().filter(content_object=actor.workspace)
    roles = defaultdict(set)
    for grant in grants.select_related("user", "permission").order_by("user__uri"):
        roles[grant.user].add(Role(grant.codename))
    return [_member(participant, held) for participant, held in roles.items()][page(offset, limit)]


def worker_named(record: Recording, actor: Actor, uri: str) -> Participant:
    """The worker whom a caller names. A local caller or an admin enrols one on first mention."""
    if not uri.startswith("human:"):
        raise InvalidInput(
            f"worker is {quoted(uri)}, which cannot be a worker; name a human: participant."
        )
    participant = participant_named(uri)
    held = roles_of(participant, actor.workspace.pk)
    if Role.WORKER in held:
        return participant
    has_left = participant.membership_set.filter(workspace=actor.workspace, left_at__isnull=False)
    may_enrol = actor.is_local or actor.holds(Role.ADMIN)
    if not may_enrol or not participant.is_active or has_left.exists():
        raise NotFound(f"{uri} is not a worker in {actor.workspace.pk}; an admin can add them.")
    _grant(record, actor, participant, held | {Role.WORKER}, reason=None)
    return participant


def participant_named(uri: str) -> Participant:
    if uri.lower() in RESERVED or uri.lower().startswith("human:pseudonym-"):
        raise InvalidInput(f"{uri} is a name that Metis keeps for itself; choose another.")
    return Participant.objects.ensure(uri)


def _describe(
    record: Recording, actor: Actor, participant: Participant, name: str | None, email: str | None
) -> None:
    name, email = name or participant.display_name, email or participant.email
    if (name, email) == (participant.display_name, participant.email):
        return
    # Whoever sets the address can reset the password, and then sign in that person's name.
    elsewhere = workspaces_of(participant, *Role).exclude(pk=actor.workspace.pk)
    is_claimed = participant.has_usable_password() or bool(
        participant.last_login and participant.email
    )
    takes_over = email != participant.email and is_claimed
    if not actor.is_operator and (takes_over or elsewhere.exists()):
        raise NotAllowed(
            f"{participant.uri} has a sign-in or another workspace, so only the site's operator "
            "can change these details, with `metis member add`."
        )
    old_email, wanted = participant.email, {"display_name": name, "email": email}
    changed = [field for field, value in wanted.items() if value != getattr(participant, field)]
    participant.display_name, participant.email = name, email
    participant.save(update_fields=changed)
    if membership := participant.membership_set.filter(workspace=actor.workspace).first():
        record.event(DETAILS_CHANGED, membership=membership.pk, changed=changed)
        details_changed.send(
            Participant,
            record=record,
            participant=participant,
            changed=changed,
            old_email=old_email,
        )


def _grants(actor: Actor, participant: Participant) -> list[RoleGrant]:
    grants = RoleGrant.objects.filter(user=participant, content_object=actor.workspace)
    return list(grants.select_related("permission"))


def _grant(
    record: Recording,
    actor: Actor,
    participant: Participant,
    roles: frozenset[Role],
    reason: str | None,
) -> None:
    grants = _grants(actor, participant)
    held = {Role(grant.codename) for grant in grants if not grant.out_of_band}
    if held == roles and len(grants) == len(held):
        return
    for grant in grants:
        if grant.out_of_band or grant.codename not in roles:
            grant.delete()
    for role in sorted(roles - held):
        assign_perm(role.value, participant, actor.workspace)
    names = {"workspace": actor.workspace, "participant": participant}
    membership = Membership.objects.filter(**names).first() or Membership(**names)
    membership.left_at, membership.reason = None if roles else record.now, reason or ""
    membership.save()
    record.event(ROLES_SET, membership=membership.pk, roles=sorted(role.value for role in roles))
    if lost := held - roles:
        roles_lost.send(Membership, record=record, participant=participant, roles=lost)


def _member(participant: Participant, roles: set[Role]) -> Member:
    return Member(
        uri=participant.uri,
        display_name=participant.display_name,
        email=participant.email,
        roles=[role for role in Role if role in roles],
    )
