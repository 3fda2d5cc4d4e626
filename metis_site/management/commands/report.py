"""`metis report`"""

import json
from argparse import ArgumentParser, Namespace
from datetime import date
from pathlib import Path

from audit.doors import commands
from audit.models import Chain
from audit.refusals import InvalidInput
from metis_site.insight import counting
from metis_site.report import figures, page


class Command(commands.Command):
    help = "Report what the plant gained in a period, as one page that prints well."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.report)
        for flag, name, words in (("--from", "first_day", "first"), ("--to", "last_day", "last")):
            parser.add_argument(
                flag,
                dest=name,
                metavar="DATE",
                required=True,
                help=f"the {words} day, as YYYY-MM-DD",
            )
        parser.add_argument(
            "--out", metavar="FILE", type=Path, help="write the page there, or JSON to a .json file"
        )

    def report(self, options: Namespace) -> None:
        first_day, last_day = _day(options.first_day, "--from"), _day(options.last_day, "--to")
        figures.check_period(first_day, last_day)
        actor = self.operator()
        # With no limit of time, unlike a page: a chain that no sweep has counted takes a while.
        length = Chain.objects.get(pk=actor.workspace.pk).length
        counting.count_until(actor.workspace.pk, length, progress=self.progress("entries counted"))
        report = figures.make_report(actor, first_day=first_day, last_day=last_day)
        if options.out:
            is_json = options.out.suffix.lower() == ".json"
            text = json.dumps(report.as_json(), indent=2) if is_json else page.as_file(report)
            _write(options.out, text)
        self.show(
            report, f"The report is in {options.out}." if options.out else page.as_file(report)
        )
        if not report.chain.verified:
            self.stderr.write("The chain does not verify; run `metis audit verify`.")


def _day(text: str, flag: str) -> date:
    try:
        return figures.read_day(text)
    except ValueError as error:
        raise InvalidInput(str(error), field=flag) from None


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}.") from None
