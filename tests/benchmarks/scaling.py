"""Commands at a plant's usual size and at ten times it."""

from tests import migrated
from tests.benchmarks.sites import BenchSite, say
from tests.benchmarks.timing import Row, Times, figure


def measure(scratch, postgres=None):
    (site, usual), (_, large) = (_timed(scratch, postgres, times) for times in (1, 10))
    starts = Times()
    for _ in range(3):
        starts.take(lambda: site.run("workspace", "list"))
    start = starts.median / 1_000
    for name in usual:
        said = (
            f"{figure(large[name])} s against {figure(usual[name])} s, and {start:.1f} s to start"
        )
        result = (start + large[name]) / (start + usual[name])
        yield Row(f"`metis {name}` at ten times the size", said, result, most=12)


def _timed(scratch, postgres, times):
    home, url = scratch / f"scaled-{times}", postgres.create_database() if postgres else ""
    say(f"building {times} times the usual plant")
    migrated.migrate(home, url)
    site = BenchSite(home, database_url=url)
    site.inside("sized_commands.stock", times)
    return site, site.inside("sized_commands.run_all", times)
