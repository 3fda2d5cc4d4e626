"""Fetches fragments for the gate. Nothing is cached, so what was just withdrawn is never served."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

from django.db.models import QuerySet, Value

from audit import prepared
from audit.chain import seals
from audit.chain.models import key_of
from fragments import states
from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Conditions
from fragments.models import Fragment, GateKey, Revision
from fragments.states import Layer, State
from retrieval import gate

WITHHELD_FILL = 5
_STATES = {state.value: state for state in State}


@dataclass(frozen=True)
class Judged:
    fragment: Fragment
    candidate: gate.Candidate
    verdict: gate.Verdict


@dataclass(frozen=True)
class Shortlist:
    about: list[Judged]  # the once-promoted fragments that are about the situation
    others: Iterator[Judged]  # a few in use that are not, to explain an empty answer


def shortlist(workspace_id: str, question: gate.Question) -> Shortlist:
    """Found through the index, in one query, and held to the chain in one more."""
    wanted = GateKey.keys_for({name: question.situation.covering(name) for name in IDENTITY})
    found = sorted(_indexed_and_spare(workspace_id, wanted), key=attrgetter("number"))
    judge = _judge_of(found, question)
    indexed = [judge(f) for f in found if not f.is_spare and f.state not in states.UNAUTHORISED]
    # The index may find too much, and those are as good an explanation as any.
    rest = chain(indexed, (judge(fragment) for fragment in found if fragment.is_spare))
    return Shortlist(
        [one for one in indexed if one.verdict.is_about],
        (j for j in rest if j.fragment.in_use and not (j.verdict.is_about or j.verdict.serves)),
    )


def judge_all(fragments: Iterable[Fragment], question: gate.Question) -> list[Judged]:
    fragments = list(fragments)
    return list(map(_judge_of(fragments, question), fragments))


def _judge_of(fragments: list[Fragment], question: gate.Question) -> Callable[[Fragment], Judged]:
    """Each is first held to what the chain last said of it, in one query for them all."""
    last = seals.last_changes(key_of(part) for fragment in fragments for part in fragment.parts)

    def judge(fragment: Fragment) -> Judged:
        faults = (p.out_of_band or seals.fault(p, last.get(key_of(p))) for p in fragment.parts)
        return judged(fragment, question, intact=not any(faults))

    return judge


def judged(
    fragment: Fragment, question: gate.Question, revision: Revision | None = None, *, intact: bool
) -> Judged:
    revision, consent = revision or fragment.current, fragment.given_consent
    candidate = gate.Candidate(
        state=_STATES.get(fragment.state, State.HELD),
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


@prepared.select
def _indexed_and_spare(workspace_id: str, wanted: dict[str, list[int]]) -> QuerySet[Fragment]:
    keys = GateKey.objects.filter(GateKey.fitting(wanted), workspace_id=workspace_id)
    in_use = Fragment.objects.filter(
        workspace_id=workspace_id,
        state__in=sorted(states.IN_USE),
        promoted_at__isnull=False,
        out_of_band=False,
    )
    indexed = keys.values("fragment")
    # In the index's own order, so that the database stops after a few rows.
    spare = in_use.exclude(pk__in=indexed).order_by("state", "usable_until")[:WITHHELD_FILL]
    whole = Fragment.objects.select_related("revision", "consent")
    return (
        whole.filter(pk__in=indexed)
        .annotate(is_spare=Value(False))
        .union(whole.filter(pk__in=spare).annotate(is_spare=Value(True)), all=True)
    )
