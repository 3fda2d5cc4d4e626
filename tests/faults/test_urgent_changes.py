"""A change that takes guidance away outwaits a workspace that turns other callers away."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from audit.chain.recording import recording
from audit.db import upkeep
from audit.db.locks import WaitingRoom
from audit.refusals import Unavailable
from review import contests, erasure
from tests.site import eventually

pytestmark = pytest.mark.only_on("postgresql")  # on SQLite, no writer is ever turned away


def impatiently(call, *args, **kwargs):
    """On a connection of its own, whose usual wait for a lock is short."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '50ms'")
        return call(*args, **kwargs)
    finally:
        connection.close()


def someone_waits_for_this_transaction():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            " AND waitstart < clock_timestamp() - interval '200ms'"
        )
        return cursor.rowcount


@pytest.mark.parametrize("verb", [contests.withdraw, erasure.erase_fragment])
def test_a_withdrawal_waits_on_where_an_agent_is_turned_away(committing_plant, monkeypatch, verb):
    plant = committing_plant
    ref = plant.in_use()
    monkeypatch.setattr(WaitingRoom, "PLACES", 1)
    monkeypatch.setattr(WaitingRoom, "STUCK_SECONDS", 0)
    monkeypatch.setattr(upkeep, "_waiting_rooms", defaultdict(WaitingRoom))
    with ThreadPoolExecutor(2) as pool, recording(plant.admin):
        withdrawal = pool.submit(impatiently, verb, plant.worker, fragment_id=ref)
        eventually(lambda: withdrawal.done() or someone_waits_for_this_transaction())
        assert isinstance(pool.submit(impatiently, plant.ask).exception(), Unavailable)
    assert (withdrawal.exception(), plant.served()) == (None, [])
