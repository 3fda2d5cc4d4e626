"""Trying the gate: a dry run that serves nothing, records nothing and opens no escalation."""

from dataclasses import dataclass
from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from audit.chain import clock
from audit.doors.arguments import Uri
from audit.doors.verbs import verb
from audit.models import Entry, Workspace
from audit.people.actors import Actor
from audit.people.roles import READERS
from fragments import library
from fragments.conditions import sentences
from fragments.conditions.matching import flattened, nested
from fragments.conditions.ranges import Range
from fragments.conditions.validation import SituationInput
from fragments.conditions.vocabulary import as_list
from fragments.lookup import free_text, situations
from fragments.models import Fragment
from retrieval import broker, gate
from retrieval.answer import candidates, wording
from retrieval.answer.consultation import NOBODY, Verdict, consult
from retrieval.escalation.safeguards import Risk
from retrieval.models import Ruling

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
    assessment: gate.Assessment
    checks: list[tuple[Any, gate.Failure | None]]
    is_served: bool
    is_pending: bool  # a person would be asked about it
    ruling: Ruling | None


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    tried: list[Tried]
    omitted: int
    served: int
    escalates: bool
    resolved: situations.Resolved
    risk: Risk
    required_human_actions: list[str]
    proceed: Ruling | None


@verb
def try_gate(
    actor: Actor,
    /,
    *,
    context: SituationInput,
    role: broker.RoleInput = None,
    agent: Annotated[Uri | None, Field(description="Count what was decided for this one.")] = None,
) -> Trial:
    """Every check for the fragments about a situation, and then for the newest of the rest."""
    actor.require(*READERS)
    workspace_id = actor.workspace.pk
    requester = Actor.named(actor.workspace, agent).participant.pk if agent else NOBODY
    resolved = situations.resolve(workspace_id, context)
    question = gate.Question(resolved.situation, role, clock.now(workspace_id))
    asked = consult(workspace_id, requester, resolved.context, question)
    about, question = asked.found.about, asked.question
    shown = sorted(about, key=lambda one: (not asked.serves(one), not asked.is_pending(one)))[
        :SHOWN
    ]
    everything = Fragment.objects.filter(workspace=actor.workspace)
    rest = everything.exclude(pk__in=[one.fragment.pk for one in shown])
    shown += candidates.judge_all(rest.order_by("-number")[: SHOWN - len(shown)], question)
    rows = Fragment.objects.select_related("revision").in_bulk([one.fragment.pk for one in shown])
    return Trial(
        verdict=asked.verdict,
        tried=[
            Tried(
                fragment=rows[one.fragment.pk],
                assessment=one.assessment,
                checks=[(CHECK_LABELS[c], c(one.candidate, question)) for c in gate.CHECKS],
                is_served=asked.serves(one) and one in about,
                is_pending=asked.is_pending(one),
                ruling=asked.ruling_on(one),
            )
            for one in shown
        ],
        resolved=resolved,
        omitted=everything.count() - len(shown),
        served=sum(map(asked.serves, about)),
        escalates=asked.escalates,
        risk=asked.risk,
        required_human_actions=wording.required_actions(asked, None),
        proceed=asked.answers.proceed,
    )


def has_guidance(workspace_id: str, context: dict[str, Any], despite: set[gate.Reason]) -> bool:
    """Whether any fragment passes the gate here at low risk, or fails only for these reasons."""
    resolved = situations.resolve(workspace_id, context | {"risk_class": "low"})
    question = gate.Question(resolved.situation, None, clock.now(workspace_id))
    return any(
        all(failure.reason in despite for failure in one.assessment.failures)
        for one in candidates.shortlist(workspace_id, question).about
    )


def example_of(value: Any) -> str:
    """A value that meets a condition."""
    if isinstance(value, str):
        return value
    span = Range.of(value)
    nudge = {"above": 1, "below": -1}
    ends = [float(n) + nudge.get(name, 0) * (len(span.bounds) == 1) for name, n in span.bounds]
    return f"{sum(ends) / len(ends):.10g} {span.unit}".strip()


def presets(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """Situations worth trying, by name: where fragments apply, and what agents lately asked."""
    found: dict[str, dict[str, Any]] = {}
    for fragment in library.servable_in(workspace.pk).select_related("revision")[:3]:
        flat = {
            name: example_of(as_list(v)[0])
            for name, v in flattened(fragment.current.conditions).items()
        }
        situation = {"risk_class": "low", **nested(flat)}
        found[_("The conditions of %(ref)s") % {"ref": fragment.ref}] = situation
    newest = Entry.objects.filter(
        workspace=workspace, seq__gte=max(workspace.chain.length - 500, 0)
    )
    asked = {
        e.seq: e.facts for e in newest.filter(action__startswith="retrieval.").order_by("-seq")[:4]
    }
    free_text.put_back(workspace.pk, asked)
    for context in (facts["context"] for facts in asked.values()):
        found[_("Asked lately: %(summary)s") % {"summary": sentences.summary(context)}] = context
    return found
