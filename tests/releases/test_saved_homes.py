"""What each release stored opens whole in this one."""

import json
import sqlite3
import sys
import tarfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests import databases, postgres
from tests.site import Site

HERE = Path(__file__).parent
SAVED = [
    pytest.param(path, id=path.name, marks=pytest.mark.only_on(vendor))
    for vendor, ending in (("sqlite", "[0-9].tar.xz"), ("postgresql", ".postgresql.tar.xz"))
    for path in sorted(HERE.glob(f"*{ending}"))
]
# On the day that it was saved, or its review dates would run out.
ON_THE_DAY = (
    "import time_machine; time_machine.travel({!r}).start(); "
    "from metis_site.cli import main; main()"
)
READ_EVERY_TABLE = (
    "import django.apps as a; [list(m._base_manager.all()) for m in a.apps.get_models()]"
)


@pytest.mark.parametrize("ending", ["tar.xz", "postgresql.tar.xz", "interface.xz", "example.txt"])
def test_this_version_is_saved(ending):
    assert (HERE / f"{version('metis-site')}.{ending}").exists()


@pytest.mark.parametrize("saved", SAVED)
def test_a_saved_home_migrates_verifies_and_serves(saved, tmp_path):
    url = databases.SERVER.create_database() if databases.SERVER else ""
    site = Site(tmp_path / "saved", url)
    with tarfile.open(saved) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(site.home)
    if url:
        postgres.restore(url, (site.home / "postgresql.dump").read_bytes())
    expected = json.loads((site.home / "expected.json").read_text())
    (kept := tmp_path / "checkpoint.json").write_text(json.dumps(expected["checkpoint"]))
    site.command = [sys.executable, "-c", ON_THE_DAY.format(expected["checkpoint"]["at"])]

    site.run("migrate")
    site.run("workspace", "use", "wsp_test")
    site.run("shell", "-c", READ_EVERY_TABLE)
    indexed = site.sql("SELECT DISTINCT item_id FROM fragments_indexedsection ORDER BY 1")
    assert indexed == site.sql("SELECT id FROM fragments_memoryitem ORDER BY 1") != []
    verified = site.json("audit", "verify", "--checkpoint", kept)
    assert (verified["errors"], verified["entries"]) == ([], expected["checkpoint"]["length"])
    with site.serving() as served:
        asked = Request(
            f"{served['url']}/v1/workspaces/wsp_test/retrieve",
            json.dumps({"context": expected["situation"]}).encode(),
            {"Authorization": f"Bearer {expected['key']}"},
        )
        with urlopen(asked) as response:
            (item,) = json.load(response)["guidance"]
    assert item.items() >= expected["guidance"][0].items()
    assert site.json("audit", "checkpoint")["public_key"] == expected["checkpoint"]["public_key"]


@pytest.mark.only_on("sqlite")
def test_an_upgrade_erases_the_history_of_facts_and_cases_that_were_removed(tmp_path):
    site, versions = Site(tmp_path / "saved"), "SELECT id FROM fragments_historicalmemoryitem"
    with tarfile.open(HERE / "0.2.0.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(site.home)
    kept = site.sql(versions)
    for number, store in enumerate(("procedural", "semantic", "episodic"), start=9_000):
        site.sql(
            "INSERT INTO fragments_historicalmemoryitem "
            "(id, store, source, content, context, revision, history_date, history_type) "
            f"VALUES ({number}, '{store}', 'S', '{store}wombatz', '{{}}', '', '2026-01-01', '-')"
        )
    site.run("migrate")
    assert sorted(site.sql(versions)) == sorted([*kept, (9_000,)])
    stored = b"".join(file.read_bytes() for file in site.home.glob("*.sqlite3*"))
    assert (b"proceduralwombatz" in stored, b"episodicwombatz" in stored) == (True, False)


@pytest.mark.only_on("sqlite")
def test_an_upgrade_mends_the_search_index_that_sweeps_wore_out(tmp_path):
    site, fts = Site(tmp_path / "saved"), "fragments_fts_procedural"
    with tarfile.open(HERE / "0.2.0.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(site.home)
    ((body,),) = site.sql(
        "SELECT body FROM fragments_indexedsection WHERE store = 'procedural' LIMIT 1"
    )
    words = f"SELECT rowid FROM {fts}('{body.split()[0]}')"
    found = site.sql(words)
    with site.connect() as database, suppress(sqlite3.DatabaseError):  # as it breaks before 3.41
        database.execute("PRAGMA synchronous=OFF")
        for key in range(1, 2_100):
            database.execute(f"INSERT INTO {fts} (rowid, body) VALUES (?, 'wombatz')", [key])
            database.execute(f"INSERT INTO {fts} ({fts}, rank) VALUES ('merge', -200)")

    site.run("migrate")
    site.sql(f"INSERT INTO {fts} ({fts}) VALUES ('integrity-check')")
    assert site.sql(words) == found != []
    assert site.sql(f"SELECT rowid FROM {fts}('wombatz')") == []


@pytest.mark.only_on("sqlite")
def test_a_stop_that_was_stored_as_a_ruling_keeps_its_scope_and_its_end(tmp_path):
    site = Site(tmp_path / "saved")
    with tarfile.open(HERE / "0.2.0.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(site.home)
    scope = {"equipment_id": "K-1", "trigger_context": "smoke"}
    site.sql(
        "INSERT INTO retrieval_ruling (id, salt, out_of_band, workspace_id, decision_id, share_key,"
        " outcome, holds_until, scope, lift_reason) VALUES (900, 's', 0, 'wsp_test', 1, 'stop',"
        f" 'stop', '2999-01-01 00:00:00', '{json.dumps(scope)}', '')"
    )
    site.run("migrate")
    (stop,) = site.json("stop", "list")
    assert (stop["scope"], stop["ends_at"][:10]) == (scope, "2999-01-01")
    assert site.json("workspace", "set")["near_misses"] == "hold"
    for trigger, verdict in (("smoke", "stop"), ("noise", "go")):
        asked = {**scope, "trigger_context": trigger, "risk_class": "low"}
        (path := tmp_path / "asked.json").write_text(json.dumps(asked))
        assert site.json("retrieve", "--context", path)["verdict"] == verdict
    # The saved home has no stop of its own, so this test's ruling is all that the chain lacks.
    site.sql("DELETE FROM retrieval_ruling WHERE id = 900")
    assert site.json("audit", "verify")["errors"] == []
