"""Fetches fragments for the gate. Each is confirmed under the lock before it is served."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from django.db.models import QuerySet, Value

from audit.chain import integrity
from audit.db import prepared
from fragments import states
from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Conditions
from fragments.models import Consent, Fragment, GateKey, Revision
from fragments.models.fragment import UseConstraint
from fragments.states import IN_USE, Layer, State
from retrieval import gate
from review.sharing.models import Copy

# A fragment that has been checked against the chain and parsed. It is frozen, to be cached.

_STATES = {state.value: state for state in State}


@dataclass(frozen=True, slots=True)
class CheckedFragment:
    pk: int
    ref: str
    number: int
    revision_id: int
    revision_number: int
    candidate: gate.Candidate
    # These stay empty for a fragment that could never be served as it stands.
    memory_id: str = ""
    account: str = ""
    constraints: tuple[UseConstraint, ...] = ()
    confidence: int = 0
    contested: bool = False

    @property
    def in_use(self) -> bool:
        return self.candidate.state in IN_USE


def with_digests(fragments: QuerySet[Fragment]) -> QuerySet[Fragment]:
    """Adds all that `check` reads, so that one row has a fragment and its digests."""
    return fragments.select_related("revision", "consent").annotate(
        fragment_digest=integrity.last_change(Fragment, "pk"),
        revision_digest=integrity.last_change(Revision, "revision"),
        consent_digest=integrity.last_change(Consent, "consent"),
        is_cut_off=Copy.is_cut_off(),
    )


def check(fragment: Fragment) -> CheckedFragment:
    """Checks and parses a fetched row. The result is cached, so it uses no clock and no query."""
    revision = fragment.revision or Revision(number=0)  # SQL may have taken it away
    intact = revision.pk is not None and not any(
        part.out_of_band
        or integrity.fault(
            part, integrity.RecordedDigest.of(getattr(fragment, f"{part._meta.model_name}_digest"))
        )
        for part in fragment.parts
    )
    candidate = candidate_of(fragment, revision, intact=intact)
    if vars(fragment)["is_cut_off"] and not fragment.is_final:  # the news is still on its way
        candidate = replace(candidate, state=State.WITHDRAWN)
    checked = without_words(fragment, revision, candidate)
    if not (intact and checked.in_use):
        return checked
    return replace(
        checked,
        memory_id=fragment.memory_id,
        account=revision.account,
        constraints=tuple(revision.constraints),
        confidence=fragment.confidence,
        contested=fragment.contested,
    )


def without_words(
    fragment: Fragment, revision: Revision, candidate: gate.Candidate
) -> CheckedFragment:
    return CheckedFragment(
        pk=fragment.pk,
        ref=fragment.ref,
        number=fragment.number,
        revision_id=revision.pk,
        revision_number=revision.number,
        candidate=candidate,
    )


def candidate_of(fragment: Fragment, revision: Revision, *, intact: bool) -> gate.Candidate:
    consent = fragment.given_consent
    return gate.Candidate(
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


# The fragments that are about a situation, found by the gate's index.

WITHHELD_FILL = 5
_CACHE_SIZE = 256  # about 6 KB each, with their rows


@dataclass(frozen=True)
class Judged:
    fragment: CheckedFragment
    assessment: gate.Assessment

    @property
    def candidate(self) -> gate.Candidate:
        return self.fragment.candidate

    @property
    def human_checks(self) -> list[str]:
        return [one.text for one in self.fragment.constraints if one.needs_human_check]


@dataclass(frozen=True)
class Shortlist:
    about: list[Judged]  # the once-promoted fragments that are about the situation
    others: Iterator[Judged]  # a few in use that are not, to explain an empty answer


def shortlist(workspace_id: str, question: gate.Question) -> Shortlist:
    """Fetches candidates by index, with the digests to check them against, in one query."""
    wanted = GateKey.keys_for({name: question.situation.covering(name) for name in IDENTITY})
    found = sorted(_indexed_and_spare(workspace_id, wanted), key=lambda one: one[0].number)
    indexed = [
        _judged(checked, question)
        for checked, is_spare in found
        if not is_spare and checked.candidate.state not in states.UNAUTHORISED
    ]
    # The index may find too much, and those are as good an explanation as any.
    rest = chain(indexed, (_judged(checked, question) for checked, is_spare in found if is_spare))
    return Shortlist(
        [one for one in indexed if one.assessment.is_about],
        (
            j
            for j in rest
            if j.fragment.in_use and not (j.assessment.is_about or j.assessment.serves)
        ),
    )


def judge_all(fragments: QuerySet[Fragment], question: gate.Question) -> list[Judged]:
    return [_judged(check(one), question) for one in with_digests(fragments)]


def _judged(checked: CheckedFragment, question: gate.Question) -> Judged:
    return Judged(checked, gate.judge(checked.candidate, question))


@prepared.select_as(lambda row: (check(row), row.is_spare), kept=_CACHE_SIZE)
def _indexed_and_spare(workspace_id: str, wanted: dict[str, list[int]]) -> QuerySet[Fragment]:
    keys = GateKey.objects.filter(GateKey.fitting(wanted), workspace_id=workspace_id)
    in_use = Fragment.objects.in_use().filter(
        workspace_id=workspace_id, promoted_at__isnull=False, out_of_band=False
    )
    indexed = keys.values("fragment")
    # In the index's own order, so that the database stops after a few rows.
    spare = in_use.exclude(pk__in=indexed).order_by("state", "usable_until")[:WITHHELD_FILL]
    whole = with_digests(Fragment.objects.all())
    return (
        whole.filter(pk__in=indexed)
        .annotate(is_spare=Value(False))
        .union(whole.filter(pk__in=spare).annotate(is_spare=Value(True)), all=True)
    )
