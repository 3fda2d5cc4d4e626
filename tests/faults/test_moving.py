"""Moving a site from SQLite to PostgreSQL."""

import json
import re

import pytest

from tests import migrated
from tests.faults.traffic import WORKSPACE, RemoteAgent, local_agent
from tests.plant import AT_THE_PUMP
from tests.site import ROOT, Site

pytestmark = pytest.mark.only_on("postgresql")

FURNISH = r"""
import metis_site
metis_site.setup()
from django.core.management import call_command
from audit.people import keys, members
from tests.console.test_access import furnish
from tests.plant import Plant
plant = Plant()
furnish(plant, "Tab\there, a \\N, a \\ and 泵 😀")
call_command("demo", "manufacturing-pump-vibration", "--json")
plant.add("human:leaver", "auditor")
members.remove_member(plant.operator, uri="human:leaver")  # which deletes the newest grant
print(keys.create_key(plant.operator, uri="agent:line").key)
"""


def contents(site):
    exports = [site.run("audit", "export", "--workspace", name) for name in (WORKSPACE, "wsp_test")]
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    if "DATABASE_URL" in site.env:
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    # Without the tables of SQLite's search index.
    names = [name for (name,) in site.sql(tables) if not re.search("_fts_|_deletions", name)]
    counts = [f"SELECT '{table}', count(*) FROM {table}" for table in names]
    return [*map(json.loads, exports)], dict(site.sql(" UNION ALL ".join(counts)))


def refusal(site, *words):
    done = site.attempt("move", *words)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def test_a_site_moves_whole_and_verified_or_not_at_all(tmp_path, new_database):
    old, new = Site(tmp_path / "site"), Site(tmp_path / "site", new_database())
    old.env["PYTHONPATH"] = str(ROOT)
    migrated.migrate(old.home)
    furnished = old.python(FURNISH, forks=True)
    assert furnished.returncode == 0, furnished.stderr
    old.run("workspace", "use", WORKSPACE)
    assert "does not name PostgreSQL" in refusal(old)
    new.run("migrate")
    assert "not a database" in refusal(new, "--from", next(new.home.glob("ledgers/*.jsonl")))

    with local_agent(old) as agent:
        guidance = agent()["guidance"]
        assert "stop every Metis process" in refusal(new)
    old.sql("UPDATE audit_policy SET quorum = 1")
    assert "does not verify, so nothing was moved" in refusal(new)
    old.sql("UPDATE audit_policy SET quorum = 2")
    new.sql("INSERT INTO auth_group (name) VALUES ('earlier')")
    assert "give an empty one" in refusal(new)
    new.sql("DELETE FROM auth_group")

    before = contents(old)
    ((last_grant,),) = old.sql("SELECT seq FROM sqlite_sequence WHERE name = 'audit_rolegrant'")
    assert new.json("move")["workspaces"] == 3
    assert contents(new) == before
    assert "set DATABASE_URL" in old.attempt("workspace", "list").stderr

    assert new.sql("SELECT id FROM fragments_indexedsection WHERE vector @@ 'pump'::tsquery")

    new.run("member", "add", "human:newcomer", "--role", "auditor")
    assert new.sql("SELECT max(id) FROM audit_rolegrant") == [(last_grant + 1,)]
    assert new.retrieve(AT_THE_PUMP)["guidance"] == guidance != []
    with new.serving() as server:
        agent = RemoteAgent(server["url"], furnished.stdout.split()[-1])
        assert agent.rest(workspace="wsp_test")["workspace"] == "wsp_test"
    for workspace in (WORKSPACE, "wsp_test"):
        new.run("audit", "verify", "--workspace", workspace)
