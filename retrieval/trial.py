"""Trying the gate: a dry run that serves nothing, records nothing and opens no escalation."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.models import Entry, Workspace
from audit.people.actors import Actor
from audit.people.roles import READERS
from audit.verbs import verb
from fragments import library, resolving
from fragments.conditions import sentences
from fragments.conditions.matching import flattened, nested
from fragments.conditions.ranges import Range
from fragments.conditions.validation import SituationInput
from fragments.conditions.values import as_list
from fragments.models import Fragment
from retrieval import broker, candidates, gate

SHOWN = 30

CHECK_LABELS: dict[gate.Check, Any] = {
    gate.consent_stands: _("Not withdrawn or retired"),
    gate.was_promoted: _("Not awaiting approval"),
    gate.is_intact: _("Unaltered"),
    gate.is_current: _("In date"),
    gate.role_is_authorised: _("Role"),
    gate.conditions_match: _("Conditions"),
    gate.exclusions_are_ruled_out: _("Exclusions"),
    gate.controlled_is_exact: _("Exact, if Controlled"),
    gate.risk_is_ordinary: _("Risk"),
}


@dataclass(frozen=True)
class Tried:
    fragment: Fragment
    verdict: gate.Verdict
    checks: list[tuple[Any, gate.Failure | None]]


@dataclass(frozen=True)
class Trial:
    tried: list[Tried]
    omitted: int
    served: int
    escalates: bool
    resolved: resolving.Resolved


@verb
def try_gate(actor: Actor, /, *, context: SituationInput, role: broker.RoleInput = None) -> Trial:
    """Every check for the fragments about a situation, and then for the newest of the rest."""
    actor.require(*READERS)
    resolved = resolving.resolve(actor.workspace.pk, context)
    question = gate.Question(resolved.situation, role, timezone.now())
    about = candidates.shortlist(actor.workspace.pk, question).about
    about.sort(key=lambda one: (not one.verdict.serves, not one.verdict.a_person_decides))
    everything = Fragment.objects.filter(workspace=actor.workspace)
    shown = about[:SHOWN]
    rest = everything.exclude(pk__in=[one.fragment.pk for one in shown])
    shown += candidates.judge_all(rest.order_by("-number")[: SHOWN - len(shown)], question)
    rows = Fragment.objects.select_related("revision").in_bulk([one.fragment.pk for one in shown])
    return Trial(
        tried=[
            Tried(
                rows[one.fragment.pk],
                one.verdict,
                [(CHECK_LABELS[check], check(one.candidate, question)) for check in gate.CHECKS],
            )
            for one in shown
        ],
        resolved=resolved,
        omitted=everything.count() - len(shown),
        served=sum(one.verdict.serves for one in about),
        escalates=question.situation.is_high_risk or any(j.verdict.a_person_decides for j in about),
    )


def _example(value: Any) -> str:
    if isinstance(value, str):
        return value
    span = Range.of(value)
    nudge = {"above": 1, "below": -1}
    ends = [float(n) + nudge.get(name, 0) * (len(span.bounds) == 1) for name, n in span.bounds]
    return f"{sum(ends) / len(ends):.10g} {span.unit}".strip()


def presets(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """Situations worth trying, by name: where fragments apply, and what agents lately asked."""
    found: dict[str, dict[str, Any]] = {}
    for fragment in library.in_use(workspace.pk).select_related("revision")[:3]:
        flat = {
            name: _example(as_list(v)[0])
            for name, v in flattened(fragment.current.conditions).items()
        }
        situation = {"risk_class": "low", **nested(flat)}
        found[_("The conditions of %(ref)s") % {"ref": fragment.ref}] = situation
    newest = Entry.objects.filter(
        workspace=workspace, seq__gte=max(workspace.chain.length - 500, 0)
    )
    for entry in newest.filter(action__startswith="retrieval.").order_by("-seq")[:4]:
        context = entry.facts["context"]
        found[_("Asked lately: %(summary)s") % {"summary": sentences.summary(context)}] = context
    return found
