"""How a proposal would have fared in the situations that agents lately asked about."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from audit.models import Chain, Entry
from fragments.conditions.matching import Conditions, Situation, flattened, nested
from fragments.lookup import free_text
from fragments.states import Layer, State
from fragments.terms import vocabulary_of
from retrieval import broker, gate
from retrieval.answer.consultation import goes_to_a_person
from retrieval.escalation import keys, near_misses, safeguards
from review.models import Review

SITUATIONS = 1_000
ENTRIES_SEARCHED = 50_000


@dataclass(frozen=True)
class Reach:
    situations: int
    served: int
    near_misses: int
    high_risk: int
    escalations: int  # that those two would have made, once like ones are shared

    @property
    def sentence(self) -> str:
        return (
            f"Of the last {self.situations:,} situations, it would have been served in "
            f"{self.served:,}, and gone to a person in {self.near_misses + self.high_risk:,}. "
            f"Escalations that those would have raised: {self.escalations:,}."
        )


def of_review(review: Review) -> Reach:
    """Where a proposal would have been served, had it been in use whatever its valid dates."""
    revision, now = review.on_the_table, timezone.now()
    layer = Layer.CONTROLLED if revision.layer == Layer.CONTROLLED else Layer.ADVISORY
    conditions = replace(Conditions.of(revision.conditions), valid_from=None, valid_until=None)
    candidate = gate.Candidate(
        state=State(layer),
        layer=layer,
        conditions=conditions,
        review_due_at=now + timedelta(days=1),
        consented=True,
        near_miss_escalates=revision.near_miss_escalates,
    )
    vocabulary, asked = vocabulary_of(review.workspace_id), _latest(review.workspace_id)

    def judge(facts: dict[str, Any]) -> tuple[gate.Question, gate.Assessment]:
        situation = Situation.of(facts["context"], vocabulary)
        question = gate.Question(situation, facts.get("role"), now)
        return question, gate.judge(candidate, question)

    guards = safeguards.in_force(review.workspace_id, now)
    counts: Counter[str] = Counter()
    shared, assessments = set(), {}
    tested = ["risk_class", *conditions.mentioned]
    for facts in asked:
        flat = flattened(facts["context"])
        telling = {name: flat[name] for name in tested if name in flat}
        if (key := repr((telling, facts.get("role")))) not in assessments:
            assessments[key] = judge({**facts, "context": nested(telling)})[1]
        counts["served"] += assessments[key].serves
        if assessments[key].a_person_decides:
            question, assessment = judge(facts)
            found = near_misses.differences(conditions, question)
            if goes_to_a_person(assessment, found, guards):
                counts["near_misses" if assessment.is_near_miss else "high_risk"] += 1
                pending = [(revision.pk, assessment, found)]
                shared.add(keys.of_escalation(question, pending, guards.near_misses)[0])
    named = {name: counts[name] for name in ("served", "near_misses", "high_risk")}
    return Reach(situations=len(asked), escalations=len(shared), **named)


def briefing_notes(review: Review) -> list[str]:
    """Adds a proposal's reach to the reviewers' briefing."""
    return [of_review(review).sentence]


def _latest(workspace_id: str) -> list[dict[str, Any]]:
    retrievals = Entry.objects.filter(
        workspace=workspace_id,
        seq__gte=Chain.objects.get(pk=workspace_id).length - ENTRIES_SEARCHED,
        action__in=[action.name for action in broker.ANSWERS],
    )
    newest = retrievals.order_by("-seq").values_list("seq", "text")[:SITUATIONS]
    asked = {seq: json.loads(text)["params"]["input"] for seq, text in newest}
    free_text.put_back(workspace_id, asked)
    return list(asked.values())
