"""`metis load`"""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from audit.doors import commands
from audit.doors.files import UnknownEncoding, read_bytes
from audit.people.roles import Role
from audit.refusals import InvalidInput
from fragments.formats.values import ORDERS
from fragments.quorum import loosening
from metis_site.loading import kinds, loader
from metis_site.loading.rows import FileChoices, pairs
from metis_site.loading.tables import FILE_LIMIT, WhichSheet
from retrieval.scenarios import previews


class Command(commands.Command):
    help = "Load a spreadsheet, or documents. With a bad row, nothing is loaded."
    report_every = 2.0  # seconds

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.load)
        # Otherwise Python 3.11 takes an option after KIND to mean that FILE was left out.
        vars(parser)["parse_args"] = parser.parse_intermixed_args
        add = parser.add_argument
        add("kind", metavar="KIND", help=", ".join(kinds.KINDS))
        add("file", metavar="FILE", type=Path, nargs="?", help="leave out for a sample")
        add("--dry-run", action="store_true", help="say what it would do")
        add("--map", action="append", default=[], metavar="FIELD=COLUMN")
        add("--value", action="append", default=[], metavar="FIELD:OLD=NEW", dest="values")
        add("--ignore", action="append", default=[], metavar="COLUMN", help="leave a column out")
        add("--encoding", metavar="NAME", help="of a text file, such as cp1250")
        add("--sheet", metavar="NAME", help="of a workbook")
        add("--dates", choices=ORDERS, help="how to read 03/04/2026")
        add("--no-machine", choices=("skip", "load"), help="for cases whose machine is empty")
        add("--as", dest="uri", metavar="URI", help="a reviewer, for terms and assets")
        add = parser.add_argument_group(
            "for procedures, where FILE may be a folder or a ZIP"
        ).add_argument
        add("--scope", action="append", default=[], metavar="FIELD=VALUE", help="where they apply")
        add("--revision", metavar="TEXT")
        add(
            "--documents",
            metavar="FILE",
            type=Path,
            help="a table of each one's scope and revision",
        )
        add(
            "--replaces",
            action="append",
            default=[],
            metavar="[NEW=]OLD",
            help="the stored procedure of which a file is a revision",
        )
        add("--new", action="store_true", help="they replace none, however alike they look")
        add("--skip-unreadable", action="store_true", help="load those that can be read")

    def load(self, options: Namespace) -> None:
        kind = kinds.kind_named(options.kind)
        if (path := options.file) is None:
            sample = loader.SAMPLES / f"{options.kind}.csv"
            self.stdout.write(sample.read_text(encoding="utf-8"), ending="")
            return
        if not options.uri and kind.role == Role.REVIEWER and not issubclass(kind, kinds.Facts):
            raise InvalidInput(f"--as is missing; only a reviewer loads {options.kind}.")
        actor = self.acting_as(options.uri) if options.uri else self.operator()
        data = path if path.is_dir() else read_bytes(path, loader.size_limit(options.kind))
        self._last_report = time.monotonic()
        try:
            planned = loader.plan(
                actor, options.kind, path.name or str(path), data, _choices(options), self._report
            )
        except UnknownEncoding as refusal:
            self.fail(f"{refusal} Or name its encoding, as in --encoding cp1250.")
        except WhichSheet as refusal:
            self.fail(f"{refusal} Name it with --sheet.")
        lines = []
        if affected := planned.kind.affected(planned.to_save):
            touched = loosening.touched(actor.workspace.pk, affected)
            refs = commands.as_cell([fragment.ref for fragment in touched.listed])
            count = f"more than {touched.count}" if touched.is_capped else touched.count
            lines.append(f"Fragments touched: {count} ({refs}).")
        lines += map(
            commands.as_cell, previews.of_loading(actor.workspace.pk, planned.to_save).lines
        )
        result = planned.summary if options.dry_run else loader.apply_plan(planned, self._report)
        del planned, data, affected  # a long list of differences needs the memory
        self.show(result, "" if options.json else "\n".join([*lines, *_report_lines(result)]))
        if result.errors:
            sys.exit(1)

    def _report(self, what: str, done: int, total: int) -> None:
        """One clock for all the stages, so that only a short load says nothing."""
        if time.monotonic() - self._last_report >= self.report_every:
            self._last_report = time.monotonic()
            of_all = f" of {total:,}" if total else ""
            self.stderr.write(f"{done:,}{of_all} {what}.", style_func=str)


def _choices(options: Namespace) -> FileChoices:
    revision = {"revision": options.revision} if options.revision else {}
    listing = options.documents
    return FileChoices(
        renamed=pairs(options.map, "map", "FIELD=COLUMN"),
        values=options.values,
        ignored=options.ignore,
        encoding=options.encoding,
        sheet=options.sheet,
        dates=options.dates,
        defaults=pairs(options.scope, "scope", "FIELD=VALUE") | revision,
        listing=listing and (listing.name, read_bytes(listing, FILE_LIMIT)),
        skip_unreadable=options.skip_unreadable,
        no_machine=options.no_machine,
        replaces=dict(_new_and_old(one) for one in options.replaces),
        all_new=options.new,
    )


def _new_and_old(given: str) -> tuple[str, str]:
    new, _, old = given.rpartition("=")
    return new.strip(), old.strip()


def _report_lines(result: loader.Loaded) -> Iterator[str]:
    if result.documents:
        rows = ([d.file, d.source, d.revision, d.scope, d.status] for d in result.documents)
        status = "is" if result.loaded else "would be"
        yield commands.as_table(["file", "source", "revision", "for", status], rows, "")
        yield from (commands.as_cell(f"{d.file}: {n}") for d in result.documents for n in d.notes)
    if result.differences:
        yield "What changes:" if result.waiting or not result.loaded else "What changed:"
        yield from (f"  {line}" for one in result.differences for line in one.lines())
    yield from (commands.as_cell(line) for report in result.changes for line in report.lines())
    yield from (f"Left out, {commands.as_cell(line)}" for line in result.left_out)
    if result.unscoped:
        yield f"Rows with no scope, which apply to every machine: {result.unscoped:,}."
    if result.ignored_columns:
        yield f"Columns not loaded: {commands.as_cell(result.ignored_columns)}."
    if result.not_ascii:
        yield f"If these letters are wrong, give --encoding: {commands.as_cell(result.not_ascii)}"
    if result.errors:
        where = "file" if result.errors[0].file else "cell" if result.errors[0].cell else "row"
        bad = ([one.file or one.cell or one.row, one.column, one.cause] for one in result.errors)
        yield commands.as_table([where, "column", "cause"], bad, "")
        is_partly_good = result.documents and not any(
            one.column or "has no row" in one.cause or result.questions for one in result.errors
        )
        yield "Nothing was loaded." + " --skip-unreadable loads the rest." * bool(is_partly_good)
        return
    counts = ", ".join(
        f"{getattr(result, n):,} {n}" for n in ("created", "updated", "unchanged", "queued")
    )
    counts += f", {result.waiting:,} waiting for the quorum" if result.waiting else ""
    yield f"{'Loaded' if result.loaded else 'A dry run; it would be'}: {counts}."
