"""What an agent gets back from the gate."""

from pydantic import Field

from audit.doors.verbs import Result
from fragments import states
from fragments.lookup.known_names import Unrecognised
from fragments.lookup.situations import Ask
from fragments.states import Layer
from fragments.stores.passages import Excerpt
from retrieval.answer import wording
from retrieval.answer.candidates import Judged
from retrieval.answer.consultation import Consultation, Verdict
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

    @classmethod
    def of(cls, one: Judged) -> "Guidance":
        fragment = one.fragment
        return cls(
            fragment_id=fragment.ref,
            memory_id=fragment.memory_id,
            authority_layer=states.layer(one.candidate.state),
            guidance=fragment.account,
            use_constraints=[constraint.text for constraint in fragment.constraints],
            human_checks=one.human_checks,
            confidence=fragment.confidence / 100,
            contested=fragment.contested,
        )


class Withheld(Result):
    fragment_id: str
    reason: Reason
    explanation: str
    detail: str
    a_person_decides: bool

    @classmethod
    def of(cls, one: Judged, asked: Consultation) -> "Withheld":
        failure, ruling = one.assessment.failures[0], asked.ruling_on(one)
        detail = [failure.detail, wording.ruled_out(ruling) if ruling else ""]
        return cls(
            fragment_id=one.fragment.ref,
            reason=failure.reason,
            explanation=failure.reason.explanation,
            detail=" ".join(filter(None, detail)),
            a_person_decides=asked.is_pending(one),
        )


class WithVerdict(Result):
    verdict: Verdict = Field(
        description="go; check: a person must first make the human_checks; wait: a person must "
        "decide; stop: the work is stopped."
    )


class GateDecision(WithVerdict):
    withheld: list[Withheld]
    withheld_omitted: int
    not_yet_authorised: int = Field(description="Fragments that only reviewers may see.")
    required_human_actions: list[str] = Field(description="If any, stop and wait for a person.")
    escalation_task_id: str | None = Field(description="Wait on it only if the verdict is wait.")
    stop_ids: list[str] = Field([], description="The stops that cover the situation.")
    risk_class_asked: str
    risk_class_used: str = Field(description="Higher where the plant has set a risk floor.")
    missing_context: list[str] = Field(description="Fields whose absence withheld something.")
    ask: list[Ask] = Field(description="The values or unit that matter for each of those.")
    filled_in: dict[str, str | list[str]] = Field(description="What the asset register added.")
    unrecognised: list[Unrecognised]
    workspace: str
    recorded_at_seq: int
    over_max_chars: bool = Field(False, description="What is never cut passes max_chars by itself.")


class Retrieved(GateDecision):
    guidance: list[Guidance]
    note: str


class Stores(Result):
    procedural: list[Excerpt]
    semantic: list[Excerpt]
    episodic: list[Excerpt]


class Omitted(Result):
    """Items, or parts of long ones, that may fit the situation and were left out."""

    procedural: int
    semantic: int
    episodic: int


class TaskContext(Stores, GateDecision):  # the last base's fields come first
    task: str
    omitted: Omitted
    tacit: list[Guidance]
    governance_notes: list[str]


class MemoryPage(Stores):
    next_start: int | None = Field(description="For the next page, send this as start.")
    note: str | None = None
    recorded_at_seq: int
