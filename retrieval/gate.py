"""The gate: a pure function of fragment, situation, role and time.

Invariant: a fragment is served only when no check fails, and leaving a field out of a situation
never makes a failing check pass.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from fragments import states
from fragments.conditions.fields import EXCLUSIONS
from fragments.conditions.matching import Conditions, Match, Situation, flattened
from fragments.conditions.ranges import Side
from fragments.conditions.sentences import clauses, either, label
from fragments.conditions.vocabulary import as_list, normalise
from fragments.states import Layer, State


class Reason(StrEnum):
    CONSENT_WITHDRAWN = "consent_withdrawn"
    REVOKED = "revoked_or_superseded"
    ENDOGENOUS = "endogenous_fragment_requires_review"
    EVIDENCE = "evidence_layer_not_authorised"
    TIER2_MISSING = "tier2_validation_missing"
    INTEGRITY = "integrity_check_failed"
    EXPIRED = "expired_review_date"
    ROLE = "role_not_authorised"
    UNSOUND = "conditions_need_review"
    CONDITIONS = "conditions_do_not_match"
    EXCLUSION = "exclusion_condition_applies"
    NOT_EXACT = "controlled_layer_requires_exact_match"
    RISK = "risk_class_requires_human_escalation"
    RULED_OUT = "ruled_out_by_a_person"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Reason.CONSENT_WITHDRAWN: "The worker has taken it back.",
    Reason.REVOKED: "Reviewers have retired or replaced it.",
    Reason.ENDOGENOUS: "An agent reported it, and reviewers have not approved it.",
    Reason.EVIDENCE: "Reviewers have not approved it.",
    Reason.TIER2_MISSING: "A reviewer has taken it out of use.",
    Reason.INTEGRITY: "It is not as the reviewers approved it.",
    Reason.EXPIRED: "Its approval does not cover today.",
    Reason.ROLE: "It was approved for other roles.",
    Reason.UNSOUND: "Its conditions cannot be read as they were meant; reviewers must mend them.",
    Reason.CONDITIONS: "It was approved for other conditions.",
    Reason.EXCLUSION: "An exclusion applies, or cannot be ruled out.",
    Reason.NOT_EXACT: "A Controlled instruction needs one exact value for each of its conditions.",
    Reason.RISK: "At this risk, a person decides whether it is used.",
    Reason.RULED_OUT: "A person has said, at a higher risk, that it does not apply to this work.",
}


@dataclass(frozen=True)
class Candidate:
    """All that the gate knows of a fragment. It never sees the words."""

    state: State
    layer: Layer
    conditions: Conditions
    review_due_at: datetime | None
    consented: bool
    endogenous: bool = False
    intact: bool = True
    near_miss_escalates: bool = True


@dataclass(frozen=True)
class Question:
    situation: Situation
    role: str | None
    now: datetime


@dataclass(frozen=True)
class Failure:
    reason: Reason
    detail: str = ""
    missing: tuple[str, ...] = ()  # the fields whose absence alone made it fail
    overridable: bool = False  # by a person who decides an escalation


@dataclass(frozen=True)
class Assessment:
    failures: tuple[Failure, ...]  # every failing check, in order; the first is the reason
    is_about: bool
    is_near_miss: bool
    a_person_decides: bool

    @property
    def serves(self) -> bool:
        return not self.failures

    @property
    def may_be_released(self) -> bool:
        return all(failure.overridable for failure in self.failures)


def consent_stands(fragment: Candidate, question: Question) -> Failure | None:
    if fragment.state is State.WITHDRAWN or not (fragment.consented or fragment.endogenous):
        return Failure(Reason.CONSENT_WITHDRAWN, "Consent was withdrawn.")
    if fragment.state in states.FINAL:
        return Failure(Reason.REVOKED, f"It was {fragment.state}.")
    return None


def was_promoted(fragment: Candidate, question: Question) -> Failure | None:
    if fragment.state not in states.UNAUTHORISED:
        return None
    if fragment.endogenous:
        return Failure(Reason.ENDOGENOUS)
    return Failure(Reason.EVIDENCE if fragment.review_due_at is None else Reason.TIER2_MISSING)


def is_intact(fragment: Candidate, question: Question) -> Failure | None:
    return None if fragment.intact else Failure(Reason.INTEGRITY, "It was changed outside Metis.")


def is_current(fragment: Candidate, question: Question) -> Failure | None:
    due = fragment.review_due_at
    if fragment.state is State.EXPIRED or (due and question.now >= due):
        return Failure(Reason.EXPIRED, "Its review date has passed.")
    if due is None and fragment.state in states.IN_USE:
        return Failure(Reason.EXPIRED, "It has no review date.")
    if not fragment.conditions.is_valid_at(question.now):
        return Failure(Reason.EXPIRED, "Now is outside the dates for which it is valid.")
    return None


def role_is_authorised(fragment: Candidate, question: Question) -> Failure | None:
    roles = fragment.conditions.tests.get("role")
    if not (question.role and roles):
        return None
    asker = Situation.of({"role": question.role}, question.situation.vocabulary)
    if asker.match("role", roles) is Match.YES:
        return None
    return Failure(Reason.ROLE, f"It is for the role {_needed(fragment, 'role')}.")


def conditions_match(fragment: Candidate, question: Question) -> Failure | None:
    if faults := fragment.conditions.faults:
        return Failure(Reason.UNSOUND, f"Its conditions have {faults[0]}")
    situation, tests = question.situation, fragment.conditions.tests
    unmet = {
        n: wanted for n, wanted in tests.items() if situation.match(n, wanted) is not Match.YES
    }
    if not unmet:
        return None
    detail = " ".join(
        f"It needs {label(name)} {_needed(fragment, name)}; the situation gives "
        f"{either(situation.given.get(name, ['none']))}"
        f"{', which cannot be read' * (Side.UNREADABLE in situation.sides(name, wanted))}."
        for name, wanted in unmet.items()
    )
    missing = tuple(unmet) if situation.match_all(unmet) is Match.UNKNOWN else ()
    return Failure(Reason.CONDITIONS, detail, missing, overridable=True)


def exclusions_are_ruled_out(fragment: Candidate, question: Question) -> Failure | None:
    situation = with_either_role(question)
    unknown: set[str] = set()
    for place, exclusion in enumerate(fragment.conditions.exclusions):
        match = situation.match_exclusion(exclusion)
        if match is Match.UNKNOWN:
            unknown |= {n for n, v in exclusion.items() if situation.suspect(n, v) is match}
        if match is Match.YES:
            said = clauses(fragment.conditions.written[EXCLUSIONS][place])
            return Failure(Reason.EXCLUSION, f"It is excluded when {' and '.join(said)}.")
    if missing := tuple(sorted(unknown)):
        detail = f"An exclusion cannot be ruled out without a clear {', '.join(missing)}."
        return Failure(Reason.EXCLUSION, detail, missing, overridable=True)
    return None


def controlled_is_exact(fragment: Candidate, question: Question) -> Failure | None:
    if fragment.layer is not Layer.CONTROLLED:
        return None
    situation = question.situation
    vague = [
        name
        for name, wanted in fragment.conditions.tests.items()
        if name in situation.lists
        or situation.match(name, wanted, parents=False) is not situation.match(name, wanted)
    ]
    detail = f"It needs the one exact value for {', '.join(sorted(vague))}."
    return Failure(Reason.NOT_EXACT, detail, overridable=True) if vague else None


def risk_is_ordinary(fragment: Candidate, question: Question) -> Failure | None:
    if question.situation.is_high_risk:
        detail = f"The risk is {either(question.situation.values['risk_class'])}."
        return Failure(Reason.RISK, detail, overridable=True)
    return None


Check = Callable[[Candidate, Question], Failure | None]

CHECKS: tuple[Check, ...] = (
    consent_stands,
    was_promoted,
    is_intact,
    is_current,
    role_is_authorised,
    conditions_match,
    exclusions_are_ruled_out,
    controlled_is_exact,
    risk_is_ordinary,
)


def judge(fragment: Candidate, question: Question) -> Assessment:
    failures = tuple(failure for check in CHECKS if (failure := check(fragment, question)))
    reason = failures[0].reason if failures else None
    conditions, situation = fragment.conditions, question.situation
    is_about = conditions.is_about(situation)
    roles = conditions.tests.get("role")
    is_near_miss = (
        reason in (Reason.CONDITIONS, Reason.EXCLUSION)
        and is_about
        and bool(conditions.identity)
        and (roles is None or situation.match("role", roles) is Match.YES)
    )
    a_person_decides = reason is Reason.RISK or (is_near_miss and fragment.near_miss_escalates)
    return Assessment(failures, is_about, is_near_miss, a_person_decides)


def _needed(fragment: Candidate, name: str) -> str:
    return either(as_list(flattened(fragment.conditions.written)[name]))


def with_either_role(question: Question) -> Situation:
    """The situation with the role argument added, so that an exclusion of either role holds.

    The argument only narrows. If the context has no role, a blank stands in for it, so the
    argument can match an exclusion but cannot rule one out.
    """
    situation = question.situation
    if not question.role:
        return situation
    roles = [*situation.given.get("role", [""]), question.role]
    return replace(
        situation,
        given={**situation.given, "role": roles},
        values={**situation.values, "role": frozenset(map(normalise, roles))},
    )
