"""Where Django looks for this app's models."""

# ruff: noqa: F401 - importing a model registers it
from fragments.discovery.models import Addressee, Answer, Interest, Pattern, Question
from fragments.interviewing.models import Interview, InterviewDraft, SharedDraft
from fragments.lookup.models import (
    AssetWord,
    ConditionValue,
    FreeText,
    GateKey,
    Mention,
    NamesEdition,
    StateCount,
    UnrecognisedCursor,
    UnrecognisedValue,
)
from fragments.models.capture import Observation, Whisper
from fragments.models.evidence import CountedCase, Draft, DraftFailure, Evidence
from fragments.models.fragment import (
    ColleagueConsent,
    Consent,
    ConsentWording,
    ContributorGrant,
    Fragment,
    Revision,
)
from fragments.models.vocabulary import Asset, ClosedField, Term, VocabularyEdition
from fragments.quorum.models import ChangeApproval, WaitingChange
from fragments.stores.models import (
    Case,
    Fact,
    IndexedSection,
    MemoryItem,
    Procedure,
    ProcedureLink,
    SectionVector,
)
