"""Backing up and restoring, by the commands on the operations page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import databases, postgres
from tests.faults.traffic import WORKSPACE, asking, check_on_record, local_agent
from tests.plant import AT_THE_PUMP
from tests.site import ROOT

pytestmark = pytest.mark.after_the_demo

_PAGE = (ROOT / "docs" / "backup.md").read_text()
STEPS = dict(re.findall(r"<!-- step: (.*?) -->\n```sh\n(.*?)```", _PAGE, re.S))


def follow(site, step):
    folder = site.home.parent
    path = [Path(sys.executable).parent, postgres.programs() or "", os.environ["PATH"]]
    env = {**site.env, "PATH": os.pathsep.join(map(str, filter(None, path)))}
    env |= {"BACKUP": folder / "backup", "OLD_HOME": folder / "old", "WORKSPACE": WORKSPACE}
    return subprocess.check_output(["sh", "-ec", STEPS[step]], env=env, text=True, timeout=120)


def restore(site, new_database):
    if databases.SERVER:
        databases.SERVER.drop_database(site.env["DATABASE_URL"])
        site.env["DATABASE_URL"] = new_database()
    follow(site, f"restore {databases.VENDOR}")


@pytest.mark.both_databases
def test_a_backup_taken_under_load_restores_a_destroyed_site(site, tmp_path, new_database):
    (checkpoint := tmp_path / "checkpoint").write_text(site.run("audit", "checkpoint", "--json"))
    with local_agent(site) as agent, asking({"local MCP": agent}) as traffic:
        before = list(traffic.answers["local MCP"])
        follow(site, f"back up {databases.VENDOR}")
    shutil.rmtree(site.home)

    restore(site, new_database)
    site.run("audit", "verify", "--checkpoint", checkpoint)
    after = site.retrieve(AT_THE_PUMP)
    assert after["guidance"] == before[0]["guidance"] != []
    check_on_record(site, [*before, after])
    with pytest.raises(Exception, match="append-only"):
        site.sql("DELETE FROM audit_entry")


def test_a_ledger_that_outlives_the_database_tells_what_the_backup_lacks(site, new_database):
    follow(site, f"back up {databases.VENDOR}")
    site.run("fragment", "erase", "TF-00001", "--as", "human:demo-worker")
    site.run("member", "remove", "human:demo-auditor")
    site.home.rename(site.home.parent / "old")

    restore(site, new_database)
    site.run("audit", "verify")
    lost = follow(site, "list what was lost")
    assert "fragment.withdrawn TF-00001" in lost
    assert "fragment.erased TF-00001" in lost
    assert "fragment.promoted" not in lost
    (number,) = re.findall(r"'membership': (\d+), 'roles': \[\]", lost)
    assert re.search(
        f"^{number} .* human:demo-auditor$", follow(site, "list the memberships"), re.M
    )
