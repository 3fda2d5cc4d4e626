"""`metis gate`"""

import hashlib
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils import timezone

from audit.doors import commands
from audit.doors.files import read_bytes
from fragments.conditions.sentences import in_full, summary
from metis_site import release
from metis_site.loading.scenarios import FILE_LIMIT, read_scenarios
from retrieval.scenarios import running, saving
from retrieval.scenarios.running import ScenarioInput

_ABOUT_THE_FILE = {
    "file": "File",
    "file_sha256": "File's SHA-256",
    "ignored_columns": "Columns not read",
    "rows_left_out": "Rows not read",
}


class Command(commands.Command):
    help = "Test that the gate still answers as it should, and keep the scenarios for that."

    def add_arguments(self, parser: ArgumentParser) -> None:
        test = self.add_verb(parser, "test", self.test)
        test.add_argument(
            "file", metavar="FILE", type=Path, nargs="?", help="leave out for the saved scenarios"
        )
        save = self.add_verb(parser, "save", self.save, actor="a reviewer")
        save.add_argument("file", metavar="FILE", type=Path)
        save.add_argument("--replace", action="store_true", help="saved ones of the same name")
        self.add_verb(parser, "list", self.list_saved)
        self.add_verb(parser, "remove", self.remove, "scenario_id", actor="a reviewer")
        for verb in (test, save):
            verb.add_argument("--sheet", metavar="NAME", help="of a workbook that has several")
            verb.add_argument("--encoding", metavar="NAME", help="such as cp1250")

    def test(self, options: Namespace) -> None:
        """Put scenarios to the gate, and exit with 1 if any differs. Nothing is recorded."""
        actor = self.operator()
        scenarios, source = _read(options) if options.file else (None, {})
        record = running.run_scenarios(actor, scenarios=scenarios)
        heading = {
            "Workspace": record.workspace,
            "Run at": timezone.localtime(record.run_at).isoformat(" ", "seconds"),
            "Run by": record.run_by,
            "Metis": release(),
            "Chain length": record.chain_length,
            "Chain head": record.chain_head,
            **_described(source),
        }
        parts = [
            f"Validation record\n{commands.as_details(heading)}",
            *("\n".join(_lines(one)) for one in record.scenarios),
            record.verdict,
        ]
        self.show(record.as_json() | {"release": release(), **source}, "\n\n".join(parts))
        if record.failed:
            sys.exit(1)

    def save(self, options: Namespace) -> None:
        """Save a file's scenarios, so that reviews and changes are tried against them."""
        actor, (scenarios, source) = self.actor(), _read(options)
        saved = saving.save_scenarios(actor, scenarios=scenarios, replace=options.replace)
        self.show(saved, commands.as_details({**_described(source), "Scenarios saved": len(saved)}))

    def list_saved(self, options: Namespace) -> None:
        """List the saved scenarios."""
        found = saving.list_scenarios(self.operator())
        rows = ([s.scenario_id, s.name, s.served, s.escalates, summary(s.context)] for s in found)
        headings = ["id", "name", "served", "escalates", "situation"]
        self.show(found, commands.as_table(headings, rows, "No scenario is saved."))

    def remove(self, options: Namespace) -> None:
        """Stop running a saved scenario."""
        removed = self.call(saving.remove_scenario)
        self.show(removed, f"{removed.scenario_id} is removed.")


def _read(options: Namespace) -> tuple[list[ScenarioInput], dict[str, Any]]:
    name, data = options.file.name, read_bytes(options.file, FILE_LIMIT)
    read = read_scenarios(name, data, encoding=options.encoding, sheet=options.sheet)
    return read.scenarios, {
        "file": name,
        "file_sha256": hashlib.sha256(data).hexdigest(),
        "ignored_columns": read.ignored_columns,
        "rows_left_out": read.left_out,
    }


def _described(source: dict[str, Any]) -> dict[str, Any]:
    return {_ABOUT_THE_FILE[name]: value for name, value in source.items() if value}


def _lines(tested: running.Tested) -> Iterator[str]:
    title = " ".join(filter(None, [tested.scenario_id, tested.name]))
    yield f"{'PASS' if tested.passed else 'FAIL'}  {commands.as_cell(title)}"
    said = list(tested.differences)
    if tested.context:
        role = f"; the agent acts for {tested.role}" if tested.role else ""
        served = ", ".join(tested.served) or "nothing"
        escalates = "escalates" if tested.escalates else "does not escalate"
        said[:0] = [
            f"When {in_full(tested.context)}{role}.",
            f"It serves {served}, and {escalates}.",
        ]
    if tested.rulings:
        said.append(f"Rulings in force: {', '.join(tested.rulings)}.")
    yield from (f"      {commands.as_cell(sentence)}" for sentence in said)
