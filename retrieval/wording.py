"""The sentences that tell an agent what to do with the gate's answer."""

from typing import Any

from fragments.conditions.fields import HIGH_RISK
from fragments.conditions.matching import Situation
from retrieval.candidates import Judged
from retrieval.escalating import Handover
from retrieval.models import Applicability, Ruling

STANDING = "Procedures take precedence: tacit guidance adds to them and never replaces them."


def required_actions(handover: Handover, risk_class: str) -> list[str]:
    actions = []
    if handover.escalation:
        ref = handover.escalation.ref
        if risk_class in HIGH_RISK:
            actions.append(f"Stop: at {risk_class} risk a person decides ({ref}).")
        actions += [
            f"Wait for a person to decide whether {one.fragment.ref} applies here ({ref})."
            for one in handover.pending
        ]
    if risk_class in HIGH_RISK:  # never silently empty while a person's "no" holds
        refusals = (r for r in handover.rulings.values() if r.outcome != Applicability.APPLIES)
        actions += dict.fromkeys(map(ruled_out, refusals))
    return actions


def ruled_out(ruling: Ruling) -> str:
    decision = ruling.decision
    rationale = decision.rationale or "Do not go on."  # it may have been erased
    return f"{decision.decided_by} decided ({decision.escalation.ref}): {rationale}"


def human_checks(served: list[Judged]) -> list[str]:
    return [
        f"A person must check, for {one.fragment.ref}: {constraint.text}"
        for one in served
        for constraint in one.fragment.constraints
        if constraint.needs_human_check
    ]


def mixed(served: list[Judged], situation: Situation) -> list[str]:
    """Reviewers weigh overlap for one value a field, so they may never have seen these together."""
    if len(served) < 2 or not situation.lists:
        return []
    several = sorted(name for name in situation.lists if len(situation.values[name]) > 1)
    said = "The situation gives several values for {}, so the guidance may be for different ones."
    return [said.format(", ".join(several))] if several else []


def notes(served: list[Judged], decision: dict[str, Any], handover: Handover) -> list[str]:
    said = [
        f"{one.fragment.ref} is served on a person's decision, in this very situation "
        f"({handover.rulings[one.fragment.revision_id].decision.escalation.ref})."
        for one in served
        if not one.verdict.serves
    ]
    if decision["escalation_task_id"]:
        said.append(f"A person has been asked ({decision['escalation_task_id']}); wait for them.")
    if served:
        said.append("Use the guidance only within its use_constraints.")
    elif decision["required_human_actions"]:
        said.append("No guidance is served.")
    else:
        said.append("No approved guidance applies; follow the written procedure.")
    if checked := [j.fragment.ref for j in served if human_checks([j])]:
        said.append(f"A constraint on {', '.join(checked)} needs a person's check.")
    if contested := [one.fragment.ref for one in served if one.fragment.contested]:
        said.append(f"Contested, and back with reviewers: {', '.join(contested)}.")
    if decision["missing_context"]:
        said.append(f"Ask again if you can give {', '.join(decision['missing_context'])}.")
    return said
