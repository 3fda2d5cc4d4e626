"""The settings for a pooler and for hosts that share no folder. tests/faults has their trials."""

import pytest
from django.core.exceptions import ImproperlyConfigured

from metis_site.config.database import database
from tests.site import eventually, free_port

pytestmark = pytest.mark.only_on("sqlite")


@pytest.mark.parametrize(
    ("mode", "sends_options", "keeps_sessions"),
    [("", True, True), ("session", False, True), ("transaction", False, False)],
)
def test_a_pooler_is_asked_for_nothing_that_it_cannot_keep(
    monkeypatch, home, mode, sends_options, keeps_sessions
):
    monkeypatch.setenv("DATABASE_POOL_MODE", mode)
    settings = database("postgres://metis@db.example.org/metis", home)
    assert ("options" in settings["OPTIONS"]) == sends_options
    assert (settings["OPTIONS"]["prepare_threshold"] is not None) == keeps_sessions
    assert settings["DISABLE_SERVER_SIDE_CURSORS"] != keeps_sessions


def test_a_pool_mode_with_no_transactions_is_refused(monkeypatch, home):
    monkeypatch.setenv("DATABASE_POOL_MODE", "statement")
    with pytest.raises(ImproperlyConfigured, match="transaction or session"):
        database("postgres://metis@db.example.org/metis", home)


def test_a_web_host_sweeps_its_own_home_when_told_to_although_it_has_a_broker(site):
    site.run("workspace", "create", "wsp_a")
    ledger = site.home / "ledgers" / "wsp_a.jsonl"
    whole = ledger.read_bytes()
    ledger.unlink()
    site.env["REDIS_URL"] = f"redis://127.0.0.1:{free_port()}/0"
    with site.serving("serve", "--sweep"):
        eventually((site.home / "last_sweep").exists)
    assert ledger.read_bytes() == whole
