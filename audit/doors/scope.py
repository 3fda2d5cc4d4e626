"""What the signed-in person may see. Every page asks here; the verbs decide what they may do."""

from collections import defaultdict
from typing import cast

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet
from django.http import Http404, HttpRequest

from audit.models import Membership, Participant, RoleGrant, Workspace
from audit.people.actors import Actor
from audit.people.permissions import workspaces_of
from audit.people.roles import Channel, Role

CONSOLE_ROLES = (Role.REVIEWER, Role.ESCALATION, Role.AUDITOR, Role.ADMIN, Role.CAPTURE)
_CHOSEN = "workspace"  # its key in the session


def person(request: HttpRequest) -> Participant:
    return cast(Participant, request.user)


def actor_in(request: HttpRequest, workspace: Workspace) -> Actor:
    return Actor(workspace, person(request), Channel.CONSOLE)


def workspace_ids(request: HttpRequest, *roles: Role) -> list[str]:
    """Where the person holds one of these roles."""
    return [pk for pk, held in _roles(request).items() if not held.isdisjoint(roles)]


def workspaces(request: HttpRequest, *roles: Role) -> QuerySet[Workspace]:
    return workspaces_of(person(request), *roles)


def console_workspaces(request: HttpRequest) -> dict[str, Workspace]:
    """By id, in the order of their names. They are read once a request."""
    if "metis_workspaces" not in vars(request):
        mine = Workspace.objects.filter(pk__in=workspace_ids(request, *CONSOLE_ROLES))
        vars(request)["metis_workspaces"] = {one.pk: one for one in mine.order_by("name", "pk")}
    return cast(dict[str, Workspace], vars(request)["metis_workspaces"])


def here(request: HttpRequest) -> Workspace:
    """The workspace that the console shows. It is chosen once, and the session keeps it."""
    mine = console_workspaces(request)
    return mine.get(request.session.get(_CHOSEN, "")) or next(iter(mine.values()))


def elsewhere(request: HttpRequest, workspace_id: str) -> Workspace | None:
    """A row's workspace, where a page has to name it because it is not the chosen one."""
    return None if workspace_id == here(request).pk else console_workspaces(request)[workspace_id]


def enter(request: HttpRequest, workspace_id: str) -> Workspace:
    """Opening a row, as from a link in a mail, chooses its workspace."""
    if workspace_id not in console_workspaces(request):
        raise Http404
    if here(request).pk != workspace_id:
        request.session[_CHOSEN] = workspace_id
    return here(request)


def enter_with(request: HttpRequest, *roles: Role) -> Workspace:
    """The workspace that a link or form names, or else the nearest where these roles are held.

    A form names the workspace that it was opened in, since another tab may have chosen another.
    """
    allowed = [pk for pk in console_workspaces(request) if holds(request, pk, *roles)]
    if not allowed:
        raise PermissionDenied
    if named := request.POST.get("workspace") or request.GET.get("workspace"):
        if named not in allowed:
            raise Http404
        return enter(request, named)
    return here(request) if here(request).pk in allowed else enter(request, allowed[0])


def worker_choices(request: HttpRequest) -> list[tuple[str, str]]:
    """Each worker's URI and name, in the chosen workspace. Only the capture role may see them."""
    grants = RoleGrant.objects.filter(
        user=OuterRef("participant"),
        content_object=OuterRef("workspace"),
        permission__codename=Role.WORKER,
    )
    members = Membership.objects.filter(Exists(grants), workspace=here(request))
    members = members.select_related("participant")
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
