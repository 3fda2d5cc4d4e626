"""Finding patterns in a log's files, which are read once and never stored."""

import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from audit.doors.arguments import Name, Note
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.refusals import InvalidInput, NotFound, quoted
from fragments import evidence, terms, wording
from fragments.discovery import logs, patterns
from fragments.discovery.logs import LeftOut, Tag
from fragments.discovery.patterns import PatternReport
from metis_site.insight import log_mining

Files = Annotated[
    list[tuple[str, bytes | Path]],
    Field(max_length=logs.MOST_FILES, description="Each file's name, with its content or path."),
]


class Discovered(Result):
    action: str
    rows: int
    base_rate: float
    time_column: str | None
    patterns: list[PatternReport]
    left_out: list[LeftOut]
    note: str


@verb
def list_tags(
    actor: Actor | None,
    progress: Callable[[int, int], None] | None = None,
    /,
    *,
    files: Files,
    events: Files | None = None,
    long: Note | None = None,
    include: Annotated[list[Name] | None, Field(max_length=logs.MOST_COLUMNS)] = None,
    sheet: Name | None = None,
    encoding: Name | None = None,
) -> list[Tag]:
    """A log's columns and tags, with actions to try for those that change in steps."""
    reading = {"events": events, "long": long, "sheet": sheet, "encoding": encoding}
    tags: list[Tag] = _mined(actor, files, include=include, progress=progress, **reading)
    return tags


@verb
def discover(
    actor: Actor | None,
    progress: Callable[[int, int], None] | None = None,
    /,
    *,
    action: Annotated[Note, Field(description="COLUMN=VALUE, or TAG rises, falls or changes.")],
    name: Annotated[str, Field(description="One file's name, for its ending.")] = "The log",
    data: Annotated[bytes | None, Field(description="That file's content.")] = None,
    files: Files | None = None,
    events: Files | None = None,
    long: Annotated[Note | None, Field(description="TIME,TAG,VALUE")] = None,
    before: Annotated[int | Name | None, Field(description="Such as 90 s or 5 min.")] = None,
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
    findings = _mined(
        actor,
        [*([] if data is None else [(name, data)]), *(files or [])],
        action=action,
        events=events,
        long=long,
        before=None if before is None else _seconds(str(before)),
        ignore=ignore,
        include=include,
        sheet=sheet,
        encoding=encoding,
        progress=progress,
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


def _mined(actor: Actor | None, files: Files, **options: Any) -> Any:
    if not files:
        raise InvalidInput("is empty; give at least one file of the log.", field="files")
    given = {name: value for name, value in options.items() if value is not None}
    if actor is None:
        return log_mining.mine(files, **given)
    actor.require(*patterns.ASKERS)
    known = terms.vocabulary_of(actor.workspace.pk).definitions
    mine = log_mining.mine_in_child if actor.channel == Channel.CONSOLE else log_mining.mine
    return mine(files, terms=[*map(asdict, known)], **given)


def _seconds(written: str) -> int:
    parts = re.fullmatch(r"(\d{1,5}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?)?", written)
    if parts is None:
        raise InvalidInput(f"is {quoted(written)}; write it as 90s, 5min or 2h.", field="before")
    return int(parts[1]) * {"m": 60, "h": 3_600}.get((parts[2] or "s")[0], 1)
