"""A fragment's one state, from which its layer and validation state derive."""

from enum import StrEnum


class Layer(StrEnum):
    EVIDENCE = "evidence"
    ADVISORY = "advisory"
    CONTROLLED = "controlled"


class State(StrEnum):
    CONFIRMED = "confirmed"
    HELD = "held"
    RE_ELICITING = "re_eliciting"
    REJECTED = "rejected"
    ADVISORY = "advisory"
    CONTROLLED = "controlled"
    EXPIRED = "expired"
    RETIRED = "retired"
    SUPERSEDED = "superseded"
    WITHDRAWN = "withdrawn"


UNAUTHORISED = frozenset({State.CONFIRMED, State.HELD, State.RE_ELICITING, State.REJECTED})
IN_USE = frozenset({State.ADVISORY, State.CONTROLLED})
FINAL = frozenset({State.RETIRED, State.SUPERSEDED, State.WITHDRAWN})


def layer(state: State) -> Layer:
    return Layer(state) if state in IN_USE else Layer.EVIDENCE


def validation_state(state: State) -> str:
    if state in IN_USE:
        return f"promoted_to_{state}"
    return "tier1_confirmed" if state is State.CONFIRMED else state.value
