"""What one guard leaves for the next, where a client starts a new one for every call."""

import time

import pytest

from metis_site.guard import receipts


@pytest.fixture
def start(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def started(seconds_from_now=60, client=1, hands_over=True):
        monkeypatch.setattr(receipts, "STARTED_AT", time.time() + seconds_from_now)
        monkeypatch.setattr("os.getppid", lambda: client)
        kept = receipts.Receipts()
        kept.hands_over = hands_over
        return kept

    return started


def test_a_receipt_reaches_only_the_same_clients_later_call_in_that_situation(start):
    start().keep("here", "old")
    start().keep("here", "new")
    assert (start().find("here"), start().find("there")) == ("new", None)
    assert start(client=2).find("here") is None
    assert start(seconds_from_now=-60).find("here") is None
    assert start(hands_over=False).find("here") is None
    start().end_handover("here")
    assert start().find("here") is None


def test_a_client_that_keeps_its_connection_leaves_nothing(start):
    kept = start(hands_over=False)
    kept.keep("here", "receipt")
    assert (kept.find("here"), start().find("here")) == ("receipt", None)
