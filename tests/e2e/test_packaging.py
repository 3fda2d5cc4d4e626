"""The wheel, away from the checkout."""

import os
import re
import shlex
import subprocess
import sys
import zipfile

import pytest

from tests.site import PUMP_DEMO, ROOT

METIS = [sys.executable, "-c", "from metis_site.cli import main; main()"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("metis_site-*.whl"))) as wheel:
        wheel.extractall(folder / "installed")
    return folder / "installed"


def test_the_wheel_runs_away_from_the_checkout(site, installed):
    compiled = (installed / "metis_site/locale").glob("*/LC_MESSAGES/django.mo")
    assert sorted(path.parts[-3] for path in compiled) == ["de", "es", "fr", "pl"]
    site.forks = False
    site.env["PYTHONPATH"] = str(installed)
    site.command = METIS
    assert "installed" in site.python("import metis_site; print(metis_site.__file__)").stdout

    assert "and verifies" in site.run("demo", PUMP_DEMO)
    rules = site.over_mcp(lambda client: client.read_resource("metis://governance"))
    assert rules.contents[0].text.startswith("# How Metis")


def test_your_first_week_runs_as_it_is_written(installed, tmp_path):
    """Each `sh` block is run, and each line of a `text` block is in the output before it."""
    programs, folder = tmp_path / "bin", tmp_path / "empty"
    programs.mkdir()
    folder.mkdir()
    for name, command in {"metis": METIS, "python": [sys.executable]}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (programs / name).chmod(0o755)
    env = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(installed)}

    page, printed = (ROOT / "docs" / "first-week.md").read_text(), ""
    for kind, block in re.findall(r"```(sh|text)\n(.*?)```", page, re.S):
        if kind == "text":
            assert [line for line in block.splitlines() if line not in printed] == [], printed
            continue
        shell = ["bash", "-eo", "pipefail", "-c", block]
        done = subprocess.run(shell, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        printed = done.stdout
    assert "% open" not in printed, "the valve moved under a stop"
