"""What a person is shown when deciding an escalation. The decision binds to exactly this."""

from dataclasses import dataclass
from datetime import datetime

from fragments.conditions.matching import Situation
from fragments.models import Fragment, Revision
from fragments.terms import vocabulary_of
from retrieval import cards, gate
from retrieval.models import Escalation, Request

REQUESTS_SHOWN = 200


@dataclass(frozen=True)
class Item:
    fragment: Fragment
    revision: Revision
    failures: list[gate.Failure]  # every check that fails in any of the situations
    is_current: bool  # still in use, at this revision
    may_apply: bool
    is_near_miss: bool


@dataclass(frozen=True)
class Docket:
    requests: list[Request]
    items: list[Item]

    @property
    def through(self) -> int:
        return self.requests[-1].number


def docket(escalation: Escalation, now: datetime, through: int | None = None) -> Docket:
    """The undecided requests, oldest first, or all of them once the escalation is closed."""
    requests = (
        escalation.requests.order_by("number") if escalation.closed_at else escalation.undecided()
    )
    if through is not None:
        requests = requests.filter(number__lte=through)
    shown = list(requests.select_related("requester")[:REQUESTS_SHOWN])
    vocabulary = vocabulary_of(escalation.workspace_id)
    questions = [
        gate.Question(Situation.of(r.context, vocabulary), r.role or None, now) for r in shown
    ]
    escalated = escalation.items.select_related(
        "revision__fragment__revision", "revision__fragment__consent"
    )
    return Docket(shown, [_item(one.revision, questions) for one in escalated.order_by("pk")])


def _item(revision: Revision, questions: list[gate.Question]) -> Item:
    fragment = revision.fragment
    candidate = cards.candidate_of(fragment, revision, intact=not fragment.was_changed_out_of_band)
    verdicts = [gate.judge(candidate, question) for question in questions]
    is_current = revision.is_in_use
    return Item(
        fragment=fragment,
        revision=revision,
        failures=list(dict.fromkeys(failure for v in verdicts for failure in v.failures)),
        is_current=is_current,
        may_apply=is_current and all(verdict.may_be_released for verdict in verdicts),
        is_near_miss=all(verdict.is_near_miss for verdict in verdicts),
    )
