"""What an agent gets back from the gate."""

from pydantic import Field

from audit.inputs.verbs import Result
from fragments.lookup.unrecognised import Unrecognised
from fragments.memory import Memory
from fragments.states import Layer
from retrieval.gate import Reason


class Guidance(Result):
    fragment_id: str
    memory_id: str
    authority_layer: Layer
    guidance: str
    use_constraints: list[str]
    human_checks: list[str] = Field(description="The constraints that a person must check.")
    confidence: float
    contested: bool


class Withheld(Result):
    fragment_id: str
    reason: Reason
    explanation: str
    detail: str
    a_person_decides: bool


class GateDecision(Result):
    withheld: list[Withheld]
    withheld_omitted: int
    not_yet_authorised: int = Field(description="Fragments that only reviewers may see.")
    required_human_actions: list[str] = Field(description="If any, stop and wait for a person.")
    escalation_task_id: str | None
    risk_class_asked: str
    risk_class_used: str = Field(description="Higher where the plant has set a risk floor.")
    missing_context: list[str] = Field(description="Fields whose absence withheld something.")
    filled_in: dict[str, str | list[str]] = Field(description="What the asset register added.")
    unrecognised: list[Unrecognised]
    workspace: str
    recorded_at_seq: int


class Retrieved(GateDecision):
    guidance: list[Guidance]
    note: str


class TaskContext(GateDecision):
    task: str
    procedural: list[Memory]
    semantic: list[Memory]
    episodic: list[Memory]
    tacit: list[Guidance]
    governance_notes: list[str]
