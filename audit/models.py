"""Where Django looks for this app's models."""

from audit.chain.models import Chain, Change, ChapObject, Entry
from audit.people.models import Membership, Participant, Policy, Pseudonym, RoleGrant, Workspace

__all__ = [
    "Chain",
    "Change",
    "ChapObject",
    "Entry",
    "Membership",
    "Participant",
    "Policy",
    "Pseudonym",
    "RoleGrant",
    "Workspace",
]
