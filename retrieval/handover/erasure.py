"""Erasing the free text around an escalation: agents' intents, and leads' reasons."""

from typing import Any

from audit.chain import bulk
from audit.chain.recording import Recording
from fragments.models import Fragment
from retrieval.models import Decision, Escalation
from review.models import Review


def erase_quotations(record: Recording, fragment: Fragment, **_: Any) -> None:
    """Intents and reasons may quote an erased fragment. So may the reviews that reasons opened."""
    for escalation in Escalation.objects.filter(items__revision__fragment=fragment).distinct():
        erase_intents(record, escalation)
        for stop in escalation.stops.all():
            stop.erase("reason", "lift_reason")
    for decision in Decision.objects.filter(rulings__revision__fragment=fragment).distinct():
        ref = decision.escalation.ref
        copy = f"{ref}: {decision.rationale}"
        for review in Review.objects.filter(workspace=fragment.workspace_id, reason__contains=copy):
            review.reason = review.reason.replace(copy, f"{ref}: ")
            review.erase()
        for ruling in decision.rulings.exclude(lift_reason=""):
            ruling.erase("lift_reason")
        decision.erase("rationale")


def erase_intents(record: Recording, escalation: Escalation, *, may_wait: bool = True) -> bool:
    asked = (escalation.requests, escalation.lower_risk_requests)
    worded = (rows.exclude(intent="") for rows in asked)
    return bool(sum(bulk.erase_all(record, rows, "intent", may_wait=may_wait) for rows in worded))
