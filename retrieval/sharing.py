"""Which retrievals are the same question for a person, and which are the very same situation."""

import hashlib
import json

from fragments.conditions.fields import NAMED
from retrieval.candidates import Judged
from retrieval.gate import Question

_ALWAYS_COMPARED = {"risk_class", "site", "line", "equipment_family", "equipment_id"}


def share_key(question: Question, involved: list[Judged]) -> str:
    """It names revisions, so nothing decided under it outlives a new one."""
    if not involved:
        return situation_key(question)
    situation = question.situation
    values: dict[str, object] = {n: sorted(situation.values.get(n, ())) for n in _ALWAYS_COMPARED}
    for one in involved:
        for name, wanted in one.candidate.conditions.mentioned.items():
            # A number counts only by the side of the range that it falls on.
            values[f"{one.fragment.number} {name}"] = situation.sides(name, wanted)
            if any(isinstance(value, str) for value in wanted):
                values[name] = sorted(situation.values.get(name, ()))
    reasons = sorted(
        (one.fragment.number, one.fragment.revision_number, one.verdict.may_be_released, why(one))
        for one in involved
    )
    return _digest([reasons, values])


def situation_key(question: Question) -> str:
    situation = question.situation
    values = {  # a reading keeps its case, which can be its unit's whole meaning
        name: sorted(normalised if name in NAMED else situation.given[name])
        for name, normalised in situation.values.items()
    }
    return _digest([values, sorted(question.situation.lists), question.role])


def why(one: Judged) -> list[str]:
    return [failure.reason.value for failure in one.verdict.failures]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
