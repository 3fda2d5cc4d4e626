"""The sweep as a whole. Each step has its own tests."""

import pytest
from django.db import DatabaseError

from audit.chain import attesting, ledger
from metis_site.notifications import mail, pushing, webhooks
from metis_site.ops import clock_leaps, daily_verification, sweep
from tests.plant import sql


def test_a_step_that_fails_stops_no_other(plant, monkeypatch):
    tried = []

    def failing(*_):
        tried.append(1)
        raise DatabaseError("It is malformed.")

    monkeypatch.setattr(sweep, "STEPS", [(failing, lambda _: True)] * 2)
    monkeypatch.setattr(sweep, "HOUSEKEEPING", [failing] * 2)
    monkeypatch.setattr(clock_leaps, "watch", failing)
    monkeypatch.setattr(ledger, "is_in_sync", failing)
    monkeypatch.setattr(mail, "send_due", failing)
    monkeypatch.setattr(daily_verification, "verify_due", failing)
    monkeypatch.setattr(pushing, "push_due", failing)
    monkeypatch.setattr(webhooks, "post_due", failing)

    assert len(sweep.sweep_once().errors) == len(tried) == 10
    ended, errors = sweep.last_sweep()
    assert ended
    assert errors == 7  # the end is noted before the slow receivers are called


def alarms(mailoutbox):
    return sorted(mail.to[0] for mail in mailoutbox if "does not verify" in mail.subject)


@pytest.mark.both_databases
def test_admins_and_auditors_are_told_daily_while_verification_fails(
    committing_plant, later, mailoutbox, as_
):
    plant, both = committing_plant, ["admin@example.org", "auditor@example.org"]

    def told_after(**span):
        later(**span)
        mailoutbox.clear()
        sweep.sweep_once()
        return alarms(mailoutbox)

    def home_warns():
        return "Failed its daily" in as_(plant.admin).get("/admin/").text

    assert told_after(hours=25) == []
    sql("UPDATE audit_policy SET quorum = 1")
    assert [told_after(hours=hours) for hours in (23, 2, 1, 24)] == [[], both, [], both]
    assert home_warns()
    attesting.acknowledge(plant.operator, reference="DEV-1")
    assert (told_after(minutes=1), home_warns()) == ([], False)


@pytest.mark.parametrize("tampering", ["quorum = 1", "near_miss_ignores = '1.5'"])
def test_neither_a_future_date_nor_an_unreadable_row_silences_the_alarm(
    committing_plant, mailoutbox, tampering
):
    sql(f"UPDATE audit_policy SET {tampering}")
    sql("UPDATE audit_chain SET verified_at = '2099-01-01'")
    sweep.sweep_once()
    assert len(alarms(mailoutbox)) == 2
