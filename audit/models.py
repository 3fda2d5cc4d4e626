"""Where Django looks for this app's models."""

from audit.chain.models import Chain, Change, ChapObject, Entry, SuspectRow
from audit.factors.models import EnrolmentCode
from audit.people.invitation_models import Invitation
from audit.people.key_models import ApiKey, KeyUse
from audit.people.models import Membership, Participant, Policy, Pseudonym, RoleGrant, Workspace
from audit.people.subject_models import TokenSubject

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
