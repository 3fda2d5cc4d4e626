import subprocess
import sys
import zipfile

from tests.site import PUMP_DEMO, ROOT


def test_the_wheel_runs_away_from_the_checkout(site, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("metis_site-*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    compiled = (tmp_path / "installed/metis_site/locale").glob("*/LC_MESSAGES/django.mo")
    assert sorted(path.parts[-3] for path in compiled) == ["de", "es", "fr", "pl"]
    site.forks = False
    site.env["PYTHONPATH"] = str(tmp_path / "installed")
    site.command = [sys.executable, "-c", "from metis_site.cli import main; main()"]
    assert "installed" in site.python("import metis_site; print(metis_site.__file__)").stdout

    assert "and verifies" in site.run("demo", PUMP_DEMO)
    rules = site.over_mcp(lambda client: client.read_resource("metis://governance"))
    assert rules.contents[0].text.startswith("# How Metis")
