"""Keeping and reading the patterns that were found in logs. They only ever lead to questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet

from audit.chain.recording import recording
from audit.doors.arguments import NAME_LIMIT, Id, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from fragments import events, wording
from fragments.conditions import fields
from fragments.conditions.matching import Match, Situation, nested
from fragments.conditions.overlap import Scope
from fragments.conditions.ranges import Range, readings_around
from fragments.conditions.vocabulary import Vocabulary
from fragments.discovery import addressing
from fragments.discovery.logs import Finding, Findings, Profile
from fragments.lookup import neighbours
from fragments.models import Fragment, Pattern
from fragments.states import Layer
from fragments.terms import vocabulary_of

ASKERS = (Role.REVIEWER, Role.CAPTURE)
SEEN_BY = (*ASKERS, Role.AUDITOR)


class PatternReport(Result):
    pattern_id: str | None  # None where there was no workspace to keep it in
    sentence: str
    action: str
    conditions: dict[str, Any]
    place: dict[str, str]
    before: int = 0  # seconds; only in a time series, whose rows are spells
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
    covering = coverage_of(pattern.workspace_id, pattern.context) if is_kept else Coverage()
    return PatternReport.from_row(
        pattern,
        pattern_id=pattern.ref if is_kept else None,
        sentence=wording.sentence(pattern),
        before=pattern.before,
        rate=round(pattern.rate, 6),
        base_rate=round(pattern.base_rate, 6),
        held_out_rate=round(pattern.held_out_rate, 6),
        procedure=pattern.procedure or None,
        covered=bool(covering.whole),
        covered_by=[fragment.ref for fragment in covering.whole],
        partly_covered_by=[fragment.ref for fragment in covering.part],
        question="" if pattern.is_erased else wording.question_about(pattern),
    )


def _figures(findings: Findings, finding: Finding) -> dict[str, Any]:
    return finding.model_dump(exclude={"conditions"}) | {
        "before": findings.before,
        "by_time": bool(findings.time_column),
    }


# Whether guidance in use already speaks to a pattern's conditions. It never reads the words.

READ_MOST = 500
LISTED = 5


@dataclass
class Coverage:
    whole: list[Fragment] = field(default_factory=list)
    part: list[Fragment] = field(default_factory=list)


def coverage_of(workspace_id: str, conditions: Mapping[str, Any]) -> Coverage:
    """Advice for a whole kind of machine does not cover a habit at high torque on it.

    So a fragment counts only if it tests one of the pattern's situational fields, or one of its
    identity fields where it has no others.
    """
    pattern, found = Scope(conditions), Coverage()
    tests = pattern.conditions.tests
    if not (names := [name for name in tests if name not in fields.IDENTITY] or list(tests)):
        return found
    is_about_it = Q(revision__conditions__has_any_keys=names)
    is_about_it |= Q(**{f"revision__conditions__{fields.ENVIRONMENT}__has_any_keys": names})
    near = neighbours.servable_near(workspace_id, pattern).filter(is_about_it)
    vocabulary = vocabulary_of(workspace_id)
    for fragment in near.select_related("revision").order_by("-pk")[:READ_MOST]:
        guidance = Scope(fragment.current.conditions, fragment.layer == Layer.CONTROLLED)
        if served := _served(pattern, guidance, vocabulary):
            listing = found.whole if served == {True} else found.part
            if True in served and len(listing) < LISTED:
                listing.append(fragment)
    return found


def _served(pattern: Scope, guidance: Scope, vocabulary: Vocabulary) -> set[bool]:
    """Whether the guidance is served in some of the pattern's situations, and withheld in some."""
    tried = {name: _tried(name, pattern, guidance, vocabulary) for name in pattern.conditions.tests}
    admitted = [{guidance.admits(name, one) for one in some} for name, some in tried.items()]
    if not all(True in some for some in admitted):
        return {False}
    # A log seldom says which machine it is from, so naming the machine narrows nothing.
    is_narrower = bool(guidance.conditions.tests.keys() - {*tried, *fields.IDENTITY})
    for exclusion in guidance.conditions.exclusions:
        excluded = [
            {one.suspect(name, values) is not Match.NO for one in tried[name]}
            for name, values in exclusion.items()
            if name in tried
        ]
        if len(excluded) == len(exclusion) and all(some == {True} for some in excluded):
            return {False}
        is_narrower |= bool(excluded) and all(True in some for some in excluded)
    return {True, not is_narrower}.union(*admitted)


def _tried(name: str, pattern: Scope, guidance: Scope, vocabulary: Vocabulary) -> list[Situation]:
    """The pattern's own values, or a reading from each stretch that the two tell apart."""
    values = pattern.written(name)
    if not isinstance(values[0], str):
        ranges = [Range.of(v) for v in values + guidance.written(name) if not isinstance(v, str)]
        unit = ranges[0].unit if all(one.unit for one in ranges) else ""
        values = [text for text in readings_around(ranges) if text.partition(" ")[2] == unit]
    situations = (Situation.of(nested({name: value}), vocabulary) for value in values)
    return [situation for situation in situations if pattern.admits(name, situation)]
