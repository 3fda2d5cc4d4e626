"""Anyone may call the probes. tests/faults/trial_full_disk.py fills a real disk."""

import shutil
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection, transaction

from audit.db import upkeep
from audit.db.upkeep import database_unavailable
from tests.plant import sql


def has_written():
    """A transaction of PostgreSQL's gets an id at its first write, even to a temporary table."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_current_xact_id_if_assigned() IS NOT NULL")
        return cursor.fetchone()[0]


@pytest.mark.only_on("sqlite")
def test_readiness_follows_the_free_space_of_sqlites_disk(db, client, monkeypatch):
    assert client.get("/readyz").status_code == 200
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4_096))
    assert "disk may be full" in client.get("/readyz").json()["detail"]


@pytest.mark.only_on("postgresql")
def test_the_probe_writes_only_after_postgresql_has_run_out_of_room(db, client):
    database_unavailable(OperationalError("A lock was not to be had."))
    assert client.get("/readyz").status_code == 200
    assert not has_written()

    with pytest.raises(OperationalError) as full, transaction.atomic():
        sql("DO $$ BEGIN RAISE disk_full; END $$")
    database_unavailable(full.value)
    assert client.get("/readyz").status_code == 200
    assert has_written()
    upkeep._try_for_room.cache_clear()
    assert client.get("/readyz").status_code == 200  # a second table of that name would fail


@pytest.mark.only_on("postgresql")
def test_a_read_only_server_is_not_ready(db, client):
    sql("SET LOCAL transaction_read_only = on")
    assert client.get("/readyz").status_code == 503
