"""The databases of one test run: SQLite's, or with `TEST_DATABASE=postgresql` a throwaway server's.

Each test gets a copy of a template. The first process to import this module sets things up, and
pytest's workers find the folder and the server through the environment.

With `TEST_POOLER=pgbouncer` as well, every connection goes through PgBouncer in transaction mode.
"""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from audit.db.locks import locked
from tests import migrated, pgbouncer, postgres
from tests.site import Site

VENDOR = os.environ.get("TEST_DATABASE") or "sqlite"
if VENDOR not in ("sqlite", "postgresql"):
    sys.exit(f"TEST_DATABASE is {VENDOR!r}; give sqlite or postgresql.")
POOLER = os.environ.get("TEST_POOLER", "")
if (VENDOR, POOLER) not in ((VENDOR, ""), ("postgresql", "pgbouncer")):
    sys.exit("TEST_POOLER can only be pgbouncer, with TEST_DATABASE=postgresql.")
os.environ["DATABASE_POOL_MODE"] = "transaction" if POOLER else ""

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
        if POOLER:
            _cluster.execute("ALTER ROLE ALL SET timezone = 'Asia/Kathmandu'")  # Metis must set UTC
            os.environ["TEST_RUN_POOLER"] = _run.enter_context(pgbouncer.pooler(_cluster)).url

FOLDER = Path(os.environ["TEST_RUN_FOLDER"])
SERVER = postgres.Server(url) if (url := os.environ["TEST_RUN_SERVER"]) else None
if SERVER and POOLER:
    SERVER = pgbouncer.Pooled(os.environ["TEST_RUN_POOLER"], direct=SERVER.url)


@contextmanager
def prepared(home, *command):
    """A home and its database as `metis migrate` leaves them, and then the command if there is one.

    Yields `DATABASE_URL`, which is blank for SQLite.
    """
    with locked(FOLDER / "templates.lock"):
        template = _template(*command)
    url = _copy(template, home)
    yield url
    if url:
        SERVER.drop_database(url)


def _template(*command):
    folder = FOLDER / "-".join(["template", *command])
    if not (folder / "url").exists():
        if command:
            url = _copy(_template(), folder / "home")
            Site(folder / "home", url).run(*command)
        else:
            url = SERVER.create_database() if SERVER else ""
            migrated.migrate(folder / "home", url)
        (folder / "url").write_text(url)
    return folder


def _copy(template, home):
    shutil.copytree(template / "home", home, dirs_exist_ok=True)
    return SERVER.create_database(like=(template / "url").read_text()) if SERVER else ""
