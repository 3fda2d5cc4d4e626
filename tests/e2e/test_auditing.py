import json
import re
import subprocess
from importlib.metadata import version

import pytest

from tests.site import PACKAGES, ROOT, Site


@pytest.mark.after_the_demo
def test_an_auditors_day_on_the_command_line(site, tmp_path):
    (receipt,) = site.json("fragment", "recall", "TF-00001")
    assert "was served" in site.run("audit", "read", "--seq", str(receipt["seq"]))
    (checkpoint := tmp_path / "checkpoint.json").write_text(
        site.run("audit", "checkpoint", "--json")
    )
    site.run("erasure", "hold", "--reason", "Claim 7.")
    assert not site.json("fragment", "erase", "TF-00001", "--as", "human:demo-worker")["erased"]
    site.run("erasure", "release", "HOLD-00001")
    assert not [
        f for f in site.home.rglob("*") if f.is_file() and b"wait for the alarm" in f.read_bytes()
    ]
    site.run("audit", "verify", "--checkpoint", checkpoint)
    site.run("audit", "export", "--out", tmp_path / "chain.json")

    elsewhere = Site(tmp_path / "elsewhere")
    assert elsewhere.json(
        "audit", "verify", "--file", tmp_path / "chain.json", "--checkpoint", checkpoint
    )["verified"]
    assert not (elsewhere.home / "metis.sqlite3").exists()


def test_every_checkpoint_that_is_given_is_checked_with_a_key_made_at_set_up(site, tmp_path):
    site.run("workspace", "create", "wsp_a")
    assert (site.home / "keys" / "checkpoint_key").exists()
    made, good, bad = site.json("audit", "checkpoint"), tmp_path / "good", tmp_path / "bad"
    good.write_text(json.dumps(made))
    bad.write_text(json.dumps(made | {"length": 500}))
    for words in ([bad, "--checkpoint", good], [good, bad]):
        done = site.attempt("audit", "verify", "--checkpoint", *words)
        assert (done.returncode, "bad signature" in done.stdout) == (1, True)


@pytest.mark.only_on("sqlite")  # what it checks opens no database
def test_help_the_version_and_checking_an_export_leave_nothing_behind(site, tmp_path):
    site.run("workspace", "create", "wsp_a")
    (chain := tmp_path / "chain.json").write_text(site.run("audit", "export"))
    (folder := tmp_path / "desk").mkdir()
    env = {name: value for name, value in site.env.items() if name != "METIS_HOME"}

    def run(*words):
        return subprocess.check_output([*site.command, *words], env=env, cwd=folder, text=True)

    assert run("--version").strip() == version("metis-site")
    assert "Read, verify and export" in run("--help")
    assert "Verified" in run("audit", "verify", "--file", chain)
    assert list(folder.iterdir()) == []


def test_a_new_process_can_put_every_action_into_words(site):
    declared = {
        name
        for package in PACKAGES
        for source in (ROOT / package).rglob("*.py")
        for name in re.findall(r'\bAction\(\s*"([\w.]+)"', source.read_text())
    }
    script = "import metis_site; metis_site.setup(); from audit import events as a; "
    assert set(site.python(f"{script} print(*a.ACTIONS)").stdout.split()) == declared != set()
