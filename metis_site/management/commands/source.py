"""`metis source`"""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from audit.doors import commands
from audit.doors.files import decode, read_bytes, read_json
from metis_site.loading.ingest import signatures, sources


class Command(commands.Command):
    help = "Define and try the mappings of the systems that push records, such as a CMMS."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "show", self.read, "source")
        saving = self.add_verb(parser, "set", self.set, "source")
        saving.add_argument("mapping", metavar="MAPPING", type=Path, help="a JSON file")
        trial = self.add_verb(parser, "try", self.trial, "source")
        trial.add_argument("sample", metavar="SAMPLE", type=Path, help="a JSON file")
        trial.add_argument("--mapping", type=Path, help="default: the saved one")
        self.add_verb(parser, "remove", self.remove, "source")
        sign = self.add_verb(parser, "sign", self.sign, "source")
        sign.add_argument("--key-id", required=True, help="the key that a push acts as")
        sign.add_argument("--header", required=True, help="where the signature comes")
        sign.add_argument("--secret-file", required=True, type=Path)

    def list(self, options: Namespace) -> None:
        """List the sources."""
        found = sources.list_sources(self.operator())
        rows = ([one.source, one.mapping["kind"], one.mapping["filter"]] for one in found)
        self.show(found, commands.as_table(["source", "kind", "filter"], rows, "There are none."))

    def read(self, options: Namespace) -> None:
        """Print a source's mapping, as `set` takes it."""
        row = sources.find(self.operator(), options.source)
        mapping = sources.mapping_of(row).model_dump(mode="json")
        self.show(mapping, json.dumps(mapping, indent=2, ensure_ascii=False))

    def set(self, options: Namespace) -> None:
        """Define a source, or replace its mapping."""
        actor, mapping = self.operator(), read_json(options.mapping)
        saved = sources.save_source(actor, source=options.source, mapping=mapping)
        route = f"/v1/workspaces/{actor.workspace.pk}/ingest/{saved.source}"
        self.show(saved, f"{saved.source} is saved. It pushes to {route}.")

    def trial(self, options: Namespace) -> None:
        """Show what each record of a sample would become. Nothing is saved."""
        trial = self.call(
            sources.try_source,
            sample=read_json(options.sample),
            mapping=read_json(options.mapping) if options.mapping else None,
        )
        said = {one.record: commands.as_details(one.flattened) for one in trial.mapped}
        said |= {one.record: f"It fails: {commands.as_cell(one.error)}" for one in trial.failed}
        said |= dict.fromkeys(trial.filtered, "The filter leaves it out.")
        counts = (
            f"Records: {trial.records:,} read, {len(trial.mapped):,} mapped, "
            f"{len(trial.failed):,} failed, {len(trial.filtered):,} filtered. Nothing was saved."
        )
        records = [f"Record {position}\n{said[position]}" for position in sorted(said)]
        self.show(trial, "\n\n".join([*records, counts]))
        if trial.failed:
            sys.exit(1)

    def sign(self, options: Namespace) -> None:
        """Accept a source's HMAC-SHA256 signature in place of an API key."""
        saved = self.call(
            signatures.accept_signature,
            secret=decode(read_bytes(options.secret_file, 1_000), "The secret").strip(),
        )
        self.show(saved, f"{saved.source} may now sign its pushes, in {saved.signature_header}.")

    def remove(self, options: Namespace) -> None:
        """Stop taking a source's records. Those that it sent are kept."""
        removed = self.call(sources.remove_source)
        self.show(removed, f"{removed.source} is removed.")
