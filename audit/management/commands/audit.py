"""`metis audit`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.conf import settings

from audit import commands, terminal
from audit.chain import export, reading, verification
from audit.refusals import InvalidInput


class Command(commands.Command):
    help = "Read, verify and export the evidence chain."

    def add_arguments(self, parser: ArgumentParser) -> None:
        read = self.add_verb(parser, "read", self.read)
        read.add_argument("--offset", metavar="SEQ", help="start here; default: the newest entries")
        read.add_argument("--limit", metavar="N", help="default: 100")
        read.add_argument("--about", metavar="ID", help="only entries about this fragment")
        self.add_verb(parser, "verify", self.verify)
        self.add_verb(parser, "export", self.export).add_argument(
            "--out", metavar="FILE", type=Path, help="default: standard output"
        )

    def read(self, options: Namespace) -> None:
        """List entries in plain words."""
        entries = reading.read_entries(
            self.operator(), offset=options.offset, limit=options.limit, about=options.about
        )
        rows = ([e.seq, e.at, e.summary, e.subject, e.sender] for e in entries)
        headings = ["seq", "time", "what happened", "about", "by"]
        self.show(entries, terminal.table(headings, rows, "No entries match."))

    def verify(self, options: Namespace) -> None:
        """Check every link, and the ledger against the database."""
        result = verification.verify_chain(self.operator())
        if result.verified:
            self.show(result, f"Verified: {result.entries} entries link up, and the ledger agrees.")
            return
        self.show(result, "\n".join(["NOT verified:", *result.errors]))
        sys.exit(1)

    def export(self, options: Namespace) -> None:
        """Write the chain as one CHAP snapshot."""
        pieces = export.export_chain(self.operator())
        if options.out is None:
            for piece in pieces:
                self.stdout.write(piece, ending="")
            return
        if options.out.suffix != ".json" and options.out.resolve().is_relative_to(
            settings.METIS_HOME
        ):
            raise InvalidInput(
                "--out could overwrite one of the site's own files; end it in .json."
            )
        try:
            with options.out.open("w", encoding="utf-8") as file:
                file.writelines(pieces)
        except OSError as error:
            raise InvalidInput(f"--out cannot be written: {error.strerror}.") from None
        self.show({"file": str(options.out)}, f"The chain is in {options.out}.")
