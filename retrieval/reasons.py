"""Why the gate withholds a fragment."""

from enum import StrEnum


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
}
