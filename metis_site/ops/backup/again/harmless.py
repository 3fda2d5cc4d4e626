"""The entries whose loss serves nothing and lets nobody in. Every other action has a step."""

_BY_REASON = {
    "CHAP's own calls, each beside an event that says the same": """
        workspace.create participant.join whisper.ask whisper.answer review.request
        decide.approve decide.reject control.cancel notify.message""",
    "it only gave, added or loosened, so the restored site is the stricter": """
        workspace.created key.created member.invited subject.mapped policy.tablet_added
        policy.webhook_added fragment.proposed observation.submitted observation.deferred
        whisper.queued whisper.asked interview.started interview.answered interview.suggested
        interview.drafted fragment.drafted pattern.found question.asked question.answered
        evidence.case_counted review.voted review.count_opened review.change_proposed
        review.change_approved risk_floor.removal_approved risk_floor.removed
        vocabulary.reopened escalation.answered""",
    "another entry records whatever it took away": """
        erasure.unlinked erasure.done evidence.case_dropped review.closed review.opened
        erasure.resumed
        review.referred review.change_noted review.change_approval_voided""",
    "the gate reads the clock for itself, and the sweep does the rest again": """
        fragment.expired fragment.renewal_due question.lapsed escalation.chased
        escalation.raised clock.confirmed""",
    "it ends by itself within minutes": "member.factor_paused",
    "the agent that waits asks again, and is handed to a person again": """
        escalation.opened escalation.shared escalation.asked_lower""",
    "it was about a row that the backup holds as it was before": """
        record.out_of_band record.acknowledged record.integrity_failed""",
    "it bears on no answer of the gate, and on nobody's access": """
        retrieval.answered retrieval.task_context memory.read outcome.weighed evidence.recorded
        evidence.procedures_linked change_request.raised change_request.answered
        change_request.closed question.satisfied question.places_chosen scenario.saved
        scenario.removed topic.dismissed topic.restored vocabulary.value_dismissed
        gate.closed gate.still_closed gate.reopened
        record.numbers_skipped record.applied_again member.factor_used_to_sign""",
}

HARMLESS = frozenset(" ".join(_BY_REASON.values()).split())
