from fragments.models.capture import Observation, Whisper
from fragments.models.fragment import Consent, ContributorGrant, Evidence, Fragment, Revision
from fragments.models.index import GateKey, StateCount
from fragments.models.memory import MemoryItem, ProcedureLink

__all__ = [
    "Consent",
    "ContributorGrant",
    "Evidence",
    "Fragment",
    "GateKey",
    "MemoryItem",
    "Observation",
    "ProcedureLink",
    "Revision",
    "StateCount",
    "Whisper",
]
