"""What the signed-in person may see. Every page asks here; the verbs decide what they may do."""

from collections import defaultdict
from typing import cast

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest

from audit.models import Membership, Participant, RoleGrant, Workspace
from audit.people.actors import Actor
from audit.people.permissions import workspaces_of
from audit.people.roles import Channel, Role

CONSOLE_ROLES = (Role.REVIEWER, Role.ESCALATION, Role.AUDITOR, Role.ADMIN, Role.CAPTURE)


def person(request: HttpRequest) -> Participant:
    return cast(Participant, request.user)


def actor_in(request: HttpRequest, workspace: Workspace) -> Actor:
    return Actor(workspace, person(request), Channel.CONSOLE)


def workspace_ids(request: HttpRequest, *roles: Role) -> list[str]:
    """Where the person holds one of these roles."""
    return [pk for pk, held in _roles(request).items() if not held.isdisjoint(roles)]


def workspaces(request: HttpRequest, *roles: Role) -> QuerySet[Workspace]:
    return workspaces_of(person(request), *roles)


def worker_choices(request: HttpRequest) -> list[tuple[str, str]]:
    """Each worker's URI and name, wherever the person holds the role that may see them."""
    grants = RoleGrant.objects.filter(
        user=OuterRef("participant"),
        content_object=OuterRef("workspace"),
        permission__codename=Role.WORKER,
    )
    members = Membership.objects.filter(
        Exists(grants), workspace__in=workspace_ids(request, Role.CAPTURE)
    )
    # Of a person's two memberships, one that shows their name comes last, and so is kept.
    members = members.select_related("participant").order_by("-details_withheld")
    names = {member.participant.uri: str(member) for member in members}
    return sorted(names.items(), key=lambda pair: pair[1].casefold())


def holds(request: HttpRequest, workspace_id: str, *roles: Role) -> bool:
    return workspace_id in workspace_ids(request, *roles)


def has_console(request: HttpRequest) -> bool:
    return bool(workspace_ids(request, *CONSOLE_ROLES))


def _roles(request: HttpRequest) -> dict[str, set[Role]]:
    """Read once a request, since the menu asks about every page."""
    if "metis_roles" not in vars(request):
        found = defaultdict(set)
        if request.user.is_authenticated:
            grants = RoleGrant.objects.filter(user=request.user)
            if person(request).as_worker_only:
                grants = grants.filter(permission__codename=Role.WORKER)
            for workspace_id, name in grants.values_list("content_object", "permission__codename"):
                found[workspace_id].add(Role(name))
        vars(request)["metis_roles"] = dict(found)
    roles: dict[str, set[Role]] = vars(request)["metis_roles"]
    return roles
