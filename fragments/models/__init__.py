from fragments.models.capture import Observation, Whisper
from fragments.models.changes import ChangeApproval, WaitingChange
from fragments.models.discovery import Answer, Invitation, Pattern, Question, Subscription
from fragments.models.evidence import CountedCase, Draft, Evidence
from fragments.models.fragment import Consent, ContributorGrant, Fragment, Revision
from fragments.models.index import GateKey, Mention, StateCount
from fragments.models.memory import Case, Fact, MemoryItem, Procedure, ProcedureLink
from fragments.models.naming import Asset, ClosedField, Term, VocabularyEdition

__all__ = [
    "Answer",
    "Asset",
    "Case",
    "ChangeApproval",
    "ClosedField",
    "Consent",
    "ContributorGrant",
    "CountedCase",
    "Draft",
    "Evidence",
    "Fact",
    "Fragment",
    "GateKey",
    "Invitation",
    "MemoryItem",
    "Mention",
    "Observation",
    "Pattern",
    "Procedure",
    "ProcedureLink",
    "Question",
    "Revision",
    "StateCount",
    "Subscription",
    "Term",
    "VocabularyEdition",
    "WaitingChange",
    "Whisper",
]
