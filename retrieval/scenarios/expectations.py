"""What a scenario expects, and how an answer differs from that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Protocol

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from audit.inputs.texts import Id, Name
from audit.inputs.verbs import Input
from audit.refusals import quoted
from fragments.conditions.validation import SituationInput
from fragments.models import Fragment
from retrieval.answer.consultation import Consultation
from retrieval.broker import RoleInput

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


class Expecting(Protocol):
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


def differences(expected: Expecting, answer: Answer, why_not: Mapping[str, str] = {}) -> list[str]:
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
