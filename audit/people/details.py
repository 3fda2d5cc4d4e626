"""A person's name and address: who may see them, who may change them, and recording a change.

Whoever sets the address can set the password by mail, and then act in that person's name. So can
whoever hands out an invitation.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.dispatch import Signal
from pydantic import AfterValidator, WithJsonSchema, WrapValidator

from audit import events
from audit.chain.models import ChapObject
from audit.chain.recording import recording
from audit.doors.arguments import NAME_LIMIT, Name
from audit.people import permissions
from audit.people.actors import Actor
from audit.people.models import Membership, Participant
from audit.people.permissions import holders, roles_of, workspaces_of
from audit.people.roles import DECIDERS, Role
from audit.refusals import NotAllowed, quoted

# Sent once for a change, inside the transaction, with `record`, `participant` (as they now are),
# `changed` (a list of "display_name" and "email") and `old_email`, which may be empty.
details_changed = Signal()
# Sent inside the transaction, with `person`, when an account may have changed hands.
password_replaced = Signal()

FIELDS = ("display_name", "email")
Details = Mapping[str, str]  # some of `FIELDS`, where empty text clears a value


def _address(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise ValueError(f"is {quoted(text)}, which is not an email address.") from None
    return text


def _empty_or_valid(value: Any, validate: Any) -> Any:
    return value if value == "" else validate(value)


_SCHEMA = {"type": "string", "maxLength": NAME_LIMIT, "description": "Empty text clears it."}

Email = Annotated[Name, AfterValidator(_address)]
NameOrEmpty = Annotated[Name, WrapValidator(_empty_or_valid), WithJsonSchema(_SCHEMA)]
EmailOrEmpty = Annotated[Email, WrapValidator(_empty_or_valid), WithJsonSchema(_SCHEMA)]


def given(display_name: str | None, email: str | None) -> Details:
    pairs = zip(FIELDS, (display_name, email), strict=True)
    return {field: value for field, value in pairs if value is not None}


def differing(person: Participant, wanted: Details) -> list[str]:
    return [field for field, value in wanted.items() if value != getattr(person, field)]


def check(actor: Actor, person: Participant, wanted: Details, roles: frozenset[Role]) -> None:
    """Refuse what would let an admin take over an account. `roles` are those it is to hold."""
    if actor.is_operator:
        return
    changed = differing(person, wanted)
    # A workspace that is not shown the name has no stake in it. The address opens the account.
    if changed and any(
        "email" in changed or not tie.details_withheld for tie in _ties_elsewhere(actor, person)
    ):
        raise _left_to_the_operator(f"{person.uri} is known to another workspace", "these details")
    if "email" in changed and (why := _why_address_is_fixed(person, roles)):
        raise _left_to_the_operator(f"{person.uri} {why}", "their address")
    gained = roles - roles_of(person, actor.workspace.pk)
    address = wanted.get("email", person.email)
    if address and DECIDERS & (roles if "email" in changed else gained):
        admins = holders(actor.workspace.pk, Role.ADMIN).exclude(pk=person.pk)
        if admins.filter(email__iexact=address).exists():
            raise NotAllowed(
                f"{person.uri} cannot vote or decide with an admin's address, since that admin "
                "could set their password; give their own, or ask the site's operator."
            )


def guard_new_roles(actor: Actor, person: Participant, gained: frozenset[Role]) -> bool:
    """Keep a password that an admin may know from any role but worker, and from other workspaces.

    An admin is refused. For the operator the password ends, and the result is then true.
    """
    if not (gained - {Role.WORKER} or (gained and _ties_elsewhere(actor, person))):
        return False
    current = locked(person)
    if not (current.admin_may_know_password and current.has_usable_password()):
        return False
    if not actor.is_operator:
        raise NotAllowed(
            f"{person.uri} set their password through an admin's invitation, so can only be a "
            "worker, and only in that admin's workspace. Ask the site's operator to invite them "
            "first."
        )
    replace_password(person, make_password(None), admin_may_know=False)
    return True


def locked(person: Participant) -> Participant:
    """Read afresh and held, since another workspace's chain may be changing the same person."""
    return Participant.objects.select_for_update(no_key=True).get(pk=person.pk)


def replace_password(person: Participant, hashed: str, *, admin_may_know: bool) -> None:
    """This also ends their sessions, which Django ties to the password."""
    person.password, person.admin_may_know_password = hashed, admin_may_know
    person.save(update_fields=["password", "admin_may_know_password"])
    password_replaced.send(Participant, person=person)


def are_withheld(actor: Actor, membership: Membership, wanted: Details) -> bool:
    """Whether a workspace is not to be shown the details that another workspace keeps.

    Typing someone's sign-in name must not be a way to look them up.
    """
    person = membership.participant
    if actor.is_local or (membership.pk and not membership.details_withheld):
        return False
    knows_them = all(wanted.get(field, "") == getattr(person, field) for field in FIELDS)
    if (knows_them and any(wanted.values())) or not (elsewhere := _ties_elsewhere(actor, person)):
        return False
    administered = set(workspaces_of(actor.participant, Role.ADMIN))
    return not any(m.workspace in administered and not m.details_withheld for m in elsewhere)


def change(person: Participant, wanted: Details, actor: Actor | None) -> None:
    """Save the details, and say so on the chain of each workspace that the person has joined.

    With no actor, Metis itself makes the change. The entries name the fields, never their values.
    """
    if not (changed := differing(person, wanted)):
        return
    old_email = person.email
    for field in changed:
        setattr(person, field, wanted[field])
    person.save(update_fields=changed)
    memberships = list(person.membership_set.select_related("workspace").order_by("workspace_id"))
    for membership in memberships:
        workspace = membership.workspace
        acting = Actor.metis(workspace)  # a workspace is not told of another's admin
        if actor and (actor.is_operator or workspace == actor.workspace):
            acting = Actor(workspace, actor.participant)
        with recording(acting) as record:
            record.event(events.MEMBER_DETAILS_CHANGED, membership=membership.pk, changed=changed)
            if workspace == (actor.workspace if actor else memberships[0].workspace):
                details_changed.send(
                    Participant,
                    record=record,
                    participant=person,
                    changed=changed,
                    old_email=old_email,
                )


def _ties_elsewhere(actor: Actor, person: Participant) -> list[Membership]:
    others = permissions.ties().filter(participant=person).exclude(workspace=actor.workspace)
    return list(others.select_related("workspace"))


def _why_address_is_fixed(person: Participant, roles: frozenset[Role]) -> str | None:
    has_joined = person.invitation_set.exclude(used_at=None).exists()
    if has_joined or person.has_usable_password() or (person.last_login and person.email):
        return "has a sign-in"
    # Past roles count, or an admin could take the role away, change the address and give it back.
    if DECIDERS & (roles | permissions.ever_held(person)) and has_acted(person):
        return "is or has been a reviewer or quality lead"
    return None


def has_acted(person: Participant) -> bool:
    """Someone with no address may still have been voting, with a key or on the command line."""
    workspaces = person.membership_set.values("workspace")
    has_spoken = ChapObject.objects.filter(workspace__in=workspaces, key=person.uri)
    return bool(person.last_login or person.apikey_set.exists() or has_spoken.exists())


def _left_to_the_operator(cause: str, what: str) -> NotAllowed:
    return NotAllowed(f"{cause}, so only the site's operator can change {what}.")
