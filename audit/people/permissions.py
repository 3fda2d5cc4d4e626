"""Django's object permissions, answered from the grants that the chain vouches for.

A role is a permission on a workspace, such as `audit.reviewer`. So `has_perm("audit.reviewer",
workspace)` works as in any project that uses django-guardian, except that being a superuser or in
a group gives nothing, and neither does a grant that was made outside a verb.
"""

from collections import defaultdict
from typing import Any

from django.contrib.auth.backends import BaseBackend
from django.db.models import Exists, Model, OuterRef, Q, QuerySet
from guardian.shortcuts import get_objects_for_user
from guardian.utils import get_user_obj_perms_model

from audit import events
from audit.chain.models import Change, ChapObject, Entry, key_of
from audit.db import prepared
from audit.people.models import Grant, Membership, Participant, Pseudonym, RoleGrant, Workspace
from audit.people.roles import Role


class GrantBackend(BaseBackend):
    """Takes the place of guardian's own backend, which does not read through `Grant.objects`."""

    def get_user_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if obj is None or not user_obj.is_authenticated:
            return set()
        if isinstance(obj, Workspace):
            return {role.permission for role in roles_of(user_obj, obj.pk)}
        if not issubclass(model := get_user_obj_perms_model(obj), Grant):
            return set()
        held = model.objects.filter(user=user_obj, content_object=obj).select_related("permission")
        return {f"{obj._meta.app_label}.{grant.codename}" for grant in held}


def objects_for(participant: Participant, model: type[Model], *codenames: str) -> QuerySet:
    """The rows on which a participant has any of these permissions."""
    if not codenames:  # guardian would take that to mean any permission
        return model._default_manager.none()
    return get_objects_for_user(
        participant, list(codenames), model, any_perm=True, use_groups=False, with_superuser=False
    )


def workspaces_of(participant: Participant, *roles: Role) -> QuerySet[Workspace]:
    return objects_for(participant, Workspace, *roles)


def holders(workspace_id: str, *roles: Role) -> QuerySet[Participant]:
    grants = RoleGrant.objects.filter(content_object=workspace_id, permission__codename__in=roles)
    return Participant.objects.filter(pk__in=grants.values("user")).order_by("uri")


def roles_of(participant: Participant, workspace_id: str) -> frozenset[Role]:
    return frozenset(Role(name) for (name,) in _role_names(participant.pk, workspace_id))


@prepared.select
def _role_names(participant_id: int, workspace_id: str) -> QuerySet:
    held: QuerySet = RoleGrant.objects.filter(user=participant_id, content_object=workspace_id)
    return held.values_list("permission__codename")


# The roles that people have held, read from the chain, since a grant that ends is deleted.

_ENTRIES_TO_A_CONTRIBUTION = 8  # from an enrolment, with room for the entries that lead up to it


def ties() -> QuerySet[Membership]:
    """The memberships that give a workspace a stake in who controls an account.

    Any admin can add and remove anyone. That leaves no tie, or it would lock the person's own
    admin out for good. An ended membership counts if it was their first, or was ever used.
    """
    theirs, there = {"participant": OuterRef("participant")}, {"workspace": OuterRef("workspace")}
    return Membership.objects.filter(
        Q(left_at=None)
        | ~Exists(Membership.objects.filter(**theirs, pk__lt=OuterRef("pk")))
        | Exists(Pseudonym.objects.filter(**theirs, **there))
        | Exists(ChapObject.objects.filter(**there, key=OuterRef("participant__uri")))
    )


def ever_held(person: Participant) -> frozenset[Role]:
    """Looks at past and present roles in every workspace that knows the person."""
    held: set[str] = set()
    known = Q(details_withheld=False) | Exists(ties().filter(pk=OuterRef("pk")))
    for membership in person.membership_set.filter(known):
        model, row = key_of(membership)
        changes = Change.objects.filter(model=model, row=row).values("seq")
        entries = Entry.objects.filter(workspace=membership.workspace_id, seq__in=changes)
        for entry in entries.filter(action=events.MEMBER_ROLES_SET.name):
            held.update(entry.facts["roles"])
    return frozenset(map(Role, held))


def would_identify_contributor(workspace_id: str) -> bool:
    """Whether a reviewer could put a name to a contribution from the entries about members.

    That takes someone who was enrolled as a worker along with a contribution of theirs, and who
    has also held another role, by which reviewers can tell which member they are.
    """
    entries = Entry.objects.filter(workspace=workspace_id)
    contribution = entries.filter(
        Q(action__startswith="observation.") | Q(action="fragment.contested"),
        seq__gt=OuterRef("seq"),
        seq__lte=OuterRef("seq") + _ENTRIES_TO_A_CONTRIBUTION,
        at=OuterRef("at"),  # the entries of one transaction share their time
    )
    changes = entries.filter(action=events.MEMBER_ROLES_SET.name).annotate(
        is_enrolment=Exists(contribution)
    )
    held, enrolled = defaultdict(set), set()
    for entry in changes.iterator():
        facts = entry.facts
        held[facts["membership"]].update(facts["roles"])
        if entry.is_enrolment and Role.WORKER in facts["roles"]:
            enrolled.add(facts["membership"])
    return any(held[membership] - {Role.WORKER} for membership in enrolled)
