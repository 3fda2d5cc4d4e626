"""The sentences that tell an agent what to do. Each agrees with the consultation's verdict."""

from collections.abc import Iterator, Sequence

from audit.models import Entry
from fragments.conditions.matching import Situation
from fragments.conditions.sentences import in_full, sentences
from fragments.lookup import free_text
from fragments.models import Fragment, Revision
from fragments.stores import passages
from retrieval import stop_reach
from retrieval.answer.candidates import Judged
from retrieval.answer.consultation import Consultation, Verdict
from retrieval.gate import Reason
from retrieval.models import Escalation, Ruling, Stop
from review import models

STANDING = "Procedures take precedence: tacit guidance adds to them and never replaces them."

# Of each kind, `required_human_actions` gives this many in full, and counts the rest.
_IN_FULL = 3
_ERASED = "The reason has been erased."


def required_actions(asked: Consultation, escalation: Escalation | None) -> list[str]:
    """Why the work is held up. It is empty unless the verdict is wait or stop."""
    actions = [*stops(asked.stops), *closures(asked.guards.closed)]
    named = f" ({escalation.ref})" if escalation else ""
    if asked.waits_on_checks:
        actions.append(f"Wait for a quality lead to confirm the human checks{named}.")
    elif asked.waits_on_its_escalation:
        if asked.question.situation.is_high_risk:
            actions.append(f"Wait: at {asked.risk.used} risk a person decides{named}.")
        if refs := _pending(asked):
            actions.append(f"Wait for a person to decide whether {refs} here{named}.")
    if asked.waiting:
        actions.append(
            f"Wait: a person has yet to decide {_some([one.ref for one in asked.waiting])}, raised "
            "at a higher risk for this equipment and trigger. Ask again in a minute."
        )
    return actions + list(dict.fromkeys(map(ruled_out, asked.refusals)))[-_IN_FULL:]


def closures(summaries: list[str]) -> list[str]:
    return [f"Wait: nothing is served until a person has looked. {one}" for one in summaries]


def stops(covering: dict[Stop, list[str]]) -> list[str]:
    """With their reasons, the newest of those that surely hold. The others go by their ids."""
    ordered = sorted(covering, key=lambda stop: (bool(covering[stop]), -stop.number))
    said = [_stop(stop, covering[stop]) for stop in ordered[:_IN_FULL]]
    if others := [stop.ref for stop in ordered[_IN_FULL:]]:
        said.append(f"Stop: other stops hold here too ({', '.join(others)}).")
    return said


def _stop(stop: Stop, doubts: list[str]) -> str:
    """The reason comes last, since a reply that is too long loses the ends of its sentences."""
    unless = f", unless you ask again with a clear {', '.join(doubts)}" if doubts else ""
    who, where = stop.placed_by.name_in(stop.workspace_id), stop_reach.in_words(stop.scope)
    reason = stop.reason or _ERASED
    return f"Stop{unless}: {who} has stopped work where {where} ({stop.ref}): {reason}"


def ruled_out(ruling: Ruling) -> str:
    decision = ruling.decision
    lead = decision.decided_by.name_in(decision.workspace_id)
    return f"{lead} decided ({decision.escalation.ref}): {decision.rationale or _ERASED}"


def checks_required(served: list[Judged]) -> list[str]:
    checks = [
        f"A person must check, for {one.fragment.ref}: {text}"
        for one in served
        for text in one.human_checks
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


def notes(
    asked: Consultation, served: list[Judged], escalation: Escalation | None, missing: list[str]
) -> list[str]:
    verdict, said = asked.verdict, []
    if verdict is Verdict.STOP:
        said.append("Do not go on: the work is stopped.")
    elif escalation and asked.waits_on_its_escalation:
        said.append(f"A person has been asked ({escalation.ref}); wait for them.")
    elif verdict is Verdict.WAIT:
        said.append("Do not go on; required_human_actions says why.")
    elif asked.answers.proceed:
        said.append(f"The work may go on. {ruled_out(asked.answers.proceed)}")
    elif escalation:
        said.append(
            f"The work may go on. A person will be asked later whether {_pending(asked)} in such "
            f"a case ({escalation.ref})."
        )
    said += [
        f"{one.fragment.ref} is served on a person's decision, in this very situation "
        f"({ruling.decision.escalation.ref})."
        for one in served
        if not one.assessment.serves and (ruling := asked.ruling_on(one))
    ]
    if (risk := asked.risk).was_raised:
        said.append(f"The plant rates this as {risk.used} risk ({_some(risk.floors)}).")
    if served:
        said.append("Use the guidance only within its use_constraints.")
    elif verdict.holds_work:
        said.append("No guidance is served.")
    else:
        said.append("No approved guidance applies; follow the written procedure.")
    if checked := [one.fragment.ref for one in served if one.human_checks]:
        said.append(f"A constraint on {', '.join(checked)} needs a person's check.")
    if contested := [one.fragment.ref for one in served if one.fragment.contested]:
        said.append(f"Contested, and back with reviewers: {', '.join(contested)}.")
    if missing:
        said.append(f"Ask again if you can give {', '.join(missing)}.")
    return said


def next_step(asked: Consultation, *, is_open: bool, has_a_lead: bool) -> str:
    """For an agent that checks its escalation: what the gate would now tell it."""
    is_released = any(asked.serves(one) and not one.assessment.serves for one in asked.found.about)
    if asked.verdict.holds_work:
        why = _why_not(asked, is_open=is_open, has_a_lead=has_a_lead, is_released=is_released)
        return f"Do not go on. {why}"
    if asked.checks_ruling:
        return "A quality lead has confirmed the human checks. Make the same call again."
    if is_released:
        said = "Ask the gate again with the very same situation. It says what you may now use."
    elif asked.answers.proceed:
        said = "You may go on, by the rationale and the written procedure. Ask the gate again."
    elif asked.escalates:
        said = "You may go on without the withheld guidance. Nobody has to wait for this."
    elif asked.answers.rulings:
        said = "No withheld guidance is released. Follow the rationale and the written procedure."
    else:
        said = "Nothing here needs a decision any more. Ask the gate again."
    return said + " A person must first make its human_checks." * (asked.verdict is Verdict.CHECK)


def _why_not(asked: Consultation, *, is_open: bool, has_a_lead: bool, is_released: bool) -> str:
    if asked.stops or asked.guards.closed:
        return " ".join(required_actions(asked, None))
    if asked.waits_on_its_escalation and not is_open:
        return "The decision does not cover this now, so ask the gate again."
    if asked.waits_on_its_escalation and not has_a_lead:
        return "Nobody here can decide escalations, so tell the person you work for."
    if asked.waits_on_its_escalation or asked.waiting:
        return "A person has been asked; check again in a minute."
    release = " Ask the gate again for the guidance that is released." * is_released
    return f"Follow the rationale and the written procedure.{release}"


def _pending(asked: Consultation) -> str:
    refs = [one.judged.fragment.ref for one in asked.pending]
    return f"{_some(refs)} {'applies' if len(refs) == 1 else 'apply'}" if refs else ""


def _some(refs: Sequence[str]) -> str:
    rest = len(refs) - _IN_FULL
    return ", ".join(refs[:_IN_FULL]) + (f" and {rest} more" if rest > 0 else "")


# Why one past retrieval went as it did, in words.


def explain(entry: Entry) -> Iterator[str]:
    """Explains a retrieval's chain entry to an auditor."""
    facts = entry.facts
    free_text.put_back(entry.workspace_id, {entry.seq: facts})
    if free_text.DIGEST in facts and facts == entry.facts:
        yield "Words in the situation that the plant did not know have been erased."
    elif free_text.DIGEST in facts:
        role = f", for the role {facts['role']}" if "role" in facts else ""
        yield f"With the words that are kept off the chain: {in_full(facts['context'])}{role}."
    if "stops" in facts:
        yield f"The work was stopped by {', '.join(facts['stops'])}, so nothing was served."
    for served in facts["served"]:
        fragment = Fragment.with_ref(entry.workspace_id, served["id"]).get()
        revision: Revision = fragment.revisions.get(number=served["revision"])
        signers = " and ".join(vote.signed_name for vote in revision.votes.filter(models.STANDING))
        terms = " ".join(sentences(revision.conditions))
        yield f"{revision} was served, as approved by {signers}. {terms}"
        yield f"It said: {revision.account}" if revision.account else "Its words have been erased."
    for reason, refs in facts["withheld"].items():
        yield f"Withheld, {', '.join(refs)}: {Reason(reason).explanation}"
    if "floors" in facts:
        asked, used = facts["risk_class_asked"], facts["risk_class_used"]
        yield f"The agent said {asked} risk; {', '.join(facts['floors'])} made it {used}."
    if "decisions" in facts:
        yield f"These decisions of a quality lead held: {', '.join(facts['decisions'])}."
    if facts.get("call") == "ran" and facts["verdict"] == Verdict.CHECK:
        yield f"{facts['tool']} ran once a person had confirmed each human check."
    if "waits_for" in facts:
        yield f"The agent was told to wait for {', '.join(facts['waits_for'])}."
    if "escalation" in facts:
        yield f"It went to a person, as {facts['escalation']}."
    yield from passages.receipt_in_words(entry)
