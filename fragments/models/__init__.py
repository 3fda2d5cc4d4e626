from fragments.models.capture import Observation, Whisper
from fragments.models.changes import ChangeApproval, WaitingChange
from fragments.models.colleagues import ColleagueConsent
from fragments.models.consent_wording import ConsentWording
from fragments.models.discovery import Addressee, Answer, Interest, Pattern, Question
from fragments.models.evidence import CountedCase, Draft, Evidence
from fragments.models.fragment import Consent, ContributorGrant, Fragment, Revision
from fragments.models.index import GateKey, Mention, StateCount
from fragments.models.interviews import Interview, InterviewDraft, SharedDraft
from fragments.models.memory import Case, Fact, IndexedSection, MemoryItem, Procedure, ProcedureLink
from fragments.models.model_failures import DraftFailure
from fragments.models.names import (
    AssetWord,
    ConditionValue,
    FreeText,
    NamesEdition,
    UnrecognisedCursor,
    UnrecognisedValue,
)
from fragments.models.naming import Asset, ClosedField, Term, VocabularyEdition

__all__ = [
    "Addressee",
    "Answer",
    "Asset",
    "AssetWord",
    "Case",
    "ChangeApproval",
    "ClosedField",
    "ColleagueConsent",
    "ConditionValue",
    "Consent",
    "ConsentWording",
    "ContributorGrant",
    "CountedCase",
    "Draft",
    "DraftFailure",
    "Evidence",
    "Fact",
    "Fragment",
    "FreeText",
    "GateKey",
    "IndexedSection",
    "Interest",
    "Interview",
    "InterviewDraft",
    "MemoryItem",
    "Mention",
    "NamesEdition",
    "Observation",
    "Pattern",
    "Procedure",
    "ProcedureLink",
    "Question",
    "Revision",
    "SharedDraft",
    "StateCount",
    "Term",
    "UnrecognisedCursor",
    "UnrecognisedValue",
    "VocabularyEdition",
    "WaitingChange",
    "Whisper",
]
