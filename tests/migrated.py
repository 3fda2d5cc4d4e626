"""Migrating takes seconds, so its result is kept between runs until the schema changes."""

import hashlib
import re
import shutil
import sqlite3
import sys
from pathlib import Path

from audit.db.locks import locked
from tests import postgres
from tests.site import PACKAGES, ROOT, Site

_KEPT = ROOT / ".pytest_cache" / "migrated"
_SHAPES_THE_SCHEMA = re.compile(
    rb"django\.db.*migrations|post_migrate|triggers\.watch|CREATE [A-Z]"
)


def migrate(home, url=""):
    """Leave a new home and its empty database as `metis migrate` would. No URL means SQLite."""
    vendor = "postgresql" if url else "sqlite"
    kept = _KEPT / vendor / _schema_digest()
    _KEPT.mkdir(parents=True, exist_ok=True)
    home.parent.mkdir(parents=True, exist_ok=True)
    with locked(_KEPT / f"{vendor}.lock"):
        if kept.exists():
            shutil.copytree(kept / "home", home)
            if url:
                postgres.restore(url, (kept / "dump").read_bytes())
        else:
            Site(home, url).run("migrate")
            shutil.rmtree(kept.parent, ignore_errors=True)
            shutil.copytree(home, (draft := kept.with_name("draft")) / "home")
            if url:
                (draft / "dump").write_bytes(postgres.dump(url))
            draft.rename(kept)


def _schema_digest():
    """Changes with what is installed, any migration, and any module that makes a trigger."""
    # A package's folder is named for its version, which is quicker to read than its metadata.
    installed = sorted(one.name for folder in sys.path for one in Path(folder).glob("*.dist-info"))
    programs = sys.version, sqlite3.sqlite_version, postgres.programs()
    digest = hashlib.sha256(repr((installed, programs)).encode())
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        if _SHAPES_THE_SCHEMA.search(source := path.read_bytes()) or "migrations" in path.parts:
            digest.update(bytes(path) + source)
    return digest.hexdigest()
