"""The sites that are measured. Each is built once on SQLite and kept; a run works on copies."""

import hashlib
import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

import psycopg

from tests import migrated
from tests.benchmarks import workload
from tests.benchmarks.client import Client
from tests.site import ROOT, Site, free_port, listens

_SHAPED_BY = ("*/migrations/0*.py", "tests/benchmarks/stocking.py", "tests/benchmarks/workload.py")


def say(doing):
    print(f"{time.strftime('%H:%M:%S')} {doing}", file=sys.stderr, flush=True)


class BenchSite(Site):
    forks = False  # a fork's start and memory are not those of a real process

    def __init__(self, home, fragments=0, database_url=""):
        super().__init__(home, database_url)
        self.env |= {"DJANGO_SETTINGS_MODULE": "tests.benchmarks.settings", "PYTHONPATH": str(ROOT)}
        self.env |= dict.fromkeys(("METIS_RATE_LIMIT", "METIS_VERIFY_RATE_LIMIT"), "1000000")
        self.fragments = fragments

    def inside(self, function, *arguments):
        command = [sys.executable, "-m", "tests.benchmarks.inside", function]
        with tempfile.TemporaryFile() as printed:
            with self.running([*command, *map(json.dumps, arguments)], stdout=printed) as process:
                assert process.wait() == 0, f"{function} failed"
            printed.seek(0)
            return json.load(printed)

    def prepare(self):
        prepared = self.inside("probes.prepare")
        self.key, self.pages = prepared["key"], prepared["pages"]
        self.situations = workload.situations(self.fragments)
        return self

    @contextmanager
    def started(self):
        """`metis serve`, as it comes: one process."""
        self.port = free_port()
        command = [*self.command, "serve", "--port", str(self.port)]
        with tempfile.TemporaryFile() as out, self.running(command, stdout=out) as self.process:
            while not listens(self.port):
                assert self.process.poll() is None, "the server stopped"
                time.sleep(0.005)
            self.http = Client(self.port)
            yield self

    def ask(self, route="retrieve", http=None, **more):
        body = {"context": next(self.situations)} | more
        answer = (http or self.http).post(f"{workload.BASE}/{route}", body, self.key)
        assert len(answer.get("guidance", answer.get("tacit"))) == workload.SERVED, answer

    def floor(self, http=None):
        (http or self.http).post("/floor", {"context": next(self.situations)}, self.key)

    def bytes_stored(self):
        """In the database's tables and indexes, and in the ledger."""
        ((size,),) = self.sql(
            "SELECT pg_database_size(current_database())"
            if self.env.get("DATABASE_URL")
            else "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return size + (self.home / "ledgers" / f"{workload.WORKSPACE}.jsonl").stat().st_size

    def megabytes(self):
        """The most that the server has held in memory, as Linux reports it."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1_024 / 1e6


def built(kept, fragments, entries):
    """Built again when its tables or workload change, and each day, since it has dates in it."""
    files = (path for pattern in _SHAPED_BY for path in sorted(ROOT.glob(pattern)))
    shape = b"".join(path.read_bytes().partition(b"\n")[2] for path in files)  # line 1 has a time
    digest = hashlib.sha256(shape + str(date.today()).encode()).hexdigest()[:12]  # noqa: DTZ011
    home = kept / f"metis-{fragments}-{entries}-{digest}"
    if not home.exists():
        say(f"building {fragments:,} fragments and {entries:,} entries")
        for stale in kept.glob(f"metis-{fragments}-{entries}-*"):
            shutil.rmtree(stale)
        unfinished = home.with_suffix(".unfinished")
        migrated.migrate(unfinished)
        BenchSite(unfinished).inside("stocking.build", fragments, entries)
        unfinished.rename(home)
    return home


def copy(source, home, fragments, postgres=None):
    """A site of its own with the same rows, on SQLite or in a new database of that server."""
    left_out = shutil.ignore_patterns("metis.sqlite3*") if postgres else None
    shutil.copytree(source, home, ignore=left_out)
    site = BenchSite(home, fragments, postgres.create_database() if postgres else "")
    if postgres:
        site.run("migrate")
        _load(source / "metis.sqlite3", site.env["DATABASE_URL"])
    os.sync()  # or the copy would still be going to disk while commits are timed
    return site.prepare()


def _load(sqlite_file, url):
    with closing(sqlite3.connect(sqlite_file)) as old, psycopg.connect(url, autocommit=True) as new:
        new.execute("SET timezone = 'UTC'; SET session_replication_role = replica")  # in any order
        tables = new.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for (table,) in tables.fetchall():
            new.execute(f"DELETE FROM {table}")
            rows = old.execute(f"SELECT * FROM {table}")
            columns = [f'"{name}"' for name, *_ in rows.description]
            with new.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copying:
                for row in rows:
                    copying.write_row(row)
        counted = "SELECT table_name, column_name FROM information_schema.columns"
        for table, column in new.execute(f"{counted} WHERE is_identity = 'YES'").fetchall():
            sequence = f"pg_get_serial_sequence('{table}', '{column}')"
            new.execute(f"SELECT setval({sequence}, max({column})) FROM {table}")
        new.execute("VACUUM ANALYZE")  # as autovacuum would have
        new.execute("CHECKPOINT")
