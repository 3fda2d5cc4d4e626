"""Where Django looks for this app's models."""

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

__all__ = [
    "ApiKey",
    "Chain",
    "Change",
    "ChapObject",
    "EnrolmentCode",
    "Entry",
    "Invitation",
    "KeyUse",
    "Membership",
    "Participant",
    "Policy",
    "Pseudonym",
    "RoleGrant",
    "SuspectRow",
    "TokenSubject",
    "Workspace",
]
