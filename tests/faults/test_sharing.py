"""Many processes on one workspace, and many workspaces on one database."""

from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes

import pytest

from metis_site.config.database import THREADS
from tests.faults.traffic import WORKSPACE, RemoteAgent, every_door, new_agents_key
from tests.plant import AT_THE_PUMP
from tests.site import ROOT, eventually

pytestmark = pytest.mark.after_the_demo


@pytest.mark.mainly_on_postgresql
def test_web_workers_celery_workers_and_a_local_agent_share_a_workspace(site, services):
    key = new_agents_key(site)
    site.env["METIS_SWEEP_SECONDS"] = "1"
    services.redis(), services.worker(), services.celery("beat")

    def entries(action):
        return site.sql(f"SELECT seq FROM audit_entry WHERE action = '{action}'")

    def mailed(task):
        mail = (message_from_bytes(file.read_bytes()) for file in site.home.glob("mail/*.eml"))
        return sum(task in (message["Subject"] or "") for message in mail)

    with every_door(site, key) as traffic, ThreadPoolExecutor(4) as pool:
        danger, remote = {**AT_THE_PUMP, "risk_class": "critical"}, traffic.remote
        asked = pool.map(lambda door: door(danger), [remote.rest, remote.mcp] * 2)
        (task,) = {answer["escalation_task_id"] for answer in asked}
        eventually(lambda: mailed(task))

        # The second of these waits for room in the budget, and a Celery worker's sweep asks it.
        site.run("workspace", "set", "whisper_budget=2")
        site.run("load", "observations", ROOT / "metis_site/static/metis/samples/observations.csv")
        asked_before = len(entries("whisper.ask"))
        site.run("workspace", "set", "whisper_budget=5")
        eventually(lambda: len(entries("whisper.ask")) > asked_before)
        site.run("fragment", "erase", "TF-00001", "--as", "human:demo-worker")
        traffic.until_each_door(answers=True)

    answers, refusals = traffic.check_all_is_on_record(site)
    ((withdrawn_at,),) = entries("fragment.withdrawn")
    seen = {(a["recorded_at_seq"] < withdrawn_at, bool(a["guidance"])) for a in answers}
    assert (seen, refusals) == ({(True, True), (False, False)}, 0)
    assert (len(entries("whisper.ask")), mailed(task)) == (asked_before + 1, 1)


@pytest.mark.only_on("postgresql")
def test_a_stuck_workspace_holds_up_no_other_and_its_own_callers_not_for_ever(site):
    key = new_agents_key(site)
    site.run("workspace", "create", "wsp_other")
    site.run("member", "add", "agent:other", "--role", "agent")
    other_key = site.json("key", "create", "agent:other")["key"]
    waiting = (
        "SELECT pid, query_start FROM pg_stat_activity "
        "WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    with site.serving() as server, ThreadPoolExecutor(2 * THREADS) as pool:
        agent, other = RemoteAgent(server["url"], key), RemoteAgent(server["url"], other_key)
        with site.connect() as stuck, stuck.transaction():
            stuck.execute("SELECT FROM audit_chain WHERE workspace_id = %s FOR UPDATE", [WORKSPACE])
            held_up = [pool.submit(agent.rest) for _ in range(2 * THREADS)]
            eventually(lambda: site.sql(waiting))
            waiters = set(site.sql(waiting))
            danger = {**AT_THE_PUMP, "risk_class": "high"}
            assert other.rest(danger, "wsp_other")["escalation_task_id"]
            assert other.mcp()["workspace"] == "wsp_other"
            assert set(site.sql(waiting)) == waiters  # so neither answer waited for one to give up
            assert [call.result() for call in held_up] == [None] * 2 * THREADS
        assert agent.rest()["guidance"]
