from fragments.models.capture import Observation, Whisper
from fragments.models.changes import ChangeApproval, WaitingChange
from fragments.models.colleagues import ColleagueConsent
from fragments.models.evidence import CountedCase, Draft, Evidence
from fragments.models.fragment import Consent, ContributorGrant, Fragment, Revision
from fragments.models.index import GateKey, Mention, StateCount
from fragments.models.interviews import Interview, InterviewDraft, SharedDraft
from fragments.models.memory import Case, Fact, MemoryItem, Procedure, ProcedureLink
from fragments.models.naming import Asset, ClosedField, Term, VocabularyEdition

__all__ = [
    "Asset",
    "Case",
    "ChangeApproval",
    "ClosedField",
    "ColleagueConsent",
    "Consent",
    "ContributorGrant",
    "CountedCase",
    "Draft",
    "Evidence",
    "Fact",
    "Fragment",
    "GateKey",
    "Interview",
    "InterviewDraft",
    "MemoryItem",
    "Mention",
    "Observation",
    "Procedure",
    "ProcedureLink",
    "Revision",
    "SharedDraft",
    "StateCount",
    "Term",
    "VocabularyEdition",
    "WaitingChange",
    "Whisper",
]
