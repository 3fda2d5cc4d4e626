"""Puts scenarios to the gate as it stands. Nothing is served, recorded or escalated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Protocol

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from audit.chain import clock, integrity
from audit.chain.models import Chain, Change, key_of
from audit.doors.arguments import Id, Name
from audit.doors.verbs import Input, Result, verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.roles import READERS
from audit.refusals import InvalidInput, quoted
from fragments.conditions.validation import SituationInput
from fragments.lookup import situations
from fragments.models import Fragment
from fragments.quorum import loosening
from retrieval import gate
from retrieval.answer import candidates, wording
from retrieval.answer.consultation import NOBODY, Consultation, consult
from retrieval.broker import RoleInput
from retrieval.escalations import OVERSEERS
from retrieval.scenarios.models import Scenario

# What a scenario expects, and how an answer differs from that.

MOST_SERVED = 1_000


def _fragment_ids(typed: list[str]) -> list[str]:
    for one in typed:
        if not Fragment.number_in(one):
            raise ValueError(f"has {quoted(one)}, which is not a fragment's id such as TF-00001.")
    return [Fragment(number=number).ref for number in sorted(set(map(Fragment.number_in, typed)))]


Served = Annotated[
    list[Id],
    Field(max_length=MOST_SERVED, description="All the fragments that must be served."),
    AfterValidator(_fragment_ids),
]
Escalates = Annotated[
    bool | None, Field(description="Whether it must go to a person. Left out, it is not checked.")
]


class ScenarioInput(Input):
    name: Name
    context: SituationInput
    role: RoleInput = None
    served: Served
    escalates: Escalates = None


class Expectation(Protocol):
    """A scenario, whether it is saved or was only just read."""

    @property
    def served(self) -> list[str]: ...

    @property
    def escalates(self) -> bool | None: ...


@dataclass(frozen=True)
class Answer:
    served: list[str] = field(default_factory=list)
    escalates: bool = False
    refusal: str = ""  # why the gate would not take the situation at all
    rulings: list[str] = field(default_factory=list)  # and stops, that bore on the answer

    @classmethod
    def of(cls, asked: Consultation) -> "Answer":
        return cls(
            served=[one.fragment.ref for one in asked.found.about if asked.serves(one)],
            escalates=asked.escalates,
            rulings=sorted({one.ref for one in asked.rulings} | {one.ref for one in asked.stops}),
        )


def differences(
    expected: Expectation, answer: Answer, why_not: Mapping[str, str] = {}
) -> list[str]:
    """A sentence for each difference. `why_not` says why fragments were withheld."""
    if answer.refusal:
        return [_("The gate refuses the situation: %s") % answer.refusal]
    said = [
        f"{_('%s is expected, but is not served.') % ref} {why_not.get(ref, '')}".strip()
        for ref in expected.served
        if ref not in answer.served
    ]
    unexpected = [ref for ref in answer.served if ref not in expected.served]
    said += [_("%s is served, but is not expected.") % ref for ref in unexpected]
    if expected.escalates is True and not answer.escalates:
        said.append(_("It is expected to escalate, but does not."))
    if expected.escalates is False and answer.escalates:
        said.append(_("It escalates, but is not expected to."))
    return said


# Running them.

MOST_IN_A_RUN = 5_000


class Tested(Result):
    scenario_id: str | None
    name: str
    passed: bool
    differences: list[str]
    context: dict[str, Any]
    role: str | None
    expected_served: list[str]
    served: list[str]
    expected_escalates: bool | None
    escalates: bool
    rulings: list[str] = Field(description="Rulings and stops that bore on the answer.")


class ValidationRecord(Result):
    workspace: str
    run_at: datetime
    run_by: str
    chain_length: int
    chain_head: str
    changed_meanwhile: bool = Field(description="The gate's rules changed during the run.")
    passed: int
    failed: int
    scenarios: list[Tested]

    @property
    def verdict(self) -> str:
        if not self.scenarios:
            return _("No scenario is saved, so nothing was tested.")
        said = _("Scenarios that hold: %(passed)s. Scenarios that differ: %(failed)s.") % vars(self)
        if self.changed_meanwhile:
            return f"{said} {_('What the gate reads was changed during the run; run it again.')}"
        return said


@verb
def run_scenarios(
    actor: Actor,
    /,
    *,
    scenarios: Annotated[
        list[ScenarioInput] | None,
        Field(min_length=1, max_length=MOST_IN_A_RUN, description="Left out, the saved ones run."),
    ] = None,
) -> ValidationRecord:
    """Compare what scenarios expect with what an agent that has not asked before would get."""
    # A difference can show any fragment's conditions, which a quality lead may not look up.
    actor.require(*(READERS if scenarios else OVERSEERS))
    chain = Chain.objects.get(pk=actor.workspace.pk)
    now = clock.time_of(chain)
    tested = run(chain.pk, scenarios or list(Scenario.kept_in(chain.pk)), now)
    read = [model._meta.label_lower for model in loosening.WATCHED | {Policy}]
    changes = Change.objects.filter(workspace=chain.pk, seq__gte=chain.length, model__in=read)
    return ValidationRecord(
        workspace=chain.pk,
        run_at=now,
        run_by=actor.uri,
        chain_length=chain.length,
        chain_head=chain.head,
        changed_meanwhile=changes.exists(),
        passed=sum(one.passed for one in tested),
        failed=sum(not one.passed for one in tested),
        scenarios=tested,
    )


def run(
    workspace_id: str, scenarios: Sequence[Scenario | ScenarioInput], now: datetime
) -> list[Tested]:
    altered = integrity.altered(one for one in scenarios if isinstance(one, Scenario))
    return [
        _tested(workspace_id, one, now)
        if isinstance(one, ScenarioInput) or not (one.out_of_band or key_of(one) in altered)
        else _distrusted(one)
        for one in scenarios
    ]


def answer_now(workspace_id: str, context: dict[str, Any], role: str | None) -> Answer:
    """Refuses a situation that the gate would refuse."""
    return Answer.of(_ask(workspace_id, context, role, clock.now(workspace_id)))


def _ask(
    workspace_id: str, context: dict[str, Any], role: str | None, now: datetime
) -> Consultation:
    resolved = situations.resolve(workspace_id, context)
    question = gate.Question(resolved.situation, role or None, now)
    return consult(workspace_id, NOBODY, resolved.context, question)


def _tested(workspace_id: str, scenario: Scenario | ScenarioInput, now: datetime) -> Tested:
    try:
        asked = _ask(workspace_id, scenario.context, scenario.role, now)
    except InvalidInput as refusal:
        answer, why_not = Answer(refusal=str(refusal)), {}
    else:
        answer = Answer.of(asked)
        missing = [ref for ref in scenario.served if ref not in answer.served]
        why_not = _why_withheld(workspace_id, missing, asked) if missing else {}
    found = differences(scenario, answer, why_not)
    return Tested(
        scenario_id=scenario.ref if isinstance(scenario, Scenario) else None,
        name=scenario.name,
        passed=not found,
        differences=found,
        context=scenario.context,
        role=scenario.role or None,
        expected_served=scenario.served,
        served=answer.served,
        expected_escalates=scenario.escalates,
        escalates=answer.escalates,
        rulings=answer.rulings,
    )


def _distrusted(scenario: Scenario) -> Tested:
    """What was changed outside Metis was never validated, and may not even be readable."""
    return Tested(
        scenario_id=scenario.ref,
        name=scenario.name,
        passed=False,
        differences=[_("The scenario was changed outside Metis, so it was not run; save it anew.")],
        context={},
        role=None,
        expected_served=[],
        served=[],
        expected_escalates=None,
        escalates=False,
        rulings=[],
    )


def _why_withheld(workspace_id: str, refs: list[str], asked: Consultation) -> dict[str, str]:
    if asked.stops or asked.guards.closed:
        return dict.fromkeys(refs, " ".join(wording.required_actions(asked, None)))
    named = Fragment.objects.filter(
        workspace=workspace_id, number__in=map(Fragment.number_in, refs)
    )
    why = dict.fromkeys(refs, _("There is no such fragment."))
    for one in (*candidates.judge_all(named, asked.question), *asked.found.about):
        first = one.assessment.failures[:1]
        why[one.fragment.ref] = " ".join(f"{f.reason.explanation} {f.detail}" for f in first)
    return why
