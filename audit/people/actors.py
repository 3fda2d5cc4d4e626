"""Who is acting, in which workspace, through which door. Every permission check is here."""

from dataclasses import dataclass

from audit.chain import integrity
from audit.chain.recording import METIS, OUTSIDER
from audit.events import Action
from audit.people.models import Participant, Pseudonym, RoleGrant, Workspace
from audit.people.roles import Channel, Role
from audit.refusals import NotAllowed, NotFound, quoted

OPERATOR = "service:operator"
LOCAL_AGENT = "agent:local"
RESERVED = frozenset({METIS, OUTSIDER, OPERATOR, LOCAL_AGENT, "service:coordinator"})

# Whoever runs a process on the site's own files needs no grant. None of these roles votes.
TRUSTED_ROLES = {
    OPERATOR: frozenset({Role.ADMIN, Role.AUDITOR, Role.CAPTURE}),
    LOCAL_AGENT: frozenset({Role.AGENT, Role.CAPTURE, Role.RELAY}),
    METIS: frozenset({Role.AUDITOR}),
}


@dataclass(frozen=True)
class Actor:
    workspace: Workspace
    participant: Participant
    channel: Channel = Channel.PYTHON
    trusted_roles: frozenset[Role] = frozenset()
    signed: bool = False  # has just proved again who they are

    @classmethod
    def named(cls, workspace: Workspace, uri: str, channel: Channel = Channel.PYTHON) -> "Actor":
        """Act as a member. Proving that the caller is that member is the door's job."""
        participant = Participant.objects.find(uri) if uri.isprintable() else None
        if participant is None:
            raise NotFound(
                f"{quoted(uri)} is not a member of {workspace.pk}; see `metis member list`."
            )
        return cls(workspace, participant, channel)

    @classmethod
    def operator(cls, workspace: Workspace, channel: Channel = Channel.PYTHON) -> "Actor":
        return cls._trusted(workspace, OPERATOR, channel)

    @classmethod
    def local_agent(cls, workspace: Workspace, channel: Channel = Channel.PYTHON) -> "Actor":
        return cls._trusted(workspace, LOCAL_AGENT, channel)

    @classmethod
    def metis(cls, workspace: Workspace) -> "Actor":
        """Metis itself, doing what falls due."""
        return cls._trusted(workspace, METIS, Channel.PYTHON)

    @classmethod
    def _trusted(cls, workspace: Workspace, uri: str, channel: Channel) -> "Actor":
        return cls(workspace, Participant.objects.ensure(uri), channel, TRUSTED_ROLES[uri])

    @property
    def uri(self) -> str:
        return self.participant.uri

    @property
    def name(self) -> str:
        return self.participant.name_in(self.workspace.pk)

    @property
    def is_operator(self) -> bool:
        return Role.ADMIN in self.trusted_roles

    @property
    def is_local(self) -> bool:
        return Role.CAPTURE in self.trusted_roles

    def roles(self) -> frozenset[Role]:
        """Read afresh each time, so a role that was just taken away is gone."""
        if self.trusted_roles:
            return self.trusted_roles
        permissions = self.participant.get_all_permissions(self.workspace)
        return frozenset(role for role in Role if role.permission in permissions)

    def holds(self, *roles: Role) -> bool:
        return not self.roles().isdisjoint(roles)

    def require(self, *roles: Role) -> None:
        """Refuse unless the actor holds one of these roles."""
        if not self.holds(*roles):
            needed = "a role" if len(roles) == len(Role) else f"the {' or '.join(roles)} role"
            raise NotAllowed(
                f"{self.uri} needs {needed} in {self.workspace.pk} for this; an admin can give it."
            )

    def require_on_record(self, role: Role) -> None:
        """Checks a role against the chain, so a grant made with SQL can neither vote nor decide."""
        self.require(role)
        grants = RoleGrant.objects.filter(user=self.participant, content_object=self.workspace)
        if integrity.altered(grants.filter(permission__codename=role)):
            raise NotAllowed(f"The chain does not show {self.uri} being given the {role} role.")

    def name_for(self, action: Action) -> str:
        """What the chain calls this actor."""
        if action.official or not self.participant.is_human:
            return self.uri
        return Pseudonym.objects.create(workspace=self.workspace, participant=self.participant).uri
