"""`metis check --database default` warns of a workspace where an escalation would reach nobody."""

from typing import Any

from django.core import checks
from django.db.models import QuerySet

from audit.db.upkeep import is_behind
from audit.models import RoleGrant, Workspace
from audit.people.permissions import holders
from audit.people.roles import Role


def without_a_lead(workspaces: QuerySet[Workspace]) -> QuerySet[Workspace]:
    leads = RoleGrant.objects.filter(permission__codename=Role.ESCALATION)
    return workspaces.exclude(pk__in=leads.values("content_object"))


def someone_decides(databases: Any = None, **_: Any) -> list[checks.CheckMessage]:
    # `migrate` runs the checks first, when the tables are still those of an earlier release.
    if not databases or is_behind():
        return []
    unattended = list(without_a_lead(Workspace.objects.all()))
    warnings: list[checks.CheckMessage] = [
        checks.Warning(
            f"Nobody can decide escalations in {workspace.pk}, so its agents would wait for ever.",
            hint=f"Run: metis member add human:NAME --role escalation --workspace {workspace.pk}",
            id="metis.W001",
        )
        for workspace in unattended
    ]
    for workspace in Workspace.objects.all():
        if workspace not in unattended and not holders(workspace.pk, Role.ESCALATION).exclude(
            email=""
        ):
            said = f"No quality lead in {workspace.pk} has an email address, so none would be told."
            warnings.append(checks.Warning(said, hint="Give one with --email.", id="metis.W002"))
    return warnings
