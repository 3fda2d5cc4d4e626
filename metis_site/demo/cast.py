"""The demo's accounts, which are plainly roles and not people."""

import secrets

from audit.models import Participant, Workspace
from audit.people import members
from audit.people.actors import Actor
from audit.people.roles import Role

WORKER = "human:demo-worker"
REVIEWERS = ("human:demo-process-reviewer", "human:demo-quality-reviewer")
LEAD = "human:demo-quality-lead"

CAST = {
    REVIEWERS[0]: ("Demo process reviewer", [Role.REVIEWER, Role.CAPTURE]),
    REVIEWERS[1]: ("Demo quality reviewer", [Role.REVIEWER]),
    LEAD: ("Demo quality lead", [Role.ESCALATION]),
    WORKER: ("Demo worker", [Role.WORKER]),
    "human:demo-auditor": ("Demo auditor", [Role.AUDITOR]),
    "human:demo-admin": ("Demo admin", [Role.ADMIN]),
}


def enrol(workspace: Workspace) -> None:
    operator = Actor.operator(workspace)
    for uri, (name, roles) in CAST.items():
        email = f"{uri.removeprefix('human:')}@example.org"
        members.add_member(operator, uri=uri, roles=roles, display_name=name, email=email)


def new_passwords() -> dict[str, str]:
    """Set fresh ones for the whole cast, and return them by sign-in name."""
    passwords = {uri: "-".join(secrets.token_hex(2) for _ in range(4)) for uri in CAST}
    for uri, password in passwords.items():
        person = Participant.objects.ensure(uri)
        person.set_password(password)
        person.save(update_fields=["password"])
    return {uri.removeprefix("human:"): password for uri, password in passwords.items()}
