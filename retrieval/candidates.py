"""Fetches fragments for the gate. Nothing is cached, so what was just withdrawn is never served."""

from dataclasses import dataclass

from django.db.models import QuerySet

from fragments import states
from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Conditions
from fragments.models import Fragment, GateKey, Revision
from fragments.states import Layer, State
from retrieval import gate


@dataclass(frozen=True)
class Judged:
    fragment: Fragment
    candidate: gate.Candidate
    verdict: gate.Verdict


def judged(fragment: Fragment, question: gate.Question, revision: Revision | None = None) -> Judged:
    revision = revision or fragment.current
    consent, intact = fragment.given_consent, not fragment.was_changed_out_of_band
    candidate = gate.Candidate(
        state=State(fragment.state),
        layer=Layer(revision.layer) if intact else Layer.EVIDENCE,
        # What was changed out of band was never validated, and may not even be readable.
        conditions=Conditions.of(revision.conditions if intact else {}),
        review_due_at=fragment.review_due_at,
        consented=consent is not None and consent.withdrawn_at is None,
        endogenous=fragment.endogenous,
        intact=intact,
        near_miss_escalates=revision.near_miss_escalates,
    )
    return Judged(fragment, candidate, gate.judge(candidate, question))


def about(workspace_id: str, question: gate.Question) -> list[Judged]:
    """The once-promoted fragments that are about a situation, found through the index."""
    wanted = {name: question.situation.covering(name) for name in IDENTITY}
    keys = GateKey.objects.filter(GateKey.fitting(wanted), workspace_id=workspace_id)
    found = _with_parts().filter(pk__in=keys.values("fragment")).order_by("number")
    everything = (judged(f, question) for f in found if f.state not in states.UNAUTHORISED)
    return [one for one in everything if one.verdict.is_about]


def others_in_use(
    workspace_id: str, question: gate.Question, known: list[Judged], most: int
) -> list[Judged]:
    """A few fragments that are not about the situation, to explain an empty answer."""
    in_use = _with_parts().filter(
        workspace_id=workspace_id,
        state__in=states.IN_USE,
        promoted_at__isnull=False,
        out_of_band=False,
    )
    seen = {one.fragment.pk for one in known}
    # In the index's own order, so that the database stops after a few rows.
    few = in_use.order_by("state", "usable_until")[: most + len(seen)]
    others = (judged(fragment, question) for fragment in few if fragment.pk not in seen)
    return [one for one in others if not (one.verdict.is_about or one.verdict.serves)][:most]


def _with_parts() -> QuerySet[Fragment]:
    return Fragment.objects.select_related("revision", "consent")
