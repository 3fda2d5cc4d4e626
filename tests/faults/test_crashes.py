"""Real processes, killed or run side by side."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.plant import AT_THE_PUMP
from tests.site import Site

PRELUDE = """
import os, signal, metis_site
metis_site.setup()
from audit.chain import ledger
from audit.people.actors import Actor
from audit.people.workspaces import find_workspace
from retrieval import broker
from review import contests
workspace = find_workspace()
die = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
"""
WITHDRAW = "contests.withdraw(Actor.named(workspace, 'human:demo-worker'), fragment_id='TF-00001')"


@pytest.mark.parametrize(
    ("moment", "withdrawn"),
    [
        ("ledger.mirror = die", True),
        ("from audit.chain.recording import event_recorded as e; e.connect(die)", False),
    ],
    ids=["just after the commit", "just before it"],
)
@pytest.mark.after_the_demo
@pytest.mark.both_databases
def test_a_crash_leaves_the_chain_and_the_gate_agreeing_on_a_withdrawal(site, moment, withdrawn):
    crashed = site.python(f"{PRELUDE}{moment}\n{WITHDRAW}", forks=True)
    assert crashed.returncode == -signal.SIGKILL
    actions = [entry["action"] for entry in site.json("audit", "read")]
    assert ("fragment.withdrawn" in actions) == withdrawn
    assert bool(site.retrieve(AT_THE_PUMP)["guidance"]) != withdrawn
    assert site.json("audit", "verify")["verified"]


def test_many_processes_share_one_chain_and_one_escalation(site):
    site.run("workspace", "create", "wsp_busy")
    script = f"""{PRELUDE}
from audit.chain.verification import verify_chain
agent = Actor.local_agent(workspace)
for _ in range(25):
    result = broker.retrieve_guidance(agent, context={{"risk_class": "high"}})
    print(result.recorded_at_seq, result.escalation_task_id, verify_chain(agent).verified)
"""
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: site.python(script, forks=True), range(4)))
    assert [run.stderr for run in runs] == [""] * 4
    lines = [line.split() for run in runs for line in run.stdout.splitlines()]
    assert len({seq for seq, _, _ in lines}) == 100
    assert {(escalation, verified) for _, escalation, verified in lines} == {("ESC-00001", "True")}


def test_first_commands_that_race_create_the_database_once(tmp_path):
    site = Site(tmp_path / "site")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: site.run("workspace", "create", name), "abc"))
    assert len(site.json("workspace", "list")) == 3
    assert (site.home / "keys" / "secret_key").stat().st_mode & 0o777 == 0o600
