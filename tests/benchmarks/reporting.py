"""Times `metis report` over a workspace's whole life, from the command's start to its end.

`make bench` runs it on the large site. By itself, on SQLite:
python -m tests.benchmarks.reporting [FRAGMENTS ENTRIES]
"""

import resource
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.benchmarks import sites
from tests.benchmarks.timing import Row, figure
from tests.site import ROOT


def rows(site):
    today = datetime.now(UTC).date()
    period = ["--from", str(today - timedelta(days=365)), "--to", str(today + timedelta(days=1))]
    ((asked,),) = site.sql(
        "SELECT count(*) FROM audit_entry "
        "WHERE action IN ('retrieval.answered', 'retrieval.task_context')"
    )

    def timed(measure, **target):
        began, used = time.perf_counter(), _processor_seconds()
        report = site.json("report", *period, "--out", str(site.home / "report.html"))
        seconds, chain = time.perf_counter() - began, report["chain"]
        assert (report["retrievals"], chain["verified"]) == (asked, True), chain
        said = (
            f"{chain['entries']:,} entries, {chain['entries'] - chain['checked_from']:,} verified; "
            f"{report['coverage']['critical']['assets']:,} critical assets; "
            f"{figure(_processor_seconds() - used)} s of processor time"
        )
        return Row(measure, said, seconds, " s", **target)

    site.run("shell", "-c", "from metis_site.models import Tally; Tally.objects.all().delete()")
    yield timed("The first report, where no sweep has counted the chain")
    yield timed("A report on a year", most=10)


def _processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    fragments, entries = map(int, sys.argv[1:] or (100_000, 1_000_000))
    (kept := ROOT / ".bench").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="metis-bench-") as scratch:
        copy = sites.copy(sites.built(kept, fragments, entries), Path(scratch) / "site", fragments)
        print(Row.HEADING, *rows(copy), sep="\n")
