"""A throwaway PostgreSQL cluster on loopback. It needs neither pytest nor Django.

with cluster(fsync=True) as postgres:
    url = postgres.create_database()
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

# What `pg_ctl stop --mode` sends. After "immediate", the next start recovers as from a crash.
STOPS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


def programs():
    """The folder of PostgreSQL's programs, or None. Debian keeps them off the path."""
    if on_the_path := shutil.which("initdb"):
        return Path(on_the_path).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((p.parent for p in debian), key=lambda p: float(p.parent.name), default=None)


class Server:
    """Any running server, known by the URL of one of its databases."""

    def __init__(self, url):
        self.url = url

    def create_database(self, like=None):
        """The URL of a new database: empty, or a copy of the idle one at the URL `like`."""
        name = f"metis_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {_name_in(like) if like else 'template0'}")
        return urlsplit(self.url)._replace(path=f"/{name}").geturl()

    def create_owned_database(self):
        """The URL of a new database, as an owner who is no superuser."""
        name, password = f"metis_{secrets.token_hex(6)}", secrets.token_hex(12)
        self.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
        self.execute(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgres://{name}:{password}@{urlsplit(self.url).netloc.split('@')[-1]}/{name}"

    def drop_database(self, url):
        self.execute(f"DROP DATABASE IF EXISTS {_name_in(url)} WITH (FORCE)")

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)


class Cluster(Server):
    def __init__(self, folder, options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        password = secrets.token_hex(12)  # any user of this machine can reach loopback
        super().__init__(f"postgres://metis:{password}@127.0.0.1:{port}/postgres")
        self.data, self.log, self.process = folder / "data", folder / "log", None
        self.options = {"listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        self.options |= {"port": port, **options}
        if os.environ.get("TEST_POOLER"):  # Metis then leaves this to the server
            self.options.setdefault("lock_timeout", "10s")

        self._as_owner = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            self._as_owner |= {"user": "nobody", "group": 65_534, "extra_groups": []}
        (folder / "password").write_text(password)
        (folder / "password").chmod(0o644)
        made = subprocess.run(
            [
                programs() / "initdb", "--pgdata", self.data, "--username", "metis",
                "--pwfile", "password", "--auth", "scram-sha-256", "--encoding", "UTF8",
                "--no-locale", "--no-sync", "--data-checksums",
                # Sort as a real site's database does, which is not by code point.
                "--locale-provider", "icu", "--icu-locale", "en-GB",
            ],
            capture_output=True, text=True, **self._as_owner,
        )  # fmt: skip
        assert made.returncode == 0, made.stderr

    def start(self, under=()):
        """Returns once it takes connections. As our own child, it gets our Ctrl-C too."""
        options = [f"--{name}={value}" for name, value in self.options.items()]
        with self.log.open("a") as log:
            command = [*under, programs() / "postgres", "-D", self.data, *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner)
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.execute("SELECT 1")
            except psycopg.OperationalError:
                is_starting = self.process.poll() is None and time.monotonic() < deadline
                assert is_starting, self.log.read_text()
                time.sleep(0.05)

    def stop(self, mode="fast"):
        if self.process:
            self.process.send_signal(STOPS[mode])
            self.process.wait(120)


@contextmanager
def cluster(*, fsync=False, **options):
    """Further options are the server's own, as `shared_buffers="1GB"`."""
    assert programs(), "PostgreSQL is not installed"
    if not fsync:
        options = {"fsync": "off", "full_page_writes": "off", **options}
    with tempfile.TemporaryDirectory(prefix="metis-postgres-") as folder:
        postgres = Cluster(Path(folder), options)
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.stop("immediate")


def copy_database(source, target):
    """From one server to another."""
    restore(target, dump(source))


def dump(url):
    return subprocess.check_output([programs() / "pg_dump", "--format=custom", url])


def schema(url):
    return subprocess.check_output([programs() / "pg_dump", "--schema-only", url], text=True)


def restore(url, dumped):
    subprocess.run([programs() / "pg_restore", "--dbname", url], input=dumped, check=True)


def _name_in(url):
    return urlsplit(url).path.lstrip("/")
