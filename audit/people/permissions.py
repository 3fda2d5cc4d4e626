"""Django's object permissions, answered from the grants that the chain vouches for.

A role is a permission on a workspace, such as `audit.reviewer`. So `has_perm("audit.reviewer",
workspace)` works as in any project that uses django-guardian, except that being a superuser or in
a group gives nothing, and neither does a grant that was made outside a verb.
"""

from typing import Any

from django.contrib.auth.backends import BaseBackend
from django.db.models import Model, QuerySet
from guardian.shortcuts import get_objects_for_user
from guardian.utils import get_user_obj_perms_model

from audit.db import prepared
from audit.people.models import Grant, Participant, RoleGrant, Workspace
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
