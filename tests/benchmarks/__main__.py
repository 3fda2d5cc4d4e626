"""`make bench`: prints the tables of docs/performance.md. It exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from tests import postgres
from tests.benchmarks import (
    discovery,
    guarding,
    loading,
    lock_waits,
    long_export,
    runs,
    scaling,
    task_context,
)
from tests.benchmarks.timing import Row
from tests.site import ROOT

ON_EITHER_DATABASE = {
    "locks": lock_waits.measure,
    "scaling": scaling.measure,
    "guard": guarding.measure,
}
PARTS = (
    *("peer", "sqlite", "postgresql", "loading", "discovery", "export"),
    *(f"{name}-{vendor}" for name in ON_EITHER_DATABASE for vendor in ("sqlite", "postgresql")),
)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--kept", type=Path, default=ROOT / ".bench", help="what is slow to build")
    options, missed = parser.parse_args(), 0
    options.kept.mkdir(exist_ok=True)
    for part in options.only or PARTS:
        with tempfile.TemporaryDirectory(prefix="metis-bench-") as scratch:
            print(f"\n## {part}\n", Row.HEADING, sep="\n", flush=True)
            for row in _rows(part, options.kept.resolve(), Path(scratch)):
                print(row, flush=True)
                missed += row.is_missed
    return f"Targets missed: {missed}." if missed else 0


def _rows(part, kept, scratch):
    name, _, vendor = part.partition("-")
    if vendor:
        with _server() if vendor == "postgresql" else nullcontext() as server:
            yield from ON_EITHER_DATABASE[name](scratch, server)
    elif part == "export":
        yield from long_export.measure(scratch)
    elif part == "peer":
        yield from runs.beside_the_peer(kept, scratch, runs.FULL)
    elif part == "loading":
        yield from loading.measure(scratch, loading.FULL)
    elif part == "discovery":
        yield from discovery.measures(scratch)
    elif part == "sqlite":
        yield from runs.at_scale(kept, scratch, runs.FULL)
        yield from task_context.measure(scratch)
    else:
        with _server() as server:
            yield from runs.at_scale(kept, scratch, runs.FULL, server)
            yield from task_context.measure(scratch, server)


def _server():
    return postgres.cluster(fsync=True, shared_buffers="1GB", max_wal_size="8GB")


if __name__ == "__main__":
    sys.exit(main())
