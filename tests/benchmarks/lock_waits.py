"""The longest that a retrieval waits while each heavy verb runs, in a plant of real size."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests import migrated
from tests.benchmarks import workload
from tests.benchmarks.sites import BenchSite, say
from tests.benchmarks.timing import Row, figure

FRAGMENTS, ENTRIES, CASES = 600, 10_000, 20_000
_PAUSE = 0.02  # between retrievals, so a wait is short of the lock's time by at most this


def measure(scratch, postgres=None, scenes=()):
    """`scenes` names some of those in `heavy_verbs`. By default, all run."""
    home, url = scratch / "lock-waits", postgres.create_database() if postgres else ""
    say("building a plant for the heavy verbs")
    migrated.migrate(home, url)
    site = BenchSite(home, FRAGMENTS, url)
    site.key, asked = site.inside("heavy_verbs.stock", FRAGMENTS, ENTRIES, CASES), []
    situations = workload.situations(FRAGMENTS)

    def ask():
        began = time.time()
        site.http.post(f"{workload.BASE}/retrieve", {"context": next(situations)}, site.key)
        asked.append((began, time.time()))

    with site.started(), ThreadPoolExecutor(1) as pool:
        ask()
        running = pool.submit(site.inside, "heavy_verbs.run_all", *scenes)
        while not running.done():
            ask()
            time.sleep(_PAUSE)
    for name, began, ended, held in running.result():
        waits = [end - start for start, end in asked if start < ended and end > began]
        said = (
            f"{len(waits)} retrievals in {figure(ended - began)} s; "
            f"its longest transaction used {figure(held)} s of processor time"
        )
        yield Row(f"Longest retrieval during {name}", said, max(waits), " s", most=1)
