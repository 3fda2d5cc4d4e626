"""The benchmark at a tiny size, so that it cannot rot. It asserts counts, and no times."""

from tests import databases
from tests.benchmarks import runs, sites


def test_every_measure_runs_and_a_retrieval_keeps_to_its_statements(site, tmp_path, monkeypatch):
    monkeypatch.setattr(sites.BenchSite, "forks", True)
    measured = runs.at_scale(tmp_path, tmp_path, runs.TINY, databases.SERVER)
    rows = {row.measure: row for row in measured}
    for counted in ("Statements in a retrieval, large", "16 clients, errors"):
        assert not rows[counted].is_missed, rows[counted]
