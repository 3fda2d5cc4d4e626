"""The sweep as a whole. Each step has its own tests."""

from django.db import DatabaseError

from metis_site.jobs import periodic


def test_a_step_that_fails_stops_no_other(plant, monkeypatch):
    tried = []

    def failing(*_):
        tried.append(1)
        raise DatabaseError("It is malformed.")

    monkeypatch.setattr(periodic, "STEPS", [(failing, lambda _: True)] * 2)
    monkeypatch.setattr(periodic, "HOUSEKEEPING", [failing] * 2)
    others = ("leaps.watch", "ledger.is_level", "mailing.send_due")
    for name in (*others, "pushing.push_due", "posting.post_due"):
        monkeypatch.setattr(f"metis_site.jobs.periodic.{name}", failing)

    assert len(periodic.sweep().errors) == len(tried) == 9
    ended, errors = periodic.last_sweep()
    assert ended
    assert errors == 7  # the end is noted before the slow receivers are called
