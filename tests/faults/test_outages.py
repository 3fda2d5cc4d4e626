"""The database or the ledger goes away under load. `RESTARTS` says how often PostgreSQL does."""

import os
import resource
import time
from functools import partial

import httpx2
import pytest

from tests import postgres
from tests.faults.traffic import (
    UNAVAILABLE,
    WORKSPACE,
    RemoteAgent,
    check_on_record,
    every_door,
    local_agent,
    new_agents_key,
)
from tests.plant import AT_THE_PUMP
from tests.site import eventually, free_port, listens

pytestmark = pytest.mark.after_the_demo

RESTARTS = int(os.environ.get("RESTARTS", 2))


@pytest.fixture
def server(site):
    """Moves the site to a server of its own, which can be stopped."""
    with postgres.cluster() as own:
        url = own.create_database()
        postgres.copy_database(site.env["DATABASE_URL"], url)
        site.env["DATABASE_URL"] = url
        yield own


def check_people_are_told(site, url):
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
        for path in ("/admin/", "/my/"):
            page = http.get(path, headers={"Cookie": f"sessionid={'a' * 32}"})
            assert (page.status_code, UNAVAILABLE in page.text) == (503, True)
    said = site.attempt("workspace", "list")
    assert (said.returncode, said.stderr.count("\n")) == (1, 1)


@pytest.mark.only_on("postgresql")
def test_service_resumes_by_itself_after_postgresql_restarts(site, server, services):
    key = new_agents_key(site)
    site.env["METIS_SWEEP_SECONDS"] = "1"
    services.redis(), services.worker(), services.celery("beat")
    with every_door(site, key) as traffic:
        for restart in range(RESTARTS):
            server.stop(("immediate", "fast")[restart % 2])
            if restart % 4 in (0, 3):  # the others are over at once, and leave dead connections
                traffic.until_each_door(answers=False, times=2)
            if restart == 0:
                check_people_are_told(site, traffic.remote.http.base_url)
            server.start()
            back = time.monotonic()
            traffic.until_each_door(answers=True)
            print(f"Every door had answered thrice after {time.monotonic() - back:.1f} s")
        urgent = {**AT_THE_PUMP, "risk_class": "critical"}  # its mail waits for no summary
        task = traffic.remote.rest(urgent)["escalation_task_id"]
        sent = f"SELECT 1 FROM metis_site_delivery WHERE subject = '{task}' AND sent_at IS NOT NULL"
        eventually(lambda: site.sql(sent))
    answers, refusals = traffic.check_all_is_on_record(site)
    assert refusals
    assert all(answer["guidance"] for answer in answers)


def test_a_ledger_folder_that_goes_away_fails_no_call_and_the_ledger_catches_up(site):
    key = new_agents_key(site)
    folder = site.home / "ledgers"
    share = folder.rename(site.home / "share")
    point(folder, share)
    with every_door(site, key, workers=1) as traffic:
        point(folder, site.home / "unmounted")
        traffic.until_each_door(answers=True, times=10)
        assert "ledger cannot" in site.attempt("audit", "verify").stdout
        point(folder, share)
        traffic.until_each_door(answers=True)
    assert ledger_lag(site) == 0
    assert traffic.check_all_is_on_record(site)[1] == 0


def point(link, target):
    """In one step, since Metis would make a folder that was missing for a moment."""
    (draft := link.with_name("draft")).symlink_to(target)
    draft.replace(link)


def ledger_lag(site):
    ((length,),) = site.sql("SELECT length FROM audit_chain")
    return length - (site.home / "ledgers" / f"{WORKSPACE}.jsonl").read_bytes().count(b"\n")


@pytest.mark.both_databases
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux has prlimit")
def test_a_disk_that_fills_in_the_middle_of_a_line_loses_no_record(site):
    ledger = site.home / "ledgers" / f"{WORKSPACE}.jsonl"
    with local_agent(site) as agent:
        answers, pid = [agent()], agent.process.pid
        room = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (ledger.stat().st_size + 100, room[1]))
        while_full = [agent() for _ in range(10)]
        if "DATABASE_URL" in site.env:
            assert (all(while_full), ledger_lag(site)) == (True, 10)
            assert not ledger.read_bytes().endswith(b"\n")
        else:  # SQLite's own files cannot grow either
            assert while_full[-1] is None
        resource.prlimit(pid, resource.RLIMIT_FSIZE, room)
        answers += [*filter(None, while_full), agent()]
    assert (bool(answers[-1]["guidance"]), ledger_lag(site)) == (True, 0)
    check_on_record(site, answers)


@pytest.mark.only_on("sqlite")
def test_a_site_whose_files_cannot_grow_is_not_ready(site):
    """trial_full_disk.py does this on a disk that is really full, and on both databases."""
    port, key = free_port(), new_agents_key(site)
    with site.running([*site.command, "serve", "--port", str(port)]) as server:
        eventually(lambda: listens(port))
        agent = RemoteAgent(f"http://127.0.0.1:{port}", key)
        probe = partial(agent.http.get, "/readyz")
        assert probe().status_code == 200
        room = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (100_000, room[1]))
        eventually(lambda: agent.rest() is None)
        assert "disk may be full" in probe().text
        assert probe().status_code == 503
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, room)
        eventually(lambda: probe().status_code == 200)
