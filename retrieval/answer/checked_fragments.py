"""A fragment that has been checked against the chain and parsed. It is frozen, to be cached."""

from dataclasses import dataclass, replace

from django.db.models import QuerySet

from audit.chain import integrity
from fragments.conditions.matching import Conditions
from fragments.models import Consent, Fragment, Revision
from fragments.models.fragment import UseConstraint
from fragments.states import IN_USE, Layer, State
from retrieval import gate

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
    checked = without_words(fragment, revision, candidate_of(fragment, revision, intact=intact))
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
