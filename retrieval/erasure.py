"""Erasing the free text around an escalation: agents' intents, and leads' reasons."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from audit.chain.actions import Action
from audit.chain.recording import recording
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from audit.texts import Id
from audit.verbs import verb
from fragments.models import Fragment
from retrieval.models import Decision, Escalation
from review.erasure import Erased
from review.models import LegalHold, Review

INTENTS_ERASED = Action(
    "escalation.intents_erased", _("What agents said they meant to do was erased"), official=True
)


@verb
def erase_intents(actor: Actor, /, *, task_id: Id) -> Erased:
    """Erase what agents gave as their `intent` in an escalation, as a quality lead or an admin."""
    with recording(actor) as record:
        actor.require(Role.ESCALATION, Role.ADMIN)
        escalation = Escalation.with_ref(actor.workspace.pk, task_id).first()
        if escalation is None:
            raise NotFound(f"There is no escalation {quoted(task_id)} in {actor.workspace.pk}.")
        involved = Q(fragment=None) | Q(fragment__in=escalation.items.values("revision__fragment"))
        if hold := LegalHold.in_force(actor.workspace.pk).filter(involved).first():
            raise Conflict(f"The legal hold {hold.ref} forbids this; erase them when it has ended.")
        if not _erase_intents(escalation):
            return Erased(erased=True, note=f"{escalation.ref} holds no intent.")
        record.event(INTENTS_ERASED, escalation.ref)
    return Erased(erased=True, note="The intents are erased, and cannot be brought back.")


def erase_quotations(fragment: Fragment, **_: Any) -> None:
    """Intents and reasons may quote an erased fragment. So may the reviews that reasons opened."""
    for escalation in Escalation.objects.filter(items__revision__fragment=fragment).distinct():
        _erase_intents(escalation)
    for decision in Decision.objects.filter(rulings__revision__fragment=fragment).distinct():
        ref = decision.escalation.ref
        copy = f"{ref}: {decision.rationale}"
        for review in Review.objects.filter(workspace=fragment.workspace_id, reason__contains=copy):
            review.reason = review.reason.replace(copy, f"{ref}: ")
            review.erase()
        for ruling in decision.rulings.exclude(lift_reason=""):
            ruling.erase("lift_reason")
        decision.erase("rationale")


def _erase_intents(escalation: Escalation) -> bool:
    asked = (escalation.requests, escalation.lower_risk_requests)
    holding = [row for rows in asked for row in rows.exclude(intent="")]
    for row in holding:
        row.erase("intent")
    return bool(holding)
