"""Keeping and reading the patterns that were found in logs. They only ever lead to questions."""

from typing import Any

from django.db.models import QuerySet

from audit.chain.recording import recording
from audit.inputs.texts import NAME_LIMIT, Id, Offset, PageSize
from audit.inputs.verbs import Result, page, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from fragments import events
from fragments.discovery import addressing, coverage, wording
from fragments.discovery.results import Finding, Findings, Profile
from fragments.models import Pattern

ASKERS = (Role.REVIEWER, Role.CAPTURE)
SEEN_BY = (*ASKERS, Role.AUDITOR)


class PatternReport(Result):
    pattern_id: str | None  # None where there was no workspace to keep it in
    sentence: str
    action: str
    conditions: dict[str, Any]
    place: dict[str, str]
    rows: int
    rate: float
    base_rate: float
    held_out_rows: int
    held_out_rate: float
    procedure: str | None
    covered: bool
    covered_by: list[str]
    partly_covered_by: list[str]
    question: str
    chart: list[Profile]


def keep(actor: Actor, findings: Findings, procedure: str) -> list[Pattern]:
    """One that was found before keeps its id, and gets the new counts."""
    kept = []
    with recording(actor) as record:
        actor.require(*ASKERS)
        for finding in findings.patterns:
            pattern = unsaved(findings, finding, procedure)
            pattern.workspace, pattern.found_at = actor.workspace, record.now
            for earlier in Pattern.objects.filter(workspace=actor.workspace, action=pattern.action):
                if earlier.context == pattern.context:
                    earlier.procedure = procedure or earlier.procedure
                    vars(earlier).update(_figures(findings, finding), found_at=record.now)
                    pattern = earlier
            pattern.save()
            record.event(events.PATTERN_FOUND, pattern.ref)
            kept.append(pattern)
    return kept


def unsaved(findings: Findings, finding: Finding, procedure: str = "") -> Pattern:
    return Pattern(
        action=findings.action[:NAME_LIMIT],
        conditions=finding.conditions,
        place=findings.place,
        procedure=procedure,
        **_figures(findings, finding),
    )


@verb
def list_patterns(
    actor: Actor, /, *, offset: Offset = 0, limit: PageSize | None = None
) -> list[PatternReport]:
    """Newest first."""
    actor.require(*SEEN_BY)
    return [report_of(row) for row in newest(actor.workspace.pk)[page(offset, limit)]]


@verb
def show_pattern(actor: Actor, /, *, pattern_id: Id) -> PatternReport:
    """One pattern, with the figures of its chart, and the guidance in use that covers it."""
    actor.require(*SEEN_BY)
    return report_of(find(actor, pattern_id))


@verb
def erase_pattern(actor: Actor, /, *, pattern_id: Id) -> PatternReport:
    """For one that should never have been kept, as when a value in it points to a person.

    The questions that were asked about it repeat it, so they are closed and erased too.
    """
    with recording(actor) as record:
        actor.require(*ASKERS)
        pattern = find(actor, pattern_id)
        for question in pattern.questions.order_by("number"):
            addressing.erase(record, question)
        pattern.erase(*Pattern.WORDS, may_wait=False)
        record.event(events.PATTERN_ERASED, pattern.ref)
    return report_of(pattern)


def newest(workspace_id: str) -> QuerySet[Pattern]:
    found = Pattern.objects.filter(workspace=workspace_id).exclude(action="")
    return found.order_by("-found_at", "number")


def find(actor: Actor, pattern_id: str) -> Pattern:
    for pattern in Pattern.with_ref(actor.workspace.pk, pattern_id).exclude(action=""):
        return pattern
    raise NotFound(f"There is no pattern {quoted(pattern_id)}; see `metis pattern list`.")


def report_of(pattern: Pattern) -> PatternReport:
    is_kept = pattern.pk is not None
    covering = (
        coverage.of(pattern.workspace_id, pattern.context) if is_kept else coverage.Coverage()
    )
    return PatternReport(
        pattern_id=pattern.ref if is_kept else None,
        sentence=wording.sentence(pattern),
        action=pattern.action,
        conditions=pattern.conditions,
        place=pattern.place,
        rows=pattern.rows,
        rate=round(pattern.rate, 6),
        base_rate=round(pattern.base_rate, 6),
        held_out_rows=pattern.held_out_rows,
        held_out_rate=round(pattern.held_out_rate, 6),
        procedure=pattern.procedure or None,
        covered=bool(covering.whole),
        covered_by=[fragment.ref for fragment in covering.whole],
        partly_covered_by=[fragment.ref for fragment in covering.part],
        question="" if pattern.is_erased else wording.question_about(pattern),
        chart=pattern.chart,
    )


def _figures(findings: Findings, finding: Finding) -> dict[str, Any]:
    return finding.model_dump(exclude={"conditions"}) | {
        "log_rows": findings.rows,
        "log_taken": findings.taken,
        "by_time": bool(findings.time_column),
    }
