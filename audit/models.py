"""Where Django looks for this app's models."""

# ruff: noqa: F401 - importing a model registers it
from audit.chain.models import Chain, Change, ChapObject, Entry, SuspectRow
from audit.people.models import (
    ApiKey,
    EnrolmentCode,
    Invitation,
    KeyUse,
    Membership,
    Participant,
    Policy,
    Pseudonym,
    RoleGrant,
    TokenSubject,
    Workspace,
)
