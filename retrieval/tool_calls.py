"""Whether an agent's call to one of the plant's tools may run. Every guard asks here.

A call is one answer of the gate and one entry on the chain. Nothing that went before it, such as
showing guidance or a person's confirmation, spares it the gate.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any

from django.core.signing import BadSignature, TimestampSigner
from pydantic import AfterValidator, BeforeValidator, Field

from audit.chain.recording import recording
from audit.doors.arguments import Id, Name, Offset
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import InvalidInput, quoted
from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Situation
from fragments.conditions.placeholders import is_placeholder
from fragments.conditions.validation import SituationInput
from fragments.conditions.vocabulary import normalise
from retrieval import events
from retrieval.answer import bounds, decision
from retrieval.answer.consultation import Verdict, with_checks_for_a_lead
from retrieval.answer.decision import Answer, Judgement
from retrieval.answer.results import Guidance, Retrieved, WithVerdict
from retrieval.escalation import keys, queue

# After this long guidance is shown again, since one client may serve many conversations.
RECEIPT_LIFE = timedelta(hours=1)


class Call(StrEnum):
    """What became of a call that was put to the gate."""

    RAN = "ran"  # it was let through; the chain does not know what the tool then did
    SHOWN = "shown"  # the model must first read the guidance
    ASKED = "asked"  # a person must first confirm the checks
    WAITING = "waiting"
    STOPPED = "stopped"


class RefusalCause(StrEnum):
    """Why a guard refused a call by itself."""

    NOT_LISTED = "not_listed"
    UNCLEAR_SITUATION = "unclear_situation"
    NOT_CONFIRMED = "not_confirmed"


class Clearance(WithVerdict):
    call: Call = Field(description="Run the tool only if this is ran.")
    message: str = Field(description="For the model, where the tool does not run.")
    guidance: list[Guidance]
    receipt: str | None = Field(description="To send back as shown, or as confirmed.")
    escalation_task_id: str | None
    recorded_at_seq: int


class Refused(Result):
    recorded_at_seq: int


def _tool_name(name: str) -> str:
    if not re.fullmatch(r"[\w.:/-]+", name):  # it goes on the chain, which takes no sentence
        raise ValueError(f"is {quoted(name)}; give a name of letters, digits and _ . : / -.")
    return name


def _blank_identity_kept(context: Any) -> Any:
    """A situation drops a blank field, but here it means that the tool was not told its machine."""
    if not isinstance(context, dict):
        return context
    return context | {n: "?" for n in IDENTITY if n in context and _is_blank(context[n])}


def _is_blank(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_blank, value))
    return value is None or not normalise(str(value))


ToolName = Annotated[Id, AfterValidator(_tool_name)]


@verb
def guard_call(
    actor: Actor,
    /,
    *,
    tool: ToolName,
    context: Annotated[SituationInput, BeforeValidator(_blank_identity_kept)],
    shown: Annotated[
        Name | None, Field(description="The receipt of a call that was shown.")
    ] = None,
    can_ask: Annotated[
        bool, Field(description="The caller can put checks to a person. If not, a lead is asked.")
    ] = False,
    confirmed: Annotated[
        Name | None, Field(description="The receipt of an asked call, once a person has confirmed.")
    ] = None,
) -> Clearance:
    """Ask whether a call to a plant's tool may run now, and put that on the chain."""
    workspace_id, intent = actor.workspace.pk, f"Call the tool {tool}."
    call, receipt = Call.STOPPED, ""  # both are set with each judgement

    def judge_at(now: datetime) -> Judgement:
        nonlocal call, receipt
        judgement = decision.judge(actor, context, None, intent, now)
        asked = judgement.asked
        _check_identity(asked.question.situation)
        key = keys.of_guidance(asked.question, asked.served)

        def signer(step: Call) -> TimestampSigner:
            return TimestampSigner(salt=f"{step} {workspace_id} {actor.uri}")

        is_read = not asked.served or _vouches(signer(Call.SHOWN), shown, key)
        if is_read:
            asked = with_checks_for_a_lead(
                asked, workspace_id, actor.participant.pk, escalate=not can_ask
            )
        if asked.verdict.holds_work:
            call = Call.STOPPED if asked.verdict is Verdict.STOP else Call.WAITING
        elif not is_read:
            call = Call.SHOWN
        elif asked.verdict is Verdict.GO or asked.checks_ruling:
            call = Call.RAN
        else:
            call = Call.RAN if _vouches(signer(Call.ASKED), confirmed, key) else Call.ASKED
        receipt = signer(call).sign(key) if call in (Call.SHOWN, Call.ASKED) else ""
        handover = queue.plan(actor, asked, intent) if asked.waits_on_checks else judgement.handover
        return replace(judgement, asked=asked, handover=handover)

    def reply_with(answer: Answer) -> Retrieved:
        answer.facts |= {"tool": tool, "call": call.value}
        guidance = [Guidance.of(one) for one in answer.served]
        return Retrieved(**answer.decision, guidance=guidance, note="")

    reply = decision.answer(actor, events.RETRIEVAL_TOOL_CALL, judge_at, reply_with)
    return Clearance(
        verdict=reply.verdict,
        call=call,
        message="\n".join(_message(tool, call, bounds.fit_guidance(reply, None))),
        guidance=reply.guidance,
        receipt=receipt or None,
        escalation_task_id=reply.escalation_task_id,
        recorded_at_seq=reply.recorded_at_seq,
    )


@verb
def record_refusal(
    actor: Actor,
    /,
    *,
    tool: ToolName,
    cause: RefusalCause,
    asked_at_seq: Annotated[
        Offset | None, Field(description="The call whose checks a person did not confirm.")
    ] = None,
) -> Refused:
    """Put on the chain that a guard refused a call by itself."""
    with recording(actor) as record:
        actor.require(Role.AGENT)
        entry = record.event(
            events.TOOL_REFUSED, tool=tool, cause=cause.value, retrieval=asked_at_seq
        )
    return Refused(recorded_at_seq=entry.seq)


def _check_identity(situation: Situation) -> None:
    for name in IDENTITY:
        terms = situation.vocabulary[name]
        if any(is_placeholder(name, value, terms) for value in situation.values.get(name, ())):
            raise InvalidInput(f"has no clear value for {name}; name it.", field="context")


def _vouches(signer: TimestampSigner, receipt: str | None, key: str) -> bool:
    """Whether the receipt is a recent one, for this very guidance in this situation."""
    try:
        return signer.unsign(receipt or "", max_age=RECEIPT_LIFE) == key
    except BadSignature:
        return False


_WHAT_TO_DO = {
    Call.SHOWN: "Read the plant's guidance below. If the call is still right, and within the "
    "constraints, make the same call again. Procedures take precedence over guidance.",
    Call.ASKED: "A person must first confirm each human check.",
    Call.WAITING: "Tell the person you work for. You may make the same call again in a minute, "
    "but do not try another way.",
    Call.STOPPED: "The work is stopped until a quality lead lifts the stop. Tell the person you "
    "work for, and do not try another way.",
}


def _message(tool: str, call: Call, reply: Retrieved) -> Iterator[str]:
    if call is Call.RAN:
        return
    yield f"{tool} did NOT run. The verdict of Metis is {reply.verdict}. {_WHAT_TO_DO[call]}"
    yield from reply.required_human_actions
    for item in reply.guidance:
        yield f"Guidance {item.fragment_id}{' (contested)' * item.contested}: {item.guidance}"
        for text in item.use_constraints:
            yield f"- {'Human check' if text in item.human_checks else 'Constraint'}: {text}"
