"""Reads a file of scenarios. Its columns and cells follow the rules of every loaded table."""

import re
from dataclasses import dataclass
from typing import Any

from audit.doors.files import parse_json
from audit.doors.verbs import parse
from audit.refusals import InvalidInput
from fragments.conditions import fields
from metis_site.loading import cells, tables
from metis_site.loading.cells import Dates
from metis_site.loading.columns import Columns
from metis_site.loading.formats.grids import UnreadableCell
from retrieval.scenarios.running import MOST_IN_A_RUN, ScenarioInput

FILE_LIMIT = 10_000_000
FAULTS_LISTED = 10

_REQUIRED = ("name", "served")
_OPTIONAL = ("escalates", "context", *fields.NAMED, fields.ENVIRONMENT)
_NOTHING = {"", "-", "\u2013", "\u2014", "n/a", "null", "none"}


@dataclass(frozen=True)
class ScenarioFile:
    scenarios: list[ScenarioInput]
    ignored_columns: list[str]
    left_out: list[str]  # rows that were taken for footers


def read_scenarios(
    name: str, data: bytes, *, encoding: str | None = None, sheet: str | None = None
) -> ScenarioFile:
    """One bad row refuses the file: a run that skipped it would look like a pass."""
    columns = Columns(_REQUIRED, _OPTIONAL)
    table = tables.read_table(
        name, data, encoding=encoding, sheet=sheet, most_rows=MOST_IN_A_RUN, fit=columns.fit
    )
    places = columns.places(table.header)
    columns.require(())  # refuses a misspelt column
    for column in _REQUIRED:
        if column not in places:
            raise InvalidInput(f"{name} has no column {column}; add it.")
    scenarios, faults = [], []
    for number, row, fault in table.lines:
        try:
            if fault:
                raise InvalidInput(fault)
            scenarios.append(_scenario({field: row[place] for field, place in places.items()}))
        except InvalidInput as refusal:
            faults.append(f"{name}, row {number}: {refusal}")
    if len(faults) > FAULTS_LISTED:
        faults[FAULTS_LISTED:] = [f"Further bad rows: {len(faults) - FAULTS_LISTED:,}."]
    if faults or not scenarios:
        raise InvalidInput("\n".join(faults) or f"{name} has no scenarios below its header.")
    left_out = [f"row {number}: {text[:100]}" for number, text in table.left_out]
    return ScenarioFile(scenarios, sorted(columns.ignored), left_out)


def _scenario(row: dict[str, str]) -> ScenarioInput:
    for field, cell in row.items():
        if isinstance(cell, UnreadableCell):
            raise InvalidInput(cell.problem, field=field)
    name, served, escalates = row.pop("name"), row.pop("served"), row.pop("escalates", "").strip()
    situation = {field: _listed(field, cell) for field, cell in row.items()}
    ids = _listed("served", served)
    if isinstance(ids, str):
        ids = [] if ids.strip().lower() in _NOTHING else re.findall(r"[^|;,\s]+", ids)
    return parse(
        ScenarioInput,
        {
            "name": str(name),
            "served": ids,
            "escalates": None if escalates.lower() in _NOTHING else escalates,
            **cells.arguments(situation, Dates(), has_context=True),
        },
    )


def _listed(field: str, cell: str) -> Any:
    """A list in a JSON file reaches a table's cell as JSON text."""
    return parse_json(cell, field) if cell.startswith(('["', "[]")) else cell
