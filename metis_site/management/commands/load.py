"""`metis load`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from audit.cli import commands, terminal
from audit.inputs.files import read_bytes
from audit.people.roles import Role
from audit.refusals import InvalidInput
from fragments.lookup import impact
from metis_site.loading import kinds, loader
from metis_site.loading.columns import renamings
from metis_site.loading.reading import FILE_LIMIT
from retrieval.scenarios import previews


class Command(commands.Command):
    help = "Load a spreadsheet or other file. With a bad row, nothing is loaded."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.load)
        parser.add_argument("kind", metavar="KIND", help=", ".join(kinds.KINDS))
        parser.add_argument(
            "file", metavar="FILE", type=Path, nargs="?", help="leave out for a sample"
        )
        parser.add_argument("--dry-run", action="store_true", help="say what it would do")
        parser.add_argument("--map", action="append", default=[], metavar="FIELD=COLUMN")
        parser.add_argument(
            "--as", dest="uri", metavar="URI", help="a reviewer, for terms and assets"
        )

    def load(self, options: Namespace) -> None:
        kind = kinds.kind_named(options.kind)
        if options.file is None:
            self.stdout.write((loader.SAMPLES / f"{options.kind}.csv").read_text(), ending="")
            return
        if not options.uri and kind.role == Role.REVIEWER and not issubclass(kind, kinds.Facts):
            raise InvalidInput(f"--as is missing; only a reviewer loads {options.kind}.")
        actor = self.acting_as(options.uri) if options.uri else self.operator()
        data = read_bytes(options.file, FILE_LIMIT)
        planned = loader.plan(actor, options.kind, options.file.name, data, renamings(options.map))
        lines = []
        if affected := planned.kind.affected(planned.to_save):
            touched = impact.touched(actor.workspace.pk, affected)
            refs = terminal.cell([fragment.ref for fragment in touched.listed])
            count = f"more than {touched.count}" if touched.is_capped else touched.count
            lines.append(f"Fragments touched: {count} ({refs}).")
        lines += map(terminal.cell, previews.of_loading(actor.workspace.pk, planned.to_save).lines)
        result = (
            planned.summary
            if options.dry_run
            else loader.carry_out(planned, self.progress("rows saved"))
        )
        lines += [terminal.cell(line) for report in result.changes for line in report.lines()]
        if result.ignored_columns:
            lines.append(f"Columns not loaded: {terminal.cell(result.ignored_columns)}.")
        if result.errors:
            rows = ([error.row, error.column, error.cause] for error in result.errors)
            lines += [terminal.table(["row", "column", "cause"], rows, ""), "Nothing was loaded."]
        else:
            counts = ", ".join(
                f"{getattr(result, n):,} {n}" for n in ("created", "updated", "unchanged", "queued")
            )
            counts += f", {result.waiting:,} waiting for the quorum" if result.waiting else ""
            lines.append(f"{'Loaded' if result.loaded else 'A dry run; it would be'}: {counts}.")
        self.show(result, "\n".join(lines))
        if result.errors:
            sys.exit(1)
