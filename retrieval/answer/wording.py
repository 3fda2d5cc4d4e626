"""The sentences that tell an agent what to do with the gate's answer."""

from collections.abc import Iterable, Sequence
from typing import Any

from fragments.conditions.matching import Situation
from retrieval.answer.candidates import Judged
from retrieval.answer.consultation import Consultation
from retrieval.models import Escalation, Ruling

STANDING = "Procedures take precedence: tacit guidance adds to them and never replaces them."

# Of each kind, `required_human_actions` gives this many in full, and counts the rest.
_IN_FULL = 3


def required_actions(asked: Consultation, escalation: Escalation | None) -> list[str]:
    actions = stops(asked.stops)
    if escalation and asked.question.situation.is_high_risk:
        actions.append(f"Stop: at {asked.risk.used} risk a person decides ({escalation.ref}).")
    if escalation and (refs := [one.judged.fragment.ref for one in asked.pending]):
        whether = f"{_some(refs)} {'applies' if len(refs) == 1 else 'apply'}"
        actions.append(f"Wait for a person to decide whether {whether} here ({escalation.ref}).")
    if asked.waiting:
        actions.append(
            f"Wait: a person has yet to decide {_some([one.ref for one in asked.waiting])}, raised "
            "at a higher risk for this equipment and trigger. Ask again in a minute."
        )
    return actions + list(dict.fromkeys(map(ruled_out, asked.refusals)))[-_IN_FULL:]


def stops(rulings: Iterable[Ruling]) -> list[str]:
    """The newest with their reasons, and every other one by its escalation."""
    decided = list({ruling.decision_id: ruling for ruling in rulings}.values())
    said = [f"Stop: {ruled_out(ruling)}" for ruling in decided[-_IN_FULL:]]
    if older := dict.fromkeys(r.decision.escalation.ref for r in decided[:-_IN_FULL]):
        said.append(f"Stop: earlier stops hold here too ({', '.join(older)}).")
    return said


def ruled_out(ruling: Ruling) -> str:
    decision = ruling.decision
    rationale = decision.rationale or "The reason has been erased."
    lead = decision.decided_by.name_in(decision.workspace_id)
    return f"{lead} decided ({decision.escalation.ref}): {rationale}"


def human_checks(one: Judged) -> list[str]:
    return [c.text for c in one.fragment.constraints if c.needs_human_check]


def checks_required(served: list[Judged]) -> list[str]:
    checks = [
        f"A person must check, for {one.fragment.ref}: {text}"
        for one in served
        for text in human_checks(one)
    ]
    if len(checks) <= _IN_FULL:
        return checks
    rest = f"A person must make {len(checks) - _IN_FULL} more; see human_checks in the guidance."
    return [*checks[:_IN_FULL], rest]


def mixed(served: list[Judged], situation: Situation) -> list[str]:
    """Reviewers weigh overlap for one value a field, so they may never have seen these together."""
    if len(served) < 2 or not situation.lists:
        return []
    several = sorted(name for name in situation.lists if len(situation.values.get(name, ())) > 1)
    said = "The situation gives several values for {}, so the guidance may be for different ones."
    return [said.format(", ".join(several))] if several else []


def notes(served: list[Judged], decision: dict[str, Any], asked: Consultation) -> list[str]:
    said = [
        f"{one.fragment.ref} is served on a person's decision, in this very situation "
        f"({ruling.decision.escalation.ref})."
        for one in served
        if not one.verdict.serves and (ruling := asked.ruling_on(one))
    ]
    if (risk := asked.risk).was_raised:
        said.append(f"The plant rates this as {risk.used} risk ({_some(risk.floors)}).")
    if asked.answers.proceed and not (asked.stops or asked.waiting):
        said.append(f"The work may go on. {ruled_out(asked.answers.proceed)}")
    if decision["escalation_task_id"]:
        said.append(f"A person has been asked ({decision['escalation_task_id']}); wait for them.")
    if served:
        said.append("Use the guidance only within its use_constraints.")
    elif decision["required_human_actions"]:
        said.append("No guidance is served.")
    else:
        said.append("No approved guidance applies; follow the written procedure.")
    if checked := [one.fragment.ref for one in served if human_checks(one)]:
        said.append(f"A constraint on {', '.join(checked)} needs a person's check.")
    if contested := [one.fragment.ref for one in served if one.fragment.contested]:
        said.append(f"Contested, and back with reviewers: {', '.join(contested)}.")
    if decision["missing_context"]:
        said.append(f"Ask again if you can give {', '.join(decision['missing_context'])}.")
    return said


def next_step(asked: Consultation, *, is_open: bool, has_a_lead: bool) -> str:
    """For an agent that checks its escalation: what the gate would now tell it."""
    if asked.stops:
        return " ".join(["Do not go on.", *stops(asked.stops)])
    if asked.needs_a_person and not is_open:
        return "Do not go on. The decision does not cover this now, so ask the gate again."
    if asked.needs_a_person and not has_a_lead:
        return "Do not go on. Nobody here can decide escalations, so tell the person you work for."
    if asked.needs_a_person or asked.waiting:
        return "Do not go on. A person has been asked; check again in a minute."
    is_released = any(asked.serves(one) and not one.verdict.serves for one in asked.found.about)
    if asked.refusals:
        release = "Ask the gate again for the guidance that is released." * is_released
        return f"Do not go on. Follow the rationale and the written procedure. {release}".strip()
    if is_released:
        return "Ask the gate again with the very same situation. It says what you may now use."
    if asked.answers.proceed:
        return "You may go on, by the rationale and the written procedure. Ask the gate again."
    if asked.answers.rulings:
        return "No withheld guidance is released. Follow the rationale and the written procedure."
    return "Nothing here needs a person any more. Ask the gate again."


def _some(refs: Sequence[str]) -> str:
    rest = len(refs) - _IN_FULL
    return ", ".join(refs[:_IN_FULL]) + (f" and {rest} more" if rest > 0 else "")
