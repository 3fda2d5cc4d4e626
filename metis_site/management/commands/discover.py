"""`metis discover`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from audit.doors import commands
from audit.doors.files import read_bytes
from audit.models import Workspace
from fragments.discovery.logs import MOST_BYTES_READ_WHOLE, Why
from fragments.management.commands.pattern import in_full
from metis_site.insight import logs

ENDINGS = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".xlsb", ".ods", ".json", ".jsonl", ".ndjson"}


class Command(commands.Command):
    help = "Find in a log the conditions under which people take an action. The log is not kept."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.discover)
        parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="or a folder")
        parser.add_argument(
            "--action",
            help='COLUMN=VALUE, or "TAG rises", "TAG falls" or "TAG changes"; default: list tags',
        )
        parser.add_argument(
            "--events",
            action="append",
            default=[],
            metavar="FILE",
            type=Path,
            help="an operator journal or alarm log, joined by time",
        )
        parser.add_argument(
            "--long", metavar="TIME,TAG,VALUE", help="the columns, if there is a row for each tag"
        )
        parser.add_argument(
            "--before",
            metavar="TIME",
            help="how long before an action to look, such as 90s; 0 reads each row as a job",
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
        actor, progress = self.operator() if has_a_workspace else None, self.progress("MB read")
        events = _files_in(options.events)
        given = {name: vars(options)[name] for name in ("long", "include", "sheet", "encoding")}
        given |= {"files": _files_in(options.files, but=options.events), "events": events}
        if options.action is None:
            tags = logs.list_tags(actor, progress, **given)
            rows = [[tag.name, ", ".join(map(quote, tag.actions))] for tag in tags]
            table = commands.as_table(["tag", "actions to try"], rows, "Nothing in it changes.")
            self.show(tags, f"{table}\n\nTo find patterns, name one with --action.")
            return
        given |= {name: vars(options)[name] for name in ("action", "before", "ignore", "procedure")}
        found = logs.discover(actor, progress, **given)
        parts = [*map(in_full, found.patterns), commands.as_cell(found.note)]
        if rows := [[one.column, str(one.reason.label)] for one in found.left_out]:
            parts.append(commands.as_table(["left out", "because"], rows, ""))
        if withheld := [one.column for one in found.left_out if one.reason == Why.NOT_INCLUDED]:
            flags = " ".join(f"--include {quote(column)}" for column in withheld)
            parts.append(commands.as_cell(f"For any that names nobody, add: {flags}"))
        if found.patterns and (first := found.patterns[0].pattern_id):
            parts.append(f"To ask the crew: metis question ask --pattern {first}")
        self.show(found, "\n\n".join(parts))


def _files_in(paths: list[Path], but: Sequence[Path] = ()) -> list[tuple[str, bytes | Path]]:
    """A folder stands for the tables in it. A pipe can be read only once, so it is read now."""
    found, taken = [], {path.resolve() for path in but}
    for path in paths:
        inside = (one for one in sorted(path.rglob("[!.~]*")) if one.suffix.lower() in ENDINGS)
        for one in inside if path.is_dir() else [path]:
            if one.resolve() not in taken:
                taken.add(one.resolve())
                content = one if one.is_file() else read_bytes(one, MOST_BYTES_READ_WHOLE)
                found.append((one.name, content))
    return found
