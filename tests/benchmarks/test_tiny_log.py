"""The benchmark of patterns at a tiny size, so that it cannot rot. It asserts no times."""

from tests import databases
from tests.benchmarks import discovery


def test_the_benchmarks_log_has_twenty_columns_and_its_habits_are_found(tmp_path):
    with databases.prepared(tmp_path / "home"):
        rows = {row.measure: row for row in discovery.measures(tmp_path, rows=3_000)}
    assert (tmp_path / "log.csv").read_text().partition("\n")[0].count(",") == 19
    assert not rows["Patterns in a log: F1"].is_missed
