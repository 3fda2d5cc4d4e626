"""A quality lead decides an escalation, fragment by fragment."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from audit.chain.actions import Action
from audit.chain.digests import timestamp
from audit.chain.recording import Recording, recording
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, StaleView, quoted
from audit.texts import Id, Note
from audit.verbs import verb
from fragments.models import Fragment
from retrieval import escalations
from retrieval.docket import Docket, Item, docket
from retrieval.models import Applicability, Decision, Escalation, Ruling
from review import reviews
from review.models import Cause, Review

DECIDED = Action("escalation.decided", _("A person decided an escalation"), official=True)

Ids = Annotated[list[Id], Field(max_length=1_000)]


@verb
def decide(
    actor: Actor,
    /,
    *,
    task_id: Id,
    outcome: Applicability,
    rationale: Annotated[Note, Field(description="The waiting agents are given it.")],
    fragments: Annotated[
        Ids | None, Field(description="Those the outcome is for. The others do not apply.")
    ] = None,
    also_refer: Annotated[Ids | None, Field(description="Others for reviewers to look at.")] = None,
    until_review_date: Annotated[
        bool, Field(description="Have a near miss not apply for that long.")
    ] = False,
    through: Annotated[
        Annotated[int, Field(ge=1, le=10**9)] | None,
        Field(description="The last situation that you saw. Later ones stay open."),
    ] = None,
) -> escalations.EscalationStatus:
    """Say, as a quality lead, whether the withheld fragments apply to the waiting situations."""
    with recording(actor) as record:
        actor.require_on_record(Role.ESCALATION)
        escalation = escalations.find_escalation(actor, task_id)
        shown = docket(escalation, record.now, through)
        if escalation.closed_at or not shown.requests:
            raise StaleView(f"{escalation.ref} has been decided already, so yours is not recorded.")
        outcomes = _outcomes(shown, outcome, fragments or [], also_refer or [])
        if until_review_date:
            _check_extension(escalation, shown, outcomes)

        decision = Decision.objects.create(
            workspace=actor.workspace,
            escalation=escalation,
            first=shown.requests[0].number,
            last=shown.through,
            outcome=outcome,
            rationale=rationale,
            decided_by=actor.participant,
            channel=actor.channel,
            decided_at=record.now,
        )
        rulings = _rule(record, decision, shown, outcomes, until_review_date)
        escalation.decided_through = shown.through
        if still_waiting := escalation.undecided().first():
            escalation.waiting_since, escalation.follow_ups = still_waiting.at, 0
        else:
            escalation.closed_at = record.now
        escalation.save()
        record.event(
            DECIDED,
            escalation.ref,
            decision=str(decision),
            name=str(actor.participant),
            meaning=outcome.value,
            channel=actor.channel.value,
            requests=[decision.first, decision.last],
            rulings=rulings,
        )
        for item in shown.items:
            if outcomes[item.fragment.ref] == Applicability.REFER_TO_REVIEW and item.is_current:
                reviews.refer(
                    record, item.fragment, Cause.REFERRAL, f"{escalation.ref}: {rationale}"
                )
        return escalations.check_escalation(actor, task_id=escalation.ref)


def _outcomes(
    shown: Docket, outcome: Applicability, named: list[str], referred: list[str]
) -> dict[str, Applicability]:
    refs = [item.fragment.ref for item in shown.items]
    named, referred = ([ref.upper() for ref in some] for some in (named, referred))
    if strangers := [ref for ref in named + referred if ref not in refs]:
        raise InvalidInput(
            f"fragments names {quoted(strangers[0])}, which is not in this escalation."
        )
    if both := set(named) & set(referred):
        raise InvalidInput(f"also_refer names {min(both)}, which fragments names too; choose one.")
    if not refs and outcome != Applicability.DOES_NOT_APPLY:
        raise InvalidInput("outcome must be does_not_apply, since no fragment is involved.")
    if outcome == Applicability.APPLIES and not named and len(refs) > 1:
        raise InvalidInput(f"fragments must say which of {', '.join(refs)} apply.")
    outcomes = dict.fromkeys(refs, Applicability.DOES_NOT_APPLY) | dict.fromkeys(
        named or refs, outcome
    )
    outcomes |= dict.fromkeys(referred, Applicability.REFER_TO_REVIEW)
    for item in shown.items:
        if outcomes[item.fragment.ref] == Applicability.APPLIES and not item.may_apply:
            blocking = next((f.detail for f in item.failures if not f.overridable), "")
            raise Conflict(
                f"{item.fragment.ref} cannot apply. {blocking or 'It has changed since.'}"
            )
    return outcomes


def _check_extension(
    escalation: Escalation, shown: Docket, outcomes: dict[str, Applicability]
) -> None:
    if escalation.is_high_risk:
        raise InvalidInput(
            "until_review_date is not for high risk, which always returns to a person."
        )
    if not any(_extendable(item, outcomes[item.fragment.ref]) for item in shown.items):
        raise InvalidInput("until_review_date is only for a near miss that does not apply.")


def _extendable(item: Item, outcome: Applicability) -> bool:
    return item.is_near_miss and outcome != Applicability.APPLIES


def _rule(
    record: Recording,
    decision: Decision,
    shown: Docket,
    outcomes: dict[str, Applicability],
    extend: bool,
) -> list[list[str]]:
    """Save the rulings, and return what the chain should say of them."""
    usual = record.now + timedelta(hours=Policy.of(record.workspace_id).decision_hours)

    def save(item: Item | None, outcome: Applicability, until: datetime) -> list[str]:
        Ruling.objects.create(
            workspace_id=record.workspace_id,
            decision=decision,
            revision=item.revision if item else None,
            share_key=decision.escalation.share_key,
            outcome=outcome,
            holds_until=until,
        )
        return [item.fragment.ref if item else "", outcome.value, timestamp(until)]

    said = []
    for item in shown.items:
        outcome, last = outcomes[item.fragment.ref], item.fragment.usable_until or usual
        said.append(
            save(item, outcome, last if extend and _extendable(item, outcome) else min(usual, last))
        )
    return said or [save(None, Applicability.DOES_NOT_APPLY, usual)]


def erase_rationales(fragment: Fragment, **_: Any) -> None:
    """They may quote the fragment that is being erased. So may the reviews that they opened."""
    for decision in Decision.objects.filter(rulings__revision__fragment=fragment).distinct():
        ref = decision.escalation.ref
        copy = f"{ref}: {decision.rationale}"
        for review in Review.objects.filter(workspace=fragment.workspace_id, reason__contains=copy):
            review.reason = review.reason.replace(copy, f"{ref}: ")
            review.erase()
        decision.erase("rationale")
