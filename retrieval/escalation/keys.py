"""The digests under which escalations are shared and rulings are found.

Keys are stored, so changing what goes into one ends every ruling that was stored under it. Each
key for a fragment names its revision, so that nothing decided outlives a new one.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping

from audit.people.models import NearMisses
from fragments.conditions.fields import IDENTITY, NAMED
from fragments.conditions.matching import Situation
from retrieval.answer.candidates import Judged
from retrieval.escalation import situations
from retrieval.escalation.near_misses import Differences
from retrieval.escalation.situations import TRIGGER
from retrieval.gate import Assessment, Question

_SAME_MACHINE = ("risk_class", "site", "line", "equipment_family", "equipment_id")
SAME_WORK = ("risk_class", TRIGGER, *IDENTITY)


def situation(question: Question) -> str:
    """The very same situation."""
    return _digest([_values(question.situation), sorted(question.situation.lists), question.role])


def likeness(question: Question) -> str:
    """The same situation, but for how high its readings are."""
    units = {name: one.unit for name, one in situations.readings(question.situation).items()}
    values = {**_values(question.situation), **units}
    return _digest(["like", values, sorted(question.situation.lists), question.role])


def of_escalation(
    question: Question, pending: Iterable[tuple[int, Assessment, Differences]], policy: str
) -> list[str]:
    """Retrievals with one key are one question for a person. The other policy's key comes last."""
    asked = sorted((revision, reasons(v), v.may_be_released, d) for revision, v, d in pending)
    if not asked:
        return [likeness(question)]
    if question.situation.is_high_risk:
        return [_digest(["escalation", asked, _some_values(question.situation, SAME_WORK)])]
    here = _digest(["escalation", asked, _some_values(question.situation, _SAME_MACHINE)])
    anywhere = _digest(["on any machine", asked])
    return [here, anywhere] if policy == NearMisses.HOLD else [anywhere, here]


def release(revision_id: int, assessment: Assessment) -> str:
    """The key of an `applies`, which also holds only for the requesters and situations shown."""
    return _digest(["release", revision_id, reasons(assessment)])


def near_miss(revision_id: int, found: Differences, *, any_value: bool = False) -> str:
    differed = sorted({one.field for one in found}) if any_value else found
    return _digest(["near miss", revision_id, any_value, differed])


def refusal(revision_id: int, found: Differences, work: Situation) -> str:
    """The key of a `does_not_apply` at high risk."""
    return _digest(["refusal", revision_id, found, _some_values(work, SAME_WORK)])


def proceed(question: Question) -> str:
    return _digest(["proceed", likeness(question)])


def of_guidance(question: Question, served: list[Judged]) -> str:
    """These revisions, served in situations like this one."""
    return _digest(["served", likeness(question), sorted(j.fragment.revision_id for j in served)])


def of_first_release(question: Question, involved: list[Judged]) -> str:
    """Metis 0.1.0 stored an escalation and all its rulings under this key, and they still hold."""
    if not involved:
        return situation(question)
    given = question.situation
    values: dict[str, object] = {**_some_values(given, _SAME_MACHINE)}
    for one in involved:
        for name, wanted in one.candidate.conditions.mentioned.items():
            values[f"{one.fragment.number} {name}"] = given.sides(name, wanted)
            if any(isinstance(value, str) for value in wanted):
                values[name] = sorted(given.values.get(name, ()))
    asked = sorted(
        (f.number, f.revision_number, assessment.may_be_released, reasons(assessment))
        for f, assessment in ((one.fragment, one.assessment) for one in involved)
    )
    return _digest([asked, values])


def reasons(assessment: Assessment) -> list[str]:
    return [failure.reason.value for failure in assessment.failures]


def _values(given: Situation) -> Mapping[str, object]:
    return {  # a reading keeps its case, which can be its unit's whole meaning
        name: sorted(normalised if name in NAMED else given.given[name])
        for name, normalised in given.values.items()
    }


def _some_values(given: Situation, names: Iterable[str]) -> Mapping[str, list[str]]:
    return {name: sorted(given.values.get(name, ())) for name in names}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
