"""Fetches fragments for the gate. Nothing is cached, so what was just withdrawn is never served."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

from audit.chain import seals
from audit.chain.models import key_of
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


def judge_all(fragments: Iterable[Fragment], question: gate.Question) -> list[Judged]:
    """Each is first held to what the chain last said of it, in one query for them all."""
    fragments = list(fragments)
    altered = seals.altered(part for fragment in fragments for part in fragment.parts)
    return [
        judged(f, question, intact=not any(p.out_of_band or key_of(p) in altered for p in f.parts))
        for f in fragments
    ]


def judged(
    fragment: Fragment, question: gate.Question, revision: Revision | None = None, *, intact: bool
) -> Judged:
    revision, consent = revision or fragment.current, fragment.given_consent
    candidate = gate.Candidate(
        state=State(fragment.state) if fragment.state in set(State) else State.HELD,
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
    everything = judge_all((f for f in found if f.state not in states.UNAUTHORISED), question)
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
    others = judge_all((fragment for fragment in few if fragment.pk not in seen), question)
    return [one for one in others if not (one.verdict.is_about or one.verdict.serves)][:most]


def _with_parts() -> QuerySet[Fragment]:
    return Fragment.objects.select_related("revision", "consent")
