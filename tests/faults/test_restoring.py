"""`metis backup` and `metis restore`, as an operator runs them."""

import json
import os
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing

import pytest

from tests import databases, postgres
from tests.faults.traffic import (
    WORKSPACE,
    RemoteAgent,
    asking,
    check_on_record,
    local_agent,
    new_agents_key,
)
from tests.plant import AT_THE_PUMP
from tests.releases.test_saved_homes import ON_THE_DAY
from tests.site import ROOT, Site

pytestmark = [pytest.mark.after_the_demo, pytest.mark.both_databases]

DUMP = "metis.dump" if databases.SERVER else "metis.sqlite3"
LEDGER = f"ledgers/{WORKSPACE}.jsonl"

# Kills the restore as it enters the named function, which is late in its work.
KILLED_AT = """
import os, signal, metis_site.cli, django
metis_site.cli.load_settings(), django.setup()
from metis_site.ops.backup import folder, replay, restoring
real = restoring._publish
def die(*args):
    {}
    os.kill(os.getpid(), signal.SIGKILL)
{} = die
metis_site.cli.main()
"""


@pytest.fixture
def backup(site, tmp_path):
    site.env["PATH"] = os.pathsep.join([str(postgres.programs() or ""), site.env["PATH"]])
    return tmp_path / "backup"


@pytest.fixture
def new(site, backup, tmp_path, new_database):
    """An empty site to restore into."""
    empty = Site(tmp_path / "new", new_database() if databases.SERVER else "")
    empty.env["PATH"] = site.env["PATH"]
    return empty


def refusal(site, *words):
    done = site.attempt(*words)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr or done.stdout
    return done.stderr


def is_empty(site):
    if databases.SERVER:
        return not site.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")
    return not (site.home / "metis.sqlite3").exists()


def test_a_backup_taken_under_load_restores_a_destroyed_site(site, backup, new, tmp_path):
    (checkpoint := tmp_path / "checkpoint").write_text(site.run("audit", "checkpoint", "--json"))
    (site.home / "locale").mkdir()
    (site.home / "locale" / "notes.txt").write_text("The plant's own.")
    with local_agent(site) as agent, asking({"local MCP": agent}) as traffic:
        before = list(traffic.answers["local MCP"])
        assert "The record verifies" in site.run("backup", backup)
    assert not [
        f for f in backup.rglob("*") if f.name != "manifest.json" and f.stat().st_mode & 0o77
    ]
    secret = (site.home / "keys" / "secret_key").read_text()
    shutil.rmtree(site.home)

    assert "--without-ledger" in refusal(new, "restore", backup)
    assert "metis closure reopen CLO-00001" in new.run("restore", backup, "--without-ledger")
    new.run("audit", "verify", "--checkpoint", checkpoint)
    closed = new.retrieve(AT_THE_PUMP)
    assert (closed["verdict"], closed["guidance"]) == ("wait", [])
    assert "Nothing is known of what happened after" in new.run("closure", "list")
    assert "the gate is open" in new.run("closure", "reopen", "CLO-00001", "--reason", "Checked.")
    after = new.retrieve(AT_THE_PUMP)
    assert after["guidance"] == before[0]["guidance"] != []
    check_on_record(new, [*before, after])
    assert (new.home / "keys" / "secret_key").read_text() == secret
    assert (new.home / "locale" / "notes.txt").exists()
    with pytest.raises(Exception, match="append-only"):
        new.sql("DELETE FROM audit_entry")


def test_what_was_taken_back_is_never_served_even_by_a_restore_that_is_killed(site, backup, new):
    key = new_agents_key(site)
    words = site.retrieve(AT_THE_PUMP)["guidance"][0]["guidance"]
    site.run("backup", backup)
    site.run("fragment", "erase", "TF-00001", "--as", "human:demo-worker")
    site.run("key", "revoke", key.split("_")[1])
    with (site.home / LEDGER).open("a") as ledger:
        ledger.write('{"seq":')  # as a crash leaves it
    restore = ["restore", backup, "--old-home", site.home]

    listed = new.run(*restore, "--dry-run")
    assert "Withdrew and erased TF-00001" in listed
    assert "Revoked the key" in listed
    assert is_empty(new)
    assert not (new.home / "ledgers").exists()

    usual, new.env["PYTHONPATH"] = new.command, str(ROOT)
    for first, name in (("pass", "replay.run"), ("real(*args)", "restoring._publish")):
        new.command = [sys.executable, "-c", KILLED_AT.format(first, name)]
        assert new.attempt(*restore).returncode == -9
        new.command = usual
        assert is_empty(new)
        assert "run `metis restore` to its end" in refusal(new, "serve")

    (restored,) = new.json(*restore)["workspaces"]
    assert all(one["applied"] in listed for one in restored["findings"])
    assert new.json("audit", "verify")["verified"]
    (kept,) = new.home.glob("lost/*.jsonl")
    assert kept.read_text().count("\n") == restored["lost_entries"]
    assert new.retrieve(AT_THE_PUMP)["guidance"] == []
    for file in filter(os.path.isfile, new.home.rglob("*")):
        assert words.encode() not in file.read_bytes(), file
    with new.serving() as server:
        asked = RemoteAgent(server["url"], key).http.get("/v1/workspaces")
        assert (asked.status_code, "revoked" in asked.text) == (401, True)


def test_what_cannot_be_trusted_is_refused_and_leaves_the_site_empty(site, backup, new, tmp_path):
    site.run("backup", backup)
    assert "is not empty" in refusal(site, "backup", backup)
    assert "no site to back up" in refusal(new, "backup", tmp_path / "nothing")
    assert "already" in refusal(site, "restore", backup, "--without-ledger")
    shared = (site.home / LEDGER).read_text().splitlines(keepends=True)
    site.run("member", "remove", "human:demo-auditor")
    site.run("fragment", "erase", "TF-00001", "--as", "human:demo-worker")
    site.run("audit", "checkpoint")
    first, *rest = (site.home / LEDGER).read_text().splitlines(keepends=True)[len(shared) :]

    def refused(files=(), old=()):
        """With some files of the backup, or of the old home, replaced or else removed."""
        for source, name, changed in ((backup, "copy", files), (site.home, "old", old)):
            shutil.rmtree(tmp_path / name, ignore_errors=True)
            shutil.copytree(source, tmp_path / name)
            for path, content in dict(changed).items():
                (tmp_path / name / path).unlink(missing_ok=True)
                if content is not None:
                    (tmp_path / name / path).write_bytes(content)
        said = refusal(new, "restore", tmp_path / "copy", "--old-home", tmp_path / "old")
        assert is_empty(new)
        assert [file.name for file in new.home.rglob("*") if file.suffix != ".lock"] == [
            "keys",
            "secret_key",
        ]
        return said

    def ledger(*lines):
        return {LEDGER: "".join(lines).encode()}

    dump, by_hand = (backup / DUMP).read_bytes(), {"manifest.json": None}
    other = {DUMP: None, "metis.sqlite3" if databases.SERVER else "metis.dump": b"x"}
    another_history = shared[-1].replace('"ts":"2', '"ts":"1')
    assert f"{DUMP} has changed" in refused({DUMP: dump[:-1]})
    assert "never finished" in refused({"unfinished": b""})
    assert DUMP in refused(by_hand | {DUMP: dump[: len(dump) // 2]})
    assert "is of" in refused(by_hand | other)
    assert "does not verify" in refused(by_hand | ledger(*shared[:-1], another_history))
    assert "does not continue" in refused(old=ledger(*shared[:-1], another_history, first))
    assert "does not follow" in refused(old=ledger(*shared, first.replace("[]", "[1]"), *rest))
    assert "cut short" in refused(old=ledger(*shared, first))
    assert "There is no old ledger" in refused(old={LEDGER: None})
    assert site.json("audit", "verify")["verified"]


def test_a_record_with_faults_is_backed_up_and_restored_only_knowingly(site, backup, new):
    site.sql("UPDATE audit_policy SET quorum = 1")
    made = site.attempt("backup", backup)
    assert (made.returncode, "Policy row" in made.stdout) == (2, True)
    assert "--despite-faults" in refusal(new, "restore", backup, "--without-ledger")
    assert "Policy row" in new.run("restore", backup, "--without-ledger", "--despite-faults")


@pytest.mark.only_on("sqlite")
def test_a_backup_by_the_first_releases_shell_steps_restores(backup, new, tmp_path):
    with tarfile.open(ROOT / "tests" / "releases" / "0.1.0.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(old := tmp_path / "old")
    for name in ("keys", "ledgers"):
        shutil.copytree(old / name, backup / name)
    with closing(sqlite3.connect(old / DUMP)) as database:
        database.execute("VACUUM INTO ?", [str(backup / DUMP)])
    (restored,) = new.json("restore", backup, "--old-home", old / "ledgers")["workspaces"]
    expected = json.loads((old / "expected.json").read_text())
    assert restored["entries"] == expected["checkpoint"]["length"]
    assert new.json("audit", "verify")["verified"]


def restored_from(release, ledgers, site, folder):
    """Each archive has a backup that the release made, and its ledger of what followed.

    It retired the guidance, revoked a key, removed a member, raised the quorum and added an asset.
    One escalation was left waiting, and one refused. 0.2.0 had stopped A-1 and C-1 before the
    backup. Afterwards it lifted the stop on A-1, and placed three more, of which two overlap.
    In `upgraded`, that site was then upgraded, lifted the stop on C-1, and stopped Z-1.
    """
    with tarfile.open(
        ROOT / "tests/faults/backups" / f"{release}.{databases.VENDOR}.tar.xz"
    ) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(folder)
    site.command = [sys.executable, "-c", ON_THE_DAY.format((folder / "later").read_text())]
    report = site.json("restore", folder / "backup", "--old-home", folder / ledgers)
    (restored,) = report["workspaces"]
    applied, listed = json.dumps(restored["findings"]), " ".join(restored["losses"])
    for words in ("Retired TF-00001", "Revoked the key", "Took from human:auditor"):
        assert words in applied
    for words in ("quorum was set to 3", "1 asset was added", "critical risk", "does not apply"):
        assert words in listed
    assert site.retrieve({**AT_THE_PUMP, "equipment_id": "P-101"})["verdict"] == "wait"
    site.run("closure", "reopen", restored["closure_id"], "--reason", "Read.", "--as", "human:lead")
    assert site.json("audit", "verify")["verified"]
    return restored["losses"]


def test_a_backup_of_0_1_0_restores_from_its_ledger(new, tmp_path):
    assert len(restored_from("0.1.0", "ledgers", new, tmp_path)) == 4
    assert new.retrieve(AT_THE_PUMP)["verdict"] == "go"


@pytest.mark.parametrize("ledgers", ["ledgers", "upgraded"])
def test_a_backup_of_0_2_0_restores_with_every_stop(new, tmp_path, ledgers):
    losses = restored_from("0.2.0", ledgers, new, tmp_path)
    stops, was_upgraded = new.json("stop", "list")[::-1], ledgers == "upgraded"
    lathes = {"equipment_family": "lathe", "trigger_context": "chatter"}
    decided = [
        {"equipment_id": "A-1"},
        {"equipment_id": "C-1"},
        lathes,
        {"equipment_id": "L-1", **lathes},
        {"equipment_id": "FAN-1", "equipment_family": "fan"},
    ]
    placed = [{"equipment_id": "Z-1"}] * was_upgraded
    assert [one["scope"] for one in stops if one["ends_at"]] == decided
    assert [one["scope"] for one in stops if not one["ends_at"]] == placed
    for one in stops:
        assert new.retrieve({**one["scope"], "risk_class": "low"})["verdict"] == "stop"
    lifted = [loss.partition(" was lifted")[0] for loss in losses[4:]]
    assert lifted == ["STOP-00001", "STOP-00002"][: 1 + was_upgraded]


@pytest.mark.only_on("postgresql")
def test_an_administrators_extension_does_not_stop_a_restore(site, backup, new):
    site.sql("CREATE EXTENSION pg_stat_statements")
    site.run("backup", backup)
    new.env["DATABASE_URL"] = databases.SERVER.create_owned_database()
    new.run("restore", backup, "--old-home", site.home)
    assert new.retrieve(AT_THE_PUMP)["guidance"]
