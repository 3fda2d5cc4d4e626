"""Saves what a release stores and offers, for the tests of each later release.

Run it once for a release, and never change an earlier file: python -m tests.releases.save VERSION
The keys in the homes were made for them, and open nothing else.
"""

import json
import lzma
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests import postgres

HERE = Path(__file__).parent


def save(version):
    _save_apart(f"{version}.tar.xz")
    with postgres.cluster() as server:
        _save_apart(f"{version}.postgresql.tar.xz", server.create_database())
    listed = subprocess.check_output([sys.executable, HERE / "interface.py"])
    with lzma.open(HERE / f"{version}.interface.xz", "x") as kept:
        kept.write(listed)
    with (HERE / f"{version}.example.txt").open("x") as kept:
        kept.write(example()[0])


def example():
    """The script in docs/python.md, and what it prints."""
    page = (HERE.parent.parent / "docs" / "python.md").read_text()
    return [page.partition(f"```{kind}\n")[2].partition("```")[0] for kind in ("python", "text")]


def _save_apart(name, url=""):
    """Django can be set up for one database only."""
    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, "METIS_HOME": home} | ({"DATABASE_URL": url} if url else {})
        subprocess.run([sys.executable, "manage.py", "migrate", "-v0"], env=env, check=True)
        source = f"from tests.releases import save; save.save_home({name!r})"
        subprocess.run([sys.executable, "-c", source], env=env, check=True)


def save_home(name):
    import metis_site

    metis_site.setup()
    from django.apps import apps
    from django.db import connection

    from audit.chain.governed import Governed
    from metis_site.ops import background
    from tests.releases.furnishing import furnish

    home, url = Path(os.environ["METIS_HOME"]), os.environ.get("DATABASE_URL")
    background.wake = lambda: None  # so that the outbox is saved with mail in it
    (home / "expected.json").write_text(json.dumps(furnish(), indent=2))
    empty = [m for m in apps.get_models() if issubclass(m, Governed) and not m.objects.exists()]
    assert not empty, empty
    connection.cursor().execute("VACUUM")
    connection.close()
    database = "postgresql.dump" if url else "metis.sqlite3"
    if url:
        (home / database).write_bytes(postgres.dump(url))
    with tarfile.open(HERE / name, "x:xz") as archive:
        for part in (database, "ledgers", "keys", "expected.json"):
            archive.add(home / part, part)


if __name__ == "__main__":
    save(sys.argv[1])
