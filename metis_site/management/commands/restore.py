"""`metis restore`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from audit.doors import commands
from metis_site.ops.backup import restoring

_NOT_ON_THE_CHAIN = (
    "Everyone is signed out. No ledger records passwords, PINs or links to a "
    "sign-on provider, so those are as they were at the backup; change again any that had leaked."
)


class Command(commands.Command):
    help = "Restore a backup into an empty site, and take back again what was taken back since."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.restore)
        parser.add_argument("folder", type=Path, help="the backup")
        parser.add_argument(
            "--old-home", type=Path, metavar="FOLDER", help="the lost site's home, or its ledgers"
        )
        for flag, meaning in {
            "--without-ledger": "accept that, where an old ledger is missing or cut short, what "
            "was withdrawn, erased or revoked since the backup comes back; the gate is then closed",
            "--despite-faults": "restore a backup whose record does not verify",
            "--dry-run": "list what a restore would do, and keep nothing",
        }.items():
            parser.add_argument(flag, action="store_true", help=meaning)

    def needs_database(self) -> bool:
        return False

    def restore(self, options: Namespace) -> None:
        if options.workspace:
            self.fail("A site is restored whole; leave --workspace out.")
        choices = restoring.Choices(
            options.old_home, options.without_ledger, options.despite_faults, options.dry_run
        )
        restored = restoring.restore(options.folder, choices)
        self.show(restored, "\n".join(_lines(restored)))


def _lines(restored: restoring.Restored) -> Iterator[str]:
    if restored.dry_run:
        yield "This is a dry run. A restore would do as follows.\n"
    for one in restored.workspaces:
        until = f", up to {one.known_until}" if one.known_until else ""
        yield (
            f"{one.workspace}: {one.entries:,} entries restored; "
            f"{one.lost_entries:,} later ones found in the old ledger{until}."
        )
        applied = [(f.entry, f.applied) for f in one.findings if f.applied]
        to_do = [(f.entry, f.to_do) for f in one.findings if f.to_do]
        for heading, listed in (("Applied again:", applied), ("For a person to do:", to_do)):
            if listed:
                yield f"  {heading}"
                yield from (f"    entry {entry}: {sentence}" for entry, sentence in listed)
        if one.losses:
            yield "  Lost, so the gate is closed:"
            yield from (f"    {sentence}" for sentence in one.losses)
    yield ""
    yield from (f"Warning: {warning}" for warning in restored.warnings)
    if restored.dry_run:
        yield "Nothing was restored."
    else:
        yield _NOT_ON_THE_CHAIN
        yield f"The site is restored. This report is kept in {restored.report}."
        for one in restored.workspaces:
            if one.closure_id:
                yield (
                    f"The gate of {one.workspace} is closed, and tells every agent to wait. When "
                    "what was lost has been seen to, a quality lead reopens it from Home, or you "
                    f"do: metis closure reopen {one.closure_id} --workspace {one.workspace} "
                    "--reason TEXT"
                )
