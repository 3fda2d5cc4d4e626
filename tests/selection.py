"""Which tests a run takes, and what it says of those it skips.

A test is slow, and so left to `make test-slow`, if it uses the `site` fixture or is in one of
`_SLOW_FOLDERS`. So is a repeat: each `seed` after the first, and on PostgreSQL each case after the
first of a test that SQLite runs too. None of these needs a mark.
"""

import os
from collections import defaultdict

import pytest

from tests import databases
from tests.site import ROOT

_ON_A_DATABASE = {"django_db_setup", "db", "transactional_db", "site"}
_SLOW_FOLDERS = [ROOT / "tests" / name for name in ("benchmarks", "e2e", "faults", "releases")]


def pytest_configure(config):
    for marker in (
        "slow: takes many seconds in this process, so `make test` leaves it to `make test-slow`",
        "both_databases: depends on the database, so it runs on PostgreSQL too",
        "mainly_on_postgresql: is too costly to run twice, so only `make test-all` adds SQLite",
        "only_on(vendor): has no meaning on the other database",
        "after_the_demo: its site has played the pump demo",
    ):
        config.addinivalue_line("markers", marker)


@pytest.hookimpl(tryfirst=True)  # so that `-m slow` sees the marks
def pytest_collection_modifyitems(config, items):
    for item in [*filter(_starts_processes, items), *_repeats(items)]:
        item.add_marker("slow")
    config.hook.pytest_deselected(items=[item for item in items if not _belongs(item)])
    # Tests that start processes are the long ones, so they go first and none is left to run alone.
    items[:] = sorted(filter(_belongs, items), key=lambda item: "site" not in item.fixturenames)


def _starts_processes(item):
    return "site" in item.fixturenames or any(map(item.path.is_relative_to, _SLOW_FOLDERS))


def _repeats(items):
    seen = set()
    for item in items:
        again = databases.VENDOR == "postgresql" and item.get_closest_marker("both_databases")
        if again or "seed" in item.fixturenames:
            if (test := (item.path, item.originalname)) in seen:
                yield item
            seen.add(test)


def _belongs(item):
    """A test that touches no database runs once, with SQLite's."""
    if only := item.get_closest_marker("only_on"):
        return only.args == (databases.VENDOR,)
    return bool(
        databases.VENDOR == "sqlite"
        or _ON_A_DATABASE.intersection(item.fixturenames)
        or item.get_closest_marker("django_db")
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if databases.VENDOR == "postgresql" and not databases.SERVER:
        pytest.skip("PostgreSQL is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


def _no_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI skips nothing: {report.longrepr}"
    return report


def pytest_terminal_summary(terminalreporter):
    by_reason = defaultdict(list)
    for report in terminalreporter.stats.get("skipped", ()):
        by_reason[report.longrepr[2].removeprefix("Skipped: ")].append(report.fspath)
    for reason, files in by_reason.items():
        groups = sorted(set(files))
        where = ", ".join(groups) if len(groups) < 10 else f"{len(groups)} files"
        terminalreporter.line(f"Skipped, as {reason}: {len(files)} in {where}.", yellow=True)
