"""A quality lead decides an escalation: which fragments apply, and whether the work may go on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from django.conf import settings
from pydantic import Field

from audit.chain.digests import timestamp
from audit.chain.recording import Recording, recording
from audit.doors.arguments import Id, Note
from audit.doors.verbs import verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, Refusal, StaleView, quoted
from fragments.conditions.validation import Value
from fragments.lookup import free_text
from retrieval import escalations, events, stops
from retrieval.escalation import erasure, keys, near_misses, queue
from retrieval.escalation.presentation import Item, Judgement, Presentation, present
from retrieval.escalations import find_escalation
from retrieval.models import Applicability, Decision, Escalation, Ruling, WorkAction
from review import reviews
from review.erasure import Erased
from review.models import Cause

# Turns a decision into rulings, each with the key that finds it and the scope that it holds in.
#
# | Ruling | Its `scope` | | --- | --- | | `applies` | Empty: the decision's own requests say where
# it holds | | A near miss that does not apply | `differences` and `any_value` | | A refusal at high
# risk | `situation`: the fields that must agree | | `proceed` | `situation`, the span of its
# `readings`, and the ids of its `requesters` |


@dataclass(frozen=True)
class Terms:
    outcomes: dict[str, Applicability]  # by fragment id
    usual_end: datetime
    until_review_date: bool
    any_value: bool

    def is_lasting(self, item: Item) -> bool:
        """Whether `until_review_date` and `any_value` bear on this fragment."""
        return item.is_near_miss and self.outcomes[item.fragment.ref] != Applicability.APPLIES


def draft_rulings(decision: Decision, shown: Presentation, terms: Terms) -> Iterator[Ruling]:
    """The rulings that a decision makes, not yet saved."""

    def ruling(outcome: str, key: str, scope: dict[str, Any], **more: Any) -> Ruling:
        return Ruling(
            workspace_id=decision.workspace_id,
            decision=decision,
            outcome=str(outcome),
            share_key=key,
            scope=scope,
            **{"holds_until": terms.usual_end, **more},
        )

    for item in shown.items:
        last = item.fragment.usable_until or terms.usual_end
        is_extended = terms.until_review_date and terms.is_lasting(item)
        until = last if is_extended else min(terms.usual_end, last)
        for key, scope in dict(_place(decision, item, j, terms) for j in item.judgements).items():
            outcome = terms.outcomes[item.fragment.ref]
            yield ruling(outcome, key, scope, revision=item.revision, holds_until=until)

    checks_key = decision.escalation.share_key if shown.checked else ""
    for alike in shown.situations:
        question, scope = alike.questions[0], {"situation": alike.fixed}
        if decision.action == WorkAction.PROCEED:
            readings = {name: list(span) for name, span in alike.readings.items()}
            more = {"readings": readings, "requesters": [one.pk for one in alike.requesters]}
            yield ruling(
                WorkAction.PROCEED, checks_key or keys.proceed(question), {**scope, **more}
            )
        elif not (decision.action or shown.items):
            yield ruling(Applicability.DOES_NOT_APPLY, checks_key or keys.likeness(question), scope)


def _place(
    decision: Decision, item: Item, judged: Judgement, terms: Terms
) -> tuple[str, dict[str, Any]]:
    """The key and the scope of a ruling on one fragment in one situation."""
    revision_id, found = item.revision.pk, judged.differences
    if terms.outcomes[item.fragment.ref] == Applicability.APPLIES:
        return keys.release(revision_id, judged.assessment), {}
    if not decision.escalation.is_high_risk and found:
        scope = {"differences": near_misses.as_json(found), "any_value": terms.any_value}
        return keys.near_miss(revision_id, found, any_value=terms.any_value), scope
    if decision.escalation.is_high_risk:
        work = judged.question.situation
        same = {name: work.given[name] for name in keys.SAME_WORK if name in work.given}
        return keys.refusal(revision_id, found, work), {"situation": same}
    return "", {}  # nothing differs any more, so there is nothing to rule on


# The verbs.

Ids = Annotated[list[Id], Field(max_length=1_000)]


class Answer(NamedTuple):
    """What a lead said, as `decide` takes it."""

    outcome: Applicability | None
    action: WorkAction | None
    rationale: str
    fragments: list[str]
    also_refer: list[str]
    until_review_date: bool | None
    any_value: bool


@verb
def decide(
    actor: Actor,
    /,
    *,
    task_id: Id,
    outcome: Annotated[
        Applicability | None, Field(description="It may be left out where no fragment is involved.")
    ] = None,
    action: Annotated[WorkAction | None, Field(description="Whether the work may go on.")] = None,
    rationale: Annotated[Note, Field(description="The waiting agents are given it.")],
    fragments: Annotated[
        Ids | None, Field(description="Those the outcome is for. The others do not apply.")
    ] = None,
    also_refer: Annotated[Ids | None, Field(description="Others for reviewers to look at.")] = None,
    until_review_date: Annotated[
        bool | None,
        Field(description="Have a near miss not apply for that long. The default if nobody waits."),
    ] = None,
    any_value: Annotated[
        bool, Field(description="Have a near miss not apply for any value of what differed.")
    ] = False,
    through: Annotated[
        Annotated[int, Field(ge=1, le=10**9)] | None,
        Field(description="The last situation that you saw. Later ones stay open."),
    ] = None,
) -> escalations.EscalationStatus:
    """Say, as a quality lead, whether withheld fragments apply and whether the work may go on."""
    answer = Answer(
        outcome, action, rationale, fragments or [], also_refer or [], until_review_date, any_value
    )
    note = None
    with recording(actor, urgent=action == WorkAction.STOP) as record:
        actor.require_on_record(Role.ESCALATION)
        escalation = escalations.find_escalation(actor, task_id)
        shown = present(escalation, record.now, through)
        try:
            _decide(record, actor, escalation, shown, answer)
        except Refusal as refusal:
            if action != WorkAction.STOP:
                raise
            # A stop always wins, even over a decision that another lead made a moment before.
            note = f"The work is stopped, but the rest of the decision is not recorded. {refusal}"
        if action == WorkAction.STOP:
            seen = (
                shown
                if shown.requests
                else present(escalation, record.now, through, decided_too=True)
            )
            for scope in seen.stop_scopes:
                stops.place(record, actor.participant, scope, rationale, escalation=escalation)
        status = escalations.check_escalation(actor, task_id=escalation.ref)
    status.note = note
    return status


def _decide(
    record: Recording, lead: Actor, escalation: Escalation, shown: Presentation, answer: Answer
) -> None:
    """It refuses before it writes anything."""
    if not (escalation.can_be_decided and shown.requests):
        raise StaleView(f"{escalation.ref} has been decided already, so yours is not recorded.")
    outcome = _stated(answer.outcome, answer.action, shown)
    policy = Policy.of(record.workspace_id)
    terms = Terms(
        outcomes=_outcomes(shown, outcome, answer.fragments, answer.also_refer),
        usual_end=record.now + timedelta(hours=policy.decision_hours),
        until_review_date=bool(answer.until_review_date),
        any_value=answer.any_value,
    )
    _check_reach(escalation, shown, terms)
    is_wider = terms.until_review_date or terms.any_value
    only_stops = answer.action == WorkAction.STOP and outcome != Applicability.APPLIES
    if policy.signed_decisions_only and not lead.signed and (is_wider or not only_stops):
        raise NotAllowed("A decision must be signed here; give it in the console.")
    if answer.until_review_date is None and answer.action != WorkAction.STOP:
        terms = replace(terms, until_review_date=not escalation.holds_work)

    decision = Decision.objects.create(
        workspace=lead.workspace,
        escalation=escalation,
        first=shown.requests[0].number,
        last=shown.through,
        outcome=outcome,
        action=answer.action or "",
        rationale=answer.rationale,
        decided_by=lead.participant,
        channel=lead.channel,
        signed=lead.signed,
        decided_at=record.now,
    )
    _record(record, decision, shown, terms)
    for item in shown.items:
        if terms.outcomes[item.fragment.ref] == Applicability.REFER_TO_REVIEW and item.is_current:
            reason = f"{escalation.ref}: {answer.rationale}"
            reviews.refer(record, item.fragment, Cause.REFERRAL, reason)
    queue.close_answered(record, decision)


def _stated(
    outcome: Applicability | None, action: WorkAction | None, shown: Presentation
) -> Applicability:
    if shown.items and outcome is None and action != WorkAction.STOP:
        raise InvalidInput(
            "is missing; fragments are involved, so give applies, does_not_apply or "
            "refer_to_review.",
            field="outcome",
        )
    if outcome is None and action is None:
        raise InvalidInput("is missing; say proceed or stop.", field="action")
    if not shown.items and outcome not in (None, Applicability.DOES_NOT_APPLY):
        raise InvalidInput(
            "must be does_not_apply or left out, since no fragment is involved. To let the "
            "work go on, give the action proceed.",
            field="outcome",
        )
    return outcome or Applicability.DOES_NOT_APPLY


def _outcomes(
    shown: Presentation, outcome: Applicability, named: list[str], referred: list[str]
) -> dict[str, Applicability]:
    refs = [item.fragment.ref for item in shown.items]
    named, referred = ([ref.upper() for ref in some] for some in (named, referred))
    if strangers := [ref for ref in named + referred if ref not in refs]:
        raise InvalidInput(
            f"names {quoted(strangers[0])}, which is not in this escalation.", field="fragments"
        )
    if both := set(named) & set(referred):
        raise InvalidInput(
            f"names {min(both)}, which fragments names too; choose one.", field="also_refer"
        )
    if outcome == Applicability.APPLIES and not named and len(refs) > 1:
        raise InvalidInput(f"must say which of {', '.join(refs)} apply.", field="fragments")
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


def _check_reach(escalation: Escalation, shown: Presentation, terms: Terms) -> None:
    for name in ("until_review_date", "any_value"):
        if getattr(terms, name) and escalation.is_high_risk:
            raise InvalidInput(
                "is not for high risk, which always returns to a person.", field=name
            )
        if getattr(terms, name) and not any(map(terms.is_lasting, shown.items)):
            raise InvalidInput("is only for a near miss that does not apply.", field=name)


def _record(record: Recording, decision: Decision, shown: Presentation, terms: Terms) -> None:
    escalation, said = decision.escalation, {}
    for ruling in draft_rulings(decision, shown, terms):
        ruling.save()
        ref = ruling.revision.fragment.ref if ruling.revision else ""
        said[ref, ruling.outcome] = [ref, ruling.outcome, timestamp(ruling.holds_until)]
    escalation.decided_through, escalation.answered_by = shown.through, None
    if still_waiting := escalation.undecided().first():
        escalation.closed_at = None
        escalation.waiting_since, escalation.follow_ups = still_waiting.at, 0
    else:
        escalation.closed_at = record.now
    escalation.save()
    record.event(
        events.ESCALATION_DECIDED,
        escalation.ref,
        decision=str(decision),
        name=decision.decided_by.name_in(decision.workspace_id),
        meaning=str(decision.outcome),
        action=str(decision.action) or None,
        any_value=terms.any_value or None,
        channel=str(decision.channel),
        signed=decision.signed or None,
        requests=[decision.first, decision.last],
        rulings=list(said.values()),
    )


@verb
def erase_intents(actor: Actor, /, *, task_id: Id) -> Erased:
    """Erase agents' intents and free text in an escalation, as a quality lead or an admin."""
    with recording(actor) as record:
        actor.require(Role.ESCALATION, Role.ADMIN)
        escalation = Escalation.with_ref(actor.workspace.pk, task_id).first()
        if escalation is None:
            raise NotFound(f"There is no escalation {quoted(task_id)} in {actor.workspace.pk}.")
        if values := erasure.free_text_in(escalation):
            erasure.erase_values(record, values)
        if erasure.erase_intents(record, escalation, may_wait=False):
            record.event(events.ESCALATION_INTENTS_ERASED, escalation.ref)
        elif not values:
            return Erased(erased=True, note=f"{escalation.ref} holds no intent.")
    return Erased(erased=True, note="The intents are erased, and cannot be brought back.")


@verb
def erase_words(actor: Actor, /, *, words: Value) -> Erased:
    """Erase each free-text value of a situation that has these words, as a lead or an admin."""
    actor.require(Role.ESCALATION, Role.ADMIN)
    if not (values := free_text.values_with(actor.workspace.pk, words)):
        raise NotFound("No situation has those words in text that the plant does not know.")
    with recording(actor) as record:
        erasure.erase_values(record, values)
    return Erased(erased=True, note=f"Values erased for good: {len(values):,}.")


def erase_words_at(record: Recording, seqs: list[int]) -> int:
    """For a restore, which knows only the retrievals that had the words. Counts the values."""
    up_to = max(seqs) if len(seqs) == erasure.ENTRIES_NAMED else None
    if values := free_text.values_only_in(record.workspace_id, seqs, up_to=up_to):
        erasure.erase_values(record, values)
    return len(values)


# How far `metis escalation show` showed each lead, so that `decide` covers nothing newer.
#
# A look without `--as` could be anyone's. Of those the earliest undecided one is kept, so that a
# later look by somebody else never widens a decision.


def remember_shown(actor: Actor, task_id: str, through: int) -> int:
    """Returns how far the bookmark now reaches."""
    escalation = find_escalation(actor, task_id)
    path = _path(escalation, None if actor.is_operator else actor)
    if actor.is_operator and (earlier := _read(path)) and earlier > escalation.decided_through:
        return earlier
    path.parent.mkdir(exist_ok=True)
    path.write_text(str(through))
    return through


def last_shown(lead: Actor, task_id: str) -> int | None:
    escalation = Escalation.with_ref(lead.workspace.pk, task_id.strip()).first()
    if escalation is None:
        return None
    return _read(_path(escalation, lead)) or _read(_path(escalation, None))


def _path(escalation: Escalation, lead: Actor | None) -> Path:
    whose = f"@{lead.participant.pk}" if lead else ""
    return Path(
        settings.METIS_HOME, "shown", f"{escalation.workspace_id}.{escalation.number}{whose}"
    )


def _read(path: Path) -> int | None:
    return int(path.read_text() or 0) if path.exists() else None
