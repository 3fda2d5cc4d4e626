"""`metis discover`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from shlex import quote

from audit.doors import commands
from audit.doors.files import read_bytes
from audit.models import Workspace
from fragments.discovery.logs import MOST_BYTES, Why
from fragments.management.commands.pattern import in_full
from metis_site.insight import logs


class Command(commands.Command):
    help = "Find in a log the conditions under which people take an action. The log is not kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.discover)
        parser.add_argument("file", metavar="FILE", type=Path, help="a row a moment, or a job")
        parser.add_argument(
            "--action", required=True, metavar="COLUMN=VALUE", help="the rows where it was taken"
        )
        parser.add_argument("--ignore", action="append", default=[], metavar="COLUMN")
        parser.add_argument(
            "--include", action="append", default=[], metavar="COLUMN", help="one that names nobody"
        )
        parser.add_argument("--procedure", metavar="SOURCE", help="the one that it departs from")
        parser.add_argument("--sheet", help="of a workbook that has several")
        parser.add_argument("--encoding", help="of a text file that is misread, such as cp1250")

    def discover(self, options: Namespace) -> None:
        has_a_workspace = options.workspace or Workspace.objects.exists()
        found = logs.discover(
            self.operator() if has_a_workspace else None,
            name=options.file.name,
            data=read_bytes(options.file, MOST_BYTES),
            action=options.action,
            ignore=options.ignore,
            include=options.include,
            procedure=options.procedure,
            sheet=options.sheet,
            encoding=options.encoding,
        )
        parts = [*map(in_full, found.patterns), commands.as_cell(found.note)]
        if rows := [[one.column, one.reason.label] for one in found.left_out]:
            parts.append(commands.as_table(["left out", "because"], rows, ""))
        if withheld := [one.column for one in found.left_out if one.reason == Why.NOT_INCLUDED]:
            flags = " ".join(f"--include {quote(column)}" for column in withheld)
            parts.append(commands.as_cell(f"For any that names nobody, add: {flags}"))
        if found.patterns and (first := found.patterns[0].pattern_id):
            parts.append(f"To ask the crew: metis question ask --pattern {first}")
        self.show(found, "\n\n".join(parts))
