"""Finding patterns in a log file. The file is read once, and never stored."""

from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from audit.doors.arguments import Name, Note
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.refusals import NotFound, quoted
from fragments import evidence, terms, wording
from fragments.discovery import logs, patterns
from fragments.discovery.logs import LeftOut
from fragments.discovery.patterns import PatternReport
from metis_site.insight import log_mining


class Discovered(Result):
    action: str
    rows: int
    base_rate: float
    time_column: str | None
    patterns: list[PatternReport]
    left_out: list[LeftOut]
    note: str


@verb
def discover(
    actor: Actor | None,
    /,
    *,
    name: Annotated[str, Field(description="The file's name, for its ending and for refusals.")],
    data: bytes,
    action: Annotated[Note, Field(description="COLUMN=VALUE, in rows where it was taken.")],
    ignore: Annotated[list[Name], Field(max_length=logs.MOST_COLUMNS)] | None = None,
    include: Annotated[
        list[Name] | None,
        Field(max_length=logs.MOST_COLUMNS, description="Columns that you know to name nobody."),
    ] = None,
    procedure: Annotated[Name | None, Field(description="The one it departs from.")] = None,
    sheet: Name | None = None,
    encoding: Name | None = None,
) -> Discovered:
    """Find the conditions under which an action is taken. With no actor, nothing is kept."""
    if actor:
        actor.require(*patterns.ASKERS)
        if procedure:
            evidence.procedure_named(actor, procedure)
    elif procedure:
        raise NotFound(
            f"names {quoted(procedure)}, which is not loaded; load it first.", field="procedure"
        )
    in_a_server = actor is not None and actor.channel == Channel.CONSOLE
    known = terms.vocabulary_of(actor.workspace.pk).definitions if actor else []
    findings = (log_mining.mine_in_child if in_a_server else log_mining.mine)(
        data,
        name=name,
        action=action,
        ignore=ignore or [],
        include=include or [],
        terms=[*map(asdict, known)],
        sheet=sheet,
        encoding=encoding,
    )
    note = wording.outcome(findings)
    if actor:
        found = patterns.keep(actor, findings, procedure or "")
    else:
        found = [patterns.unsaved(findings, finding) for finding in findings.patterns]
        note += " There is no workspace, so nothing was kept."
    return Discovered(
        action=findings.action,
        rows=findings.rows,
        base_rate=round(findings.taken / findings.rows, 6),
        time_column=findings.time_column or None,
        patterns=[patterns.report_of(pattern) for pattern in found],
        left_out=findings.left_out,
        note=note,
    )
