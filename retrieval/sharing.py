"""Which retrievals are the same question for a person, and which are the very same situation."""

import hashlib
import json

from retrieval.candidates import Judged
from retrieval.gate import Question

_ALWAYS_COMPARED = {"risk_class", "site", "line", "equipment_family", "equipment_id"}


def share_key(question: Question, involved: list[Judged]) -> str:
    """It names revisions, so nothing decided under it outlives a new one."""
    if not involved:
        return situation_key(question)
    compared = _ALWAYS_COMPARED.union(*(one.candidate.conditions.tested_fields for one in involved))
    values = {name: sorted(question.situation.values.get(name, ())) for name in compared}
    reasons = sorted(
        (one.fragment.number, one.fragment.current.number, one.verdict.may_be_released, why(one))
        for one in involved
    )
    return _digest([reasons, values])


def situation_key(question: Question) -> str:
    values = {name: sorted(given) for name, given in question.situation.values.items()}
    return _digest([values, sorted(question.situation.lists), question.role])


def why(one: Judged) -> list[str]:
    return [failure.reason.value for failure in one.verdict.failures]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
