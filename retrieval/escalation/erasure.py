"""Erasing the free text around an escalation: agents' intents and words, and leads' reasons."""

from typing import Any

from audit.chain import bulk
from audit.chain.recording import Recording
from audit.refusals import Conflict
from fragments.conditions.matching import flattened
from fragments.conditions.vocabulary import as_list, normalise
from fragments.lookup import free_text
from fragments.lookup.known_names import names_of
from fragments.models import Fragment
from retrieval import events
from retrieval.models import Decision, EscalatedFragment, Escalation, Request, Ruling
from review.models import LegalHold, Review

ENTRIES_NAMED = 1_000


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


def free_text_in(escalation: Escalation) -> set[str]:
    """The values of its situations, normalised, that the plant does not know."""
    names = names_of(escalation.workspace_id)
    return {
        normalise(value)
        for context, role in escalation.requests.values_list("context", "role")
        for field, given in (*flattened(context).items(), ("role", role))
        for value in as_list(given)
        if free_text.is_free(names, field, value)
    }


def erase_values(record: Recording, values: set[str]) -> None:
    """The entry names the first retrievals that had them, from which a restore can erase again."""
    entries = free_text.erase(record, values)
    for hold in LegalHold.in_force(record.workspace_id):
        served = hold.fragment.servings.values_list("seq", flat=True) if hold.fragment else None
        if served is None or not set(entries).isdisjoint(served):
            raise Conflict(f"The legal hold {hold.ref} forbids this; erase them when it has ended.")
    record.event(events.SITUATION_WORDS_ERASED, entries=entries[:ENTRIES_NAMED])


def erase_copies(record: Recording, values: set[str], **_: Any) -> None:
    """A field that loses its value is left out, which never makes a hold or a refusal narrower."""
    here = {"workspace": record.workspace_id}
    for request in Request.objects.filter(**here).iterator():
        fields = free_text.having(values, flattened(request.context))
        if fields or request.role in values:
            request.context = free_text.without(request.context, fields)
            request.role = "" if request.role in values else request.role
            request.erase(may_wait=False)

    def cleared(differences: list[list[Any]]) -> list[list[Any]]:
        return [[n, how, sorted(set(v) - values), sides] for n, how, v, sides in differences]

    for item in EscalatedFragment.objects.filter(**here).iterator():
        if (differences := cleared(item.differences)) != item.differences:
            item.differences = differences
            item.erase(may_wait=False)
    for ruling in Ruling.objects.filter(**here).iterator():
        scope = dict(ruling.scope)
        if "differences" in scope:
            scope["differences"] = cleared(scope["differences"])
        if fields := free_text.having(values, scope.get("situation", {})):
            scope["situation"] = {n: v for n, v in scope["situation"].items() if n not in fields}
        if scope != ruling.scope:
            ruling.scope = scope
            ruling.erase(may_wait=False)
