"""The databases of one test run: SQLite's, or with `TEST_DATABASE=postgresql` a throwaway server's.

Migrating takes seconds, so a run does it once and hands out copies. The first process to import
this sets things up, and pytest's workers find them through the environment.
"""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from audit.locks import locked
from tests import postgres

VENDOR = os.environ.get("TEST_DATABASE") or "sqlite"
if VENDOR not in ("sqlite", "postgresql"):
    sys.exit(f"TEST_DATABASE is {VENDOR!r}; give sqlite or postgresql.")

if "PYTEST_XDIST_WORKER" not in os.environ:
    _run = ExitStack()
    atexit.register(_run.close)
    os.environ["TEST_RUN_FOLDER"] = _run.enter_context(
        tempfile.TemporaryDirectory(prefix="metis-tests-", ignore_cleanup_errors=True)
    )
    os.environ["TEST_RUN_SERVER"] = ""
    if VENDOR == "postgresql" and postgres.programs():
        _cluster = _run.enter_context(postgres.cluster(max_connections=300))
        os.environ["TEST_RUN_SERVER"] = _cluster.url

FOLDER = Path(os.environ["TEST_RUN_FOLDER"])
SERVER = postgres.Server(url) if (url := os.environ["TEST_RUN_SERVER"]) else None


@contextmanager
def migrated(home):
    """Give a home its database, empty and up to date. Yields `DATABASE_URL`, blank for SQLite."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if SERVER:
        url = SERVER.create_database(like=_template())
        yield url
        SERVER.drop_database(url)
    else:
        shutil.copy(_template(), home / "metis.sqlite3")
        yield ""


def _template():
    home = FOLDER / "template"
    with locked(FOLDER / "template.lock"):
        if not (note := home / "note").exists():
            url = SERVER.create_database() if SERVER else ""
            env = {**os.environ, "METIS_HOME": str(home), "DATABASE_URL": url}
            env["DJANGO_SETTINGS_MODULE"] = "metis_site.settings"
            manage = Path(__file__).parent.parent / "manage.py"
            subprocess.run([sys.executable, manage, "migrate", "-v0"], env=env, check=True)
            note.write_text(url or str(home / "metis.sqlite3"))
        return note.read_text()
