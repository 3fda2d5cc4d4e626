"""Fetches fragments for the gate. Each is read afresh, so one just withdrawn is never served."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from django.db.models import QuerySet, Value

from audit.db import prepared
from fragments import states
from fragments.conditions.fields import IDENTITY
from fragments.models import Fragment, GateKey
from retrieval import gate
from retrieval.answer import checked_fragments
from retrieval.answer.checked_fragments import CheckedFragment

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
    return [
        _judged(checked_fragments.check(one), question)
        for one in checked_fragments.with_digests(fragments)
    ]


def _judged(checked: CheckedFragment, question: gate.Question) -> Judged:
    return Judged(checked, gate.judge(checked.candidate, question))


@prepared.select_as(lambda row: (checked_fragments.check(row), row.is_spare), kept=_CACHE_SIZE)
def _indexed_and_spare(workspace_id: str, wanted: dict[str, list[int]]) -> QuerySet[Fragment]:
    keys = GateKey.objects.filter(GateKey.fitting(wanted), workspace_id=workspace_id)
    in_use = Fragment.objects.in_use().filter(
        workspace_id=workspace_id, promoted_at__isnull=False, out_of_band=False
    )
    indexed = keys.values("fragment")
    # In the index's own order, so that the database stops after a few rows.
    spare = in_use.exclude(pk__in=indexed).order_by("state", "usable_until")[:WITHHELD_FILL]
    whole = checked_fragments.with_digests(Fragment.objects.all())
    return (
        whole.filter(pk__in=indexed)
        .annotate(is_spare=Value(False))
        .union(whole.filter(pk__in=spare).annotate(is_spare=Value(True)), all=True)
    )
