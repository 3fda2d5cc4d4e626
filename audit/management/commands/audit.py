"""`metis audit`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.conf import settings

from audit.chain import attesting, checkpoints, export, export_verification, reading, verification
from audit.doors import commands
from audit.doors.files import REQUEST_LIMIT, decode, read_bytes
from audit.refusals import InvalidInput


def _checkpoints_in(path: Path) -> list[checkpoints.Checkpoint]:
    text = decode(read_bytes(path, 10 * REQUEST_LIMIT), str(path))
    if not (found := checkpoints.parse(text, str(path))):
        raise InvalidInput(f"{path} is empty; it should hold a checkpoint.")
    return found


class Command(commands.Command):
    help = "Read, verify and export the evidence chain."

    def add_arguments(self, parser: ArgumentParser) -> None:
        read = self.add_verb(parser, "read", self.read)
        read.add_argument("--offset", metavar="SEQ", help="start here; default: the newest entries")
        read.add_argument("--limit", metavar="N", help="default: 100")
        read.add_argument("--about", metavar="ID", help="only entries about this fragment")
        read.add_argument("--seq", metavar="N", help="explain this one entry")
        verify = self.add_verb(parser, "verify", self.verify)
        verify.add_argument(
            "--checkpoint",
            metavar="FILE",
            type=Path,
            action="extend",
            nargs="+",
            default=[],
            help="kept elsewhere",
        )
        verify.add_argument(
            "--file", metavar="FILE", type=Path, help="an export; needs no database"
        )
        self.add_verb(parser, "checkpoint", self.checkpoint)
        self.add_verb(parser, "rotate-key", self.rotate_key)
        self.add_verb(parser, "acknowledge", self.acknowledge).add_argument(
            "--reference", required=True, help="the id of your inquiry; it goes on the chain"
        )
        self.add_verb(parser, "export", self.export).add_argument(
            "--out", metavar="FILE", type=Path, help="default: standard output"
        )

    def needs_database(self) -> bool:
        return not getattr(self.options, "file", None)

    def read(self, options: Namespace) -> None:
        """List entries in plain words."""
        if options.seq is not None:
            one = self.call(reading.explain_entry)
            heading = {f"Entry {one.seq}": one.summary, "Time": one.at, "By": one.sender}
            self.show(one, commands.as_details({**heading, **one.explanation}))
            return
        entries = self.call(reading.read_entries)
        rows = ([e.seq, e.at, e.summary, e.subject, e.sender] for e in entries)
        headings = ["seq", "time", "what happened", "about", "by"]
        self.show(entries, commands.as_table(headings, rows, "No entries match."))

    def verify(self, options: Namespace) -> None:
        """Check the links, the ledger and the checkpoints, and hold the database to the chain."""
        given = [one for path in options.checkpoint for one in _checkpoints_in(path)]
        result: verification.Verification | export_verification.FileVerification
        if options.file:
            result, also = export_verification.verify_file(options.file, given), ""
        else:
            result = verification.verify_against(
                self.operator(), given, self.progress("entries read")
            )
            also = ", and the ledger and the database agree"
            if result.acknowledged:
                also += f" (rows altered outside Metis, and acknowledged: {result.acknowledged})"
        if result.verified:
            held = "".join(f"\nIt holds to the checkpoint of {one.at}." for one in given)
            self.show(result, f"Verified: {result.entries} entries link up{also}.{held}")
            return
        self.show(result, "\n".join(["NOT verified:", *map(commands.as_cell, result.errors)]))
        sys.exit(1)

    def checkpoint(self, options: Namespace) -> None:
        """Sign the chain's length and head. Keep what this prints away from the server."""
        made = attesting.make_checkpoint(self.operator())
        self.show(made, made.line())

    def rotate_key(self, options: Namespace) -> None:
        """Sign every workspace's later checkpoints with a new key. Earlier ones still verify."""
        retired = checkpoints.retire_key()
        self.show({"retired": retired}, f"The key {retired} signs nothing more.")

    def acknowledge(self, options: Namespace) -> None:
        """Record that rows were changed outside Metis. Check what `verify` lists first."""
        found = self.call(attesting.acknowledge)
        self.show(found, "\n".join([*found, f"Acknowledged: {len(found)}."]))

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
