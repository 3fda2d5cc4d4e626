"""Turns a decision into rulings, each with the key that finds it and the scope that it holds in.

| Ruling | Its `scope` |
| --- | --- |
| `applies` | Empty: the decision's own requests say where it holds |
| A near miss that does not apply | `differences` and `any_value` |
| A refusal at high risk | `situation`: the fields that must agree |
| `proceed` | `situation`, the span of its `readings`, and the ids of its `requesters` |
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from retrieval.handover import keys, near_misses
from retrieval.handover.presentation import Item, Judgement, Presentation
from retrieval.models import Applicability, Decision, Ruling, WorkAction


@dataclass(frozen=True)
class Terms:
    outcomes: dict[str, Applicability]  # by fragment id
    usual_end: datetime
    until_review_date: bool
    any_value: bool

    def is_lasting(self, item: Item) -> bool:
        """Whether `until_review_date` and `any_value` bear on this fragment."""
        return item.is_near_miss and self.outcomes[item.fragment.ref] != Applicability.APPLIES


def rulings(decision: Decision, shown: Presentation, terms: Terms) -> Iterator[Ruling]:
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

    for alike in shown.situations:
        question, scope = alike.questions[0], {"situation": alike.fixed}
        if decision.action == WorkAction.PROCEED:
            readings = {name: list(span) for name, span in alike.readings.items()}
            more = {"readings": readings, "requesters": [one.pk for one in alike.requesters]}
            yield ruling(WorkAction.PROCEED, keys.proceed(question), {**scope, **more})
        elif not (decision.action or shown.items):
            yield ruling(Applicability.DOES_NOT_APPLY, keys.likeness(question), scope)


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
