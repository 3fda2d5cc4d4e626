"""What a person is shown when deciding an escalation. The decision binds to exactly this."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from audit.models import Participant
from fragments.conditions.matching import Situation, flattened
from fragments.lookup.known_names import KnownNames, names_of
from fragments.models import Fragment, Revision
from retrieval import gate, stop_reach
from retrieval.answer import candidates
from retrieval.escalation import keys, near_misses, situations
from retrieval.escalation.near_misses import Differences
from retrieval.models import Escalation, Request

# Each request is judged against each fragment. With no fragment, requests are shown as a span.
REQUESTS_SHOWN = 200
REQUESTS_SHOWN_AS_SPANS = 5_000
_INTENTS_SHOWN = 5


@dataclass(frozen=True)
class Judgement:
    """One fragment in one waiting situation."""

    question: gate.Question
    assessment: gate.Assessment
    differences: Differences


@dataclass(frozen=True)
class Item:
    fragment: Fragment
    revision: Revision
    judgements: list[Judgement]
    is_current: bool  # still in use, at this revision

    @property
    def failures(self) -> list[gate.Failure]:
        return list(dict.fromkeys(f for one in self.judgements for f in one.assessment.failures))

    @property
    def differences(self) -> Differences:
        return tuple(sorted({d for one in self.judgements for d in one.differences}))

    @property
    def may_apply(self) -> bool:
        return self.is_current and all(one.assessment.may_be_released for one in self.judgements)

    @property
    def human_checks(self) -> list[str]:
        constraints = self.revision.constraints if self.is_current else []
        return [one.text for one in constraints if one.needs_human_check]

    @property
    def is_near_miss(self) -> bool:
        return all(one.assessment.is_near_miss for one in self.judgements)


@dataclass(frozen=True)
class Alike:
    """Requests that differ only in who asked, and in how high their readings are."""

    requests: list[Request]
    questions: list[gate.Question]

    @cached_property
    def readings(self) -> dict[str, situations.Span]:
        return situations.spans_of(question.situation for question in self.questions)

    @property
    def fixed(self) -> dict[str, Any]:
        flat = flattened(self.requests[0].context)
        return {name: value for name, value in flat.items() if name not in self.readings}

    @property
    def requesters(self) -> list[Participant]:
        return list(dict.fromkeys(request.requester for request in self.requests))

    @property
    def intents(self) -> list[str]:
        """The newest few."""
        said = dict.fromkeys(one.intent for one in reversed(self.requests) if one.intent)
        return list(said)[:_INTENTS_SHOWN]

    @property
    def risks_asked(self) -> list[str]:
        return sorted({request.risk_asked for request in self.requests} - {""})


@dataclass(frozen=True)
class Presentation:
    requests: list[Request]
    situations: list[Alike]
    items: list[Item]
    names: KnownNames
    checked: list[Item]  # in place of `items`, where the lead is to confirm their human checks

    @property
    def through(self) -> int:
        return self.requests[-1].number

    @property
    def groups(self) -> list[tuple[Differences, list[Item]]]:
        """The fragments by what differed. Fewest differences come first, and doubt before fact."""

        def distance(found: Differences) -> tuple[int, int]:
            return len(found), sum(one.how != near_misses.How.UNCLEAR for one in found)

        grouped = defaultdict(list)
        for item in self.items:
            grouped[item.differences].append(item)
        return sorted(grouped.items(), key=lambda group: (distance(group[0]), len(group[1])))

    @property
    def stop_scopes(self) -> list[dict[str, Any]]:
        scopes = (
            stop_reach.whole_machine(self.names, s.requests[0].context) for s in self.situations
        )
        return list({repr(sorted(scope.items())): scope for scope in scopes}.values())


def present(
    escalation: Escalation, now: datetime, through: int | None = None, *, decided_too: bool = False
) -> Presentation:
    """The undecided requests, oldest first, or all of them once every one is decided."""
    requests = escalation.undecided()
    if decided_too or not escalation.can_be_decided:
        requests = escalation.requests.order_by("number")
    if through is not None:
        requests = requests.filter(number__lte=through)
    related = ("revision__fragment__revision", "revision__fragment__consent")
    revisions = [one.revision for one in escalation.items.select_related(*related).order_by("pk")]
    most = REQUESTS_SHOWN if revisions else REQUESTS_SHOWN_AS_SPANS
    shown = list(requests.prefetch_related("requester")[:most])

    names = names_of(escalation.workspace_id)
    vocabulary = names.vocabulary
    questions = [
        gate.Question(Situation.of(one.context, vocabulary), one.role or None, now) for one in shown
    ]
    situations: dict[str, Alike] = defaultdict(lambda: Alike([], []))
    for request, question in zip(shown, questions, strict=True):
        alike = situations[keys.likeness(question)]
        alike.requests.append(request)
        alike.questions.append(question)
    items = [_item(revision, questions) for revision in revisions]
    to_decide, checked = ([], items) if escalation.for_checks else (items, [])
    return Presentation(shown, [*situations.values()], to_decide, names, checked)


def _item(revision: Revision, questions: list[gate.Question]) -> Item:
    fragment = revision.fragment
    candidate = candidates.candidate_of(
        fragment, revision, intact=not fragment.was_changed_out_of_band
    )
    judgements = [
        Judgement(q, gate.judge(candidate, q), near_misses.differences(candidate.conditions, q))
        for q in questions
    ]
    return Item(fragment, revision, judgements, revision.is_the_one_served)
