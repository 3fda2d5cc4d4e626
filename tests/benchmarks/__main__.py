"""`make bench`: prints the tables of docs/performance.md. It exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests import postgres
from tests.benchmarks import discovery, loading, runs, task_context
from tests.benchmarks.timing import Row
from tests.site import ROOT

PARTS = ("peer", "sqlite", "postgresql", "loading", "discovery")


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
    if part == "peer":
        yield from runs.beside_the_peer(kept, scratch, runs.FULL)
    elif part == "loading":
        yield from loading.measure(scratch, loading.FULL)
    elif part == "discovery":
        yield from discovery.measures(scratch)
    elif part == "sqlite":
        yield from runs.at_scale(kept, scratch, runs.FULL)
        yield from task_context.measure(scratch)
    else:
        with postgres.cluster(fsync=True, shared_buffers="1GB", max_wal_size="8GB") as server:
            yield from runs.at_scale(kept, scratch, runs.FULL, server)
            yield from task_context.measure(scratch, server)


if __name__ == "__main__":
    sys.exit(main())
