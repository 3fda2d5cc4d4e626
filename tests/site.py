"""Runs `metis` as people do: in other processes, on a home of their own."""

import asyncio
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pytest

from tests import forkserver

ROOT = Path(__file__).parent.parent
PACKAGES = ("audit", "fragments", "review", "retrieval", "metis_site")
PUMP_DEMO = "manufacturing-pump-vibration"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=60):
    """Wait for another process. The limit only stops a hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def program(*names):
    """The path of a program that a group of tests needs. In CI, a skip is a failure."""
    for path in filter(None, map(shutil.which, names)):
        return path
    return pytest.skip(f"{names[0]} is not installed")


def chromium():
    """The headless shell is the same engine, and takes a third of the work to start."""
    return program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@contextmanager
def running(command, start=subprocess.Popen, **options):
    process = start(command, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Site:
    forks = True  # whether its commands come from the fork server, or start a new interpreter

    def __init__(self, home, database_url=""):
        """With no URL it is on SQLite, whose file the first command creates."""
        self.home = home
        self.command = [sys.executable, str(ROOT / "manage.py")]
        self.env = {**os.environ, "METIS_HOME": str(home)}
        self.env |= {"DATABASE_URL": database_url} if database_url else {}
        for name in ("DJANGO_SETTINGS_MODULE", "PYTHONDONTWRITEBYTECODE"):
            self.env.pop(name, None)

    def connect(self):
        if url := self.env.get("DATABASE_URL"):
            return closing(psycopg.connect(url, autocommit=True))
        return closing(sqlite3.connect(self.home / "metis.sqlite3", 30, isolation_level=None))

    def sql(self, statement):
        with self.connect() as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def backdate(self, task, minutes):
        """Have an escalation wait that long."""
        since = datetime.now(UTC) - timedelta(minutes=minutes)
        zone = "+00" if "DATABASE_URL" in self.env else ""
        self.sql(
            f"UPDATE retrieval_escalation SET waiting_since = '{since:%F %T}{zone}' "
            f"WHERE number = {int(task.removeprefix('ESC-'))}"
        )

    def attempt(self, *words, stdin=None):
        return self._finish([*self.command, *words], stdin)

    def run(self, *words, stdin=None):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr or done.stdout
        return done.stdout

    def json(self, *words, stdin=None):
        return json.loads(self.run(*words, "--json", stdin=stdin))

    def retrieve(self, context):
        return self.json("retrieve", "--context", "-", stdin=json.dumps(context))

    @contextmanager
    def serving(self, *words):
        """Run `metis serve`, or another command that serves, and give what it printed."""
        port, log = free_port(), self.home.parent / "server.log"
        command = [*self.command, *(words or ["serve"]), "--port", str(port), "--json"]
        with (
            tempfile.TemporaryFile("w+") as out,
            log.open("w") as errors,
            self.running(command, stdout=out, stderr=errors) as server,
        ):
            eventually(lambda: listens(port) or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            out.seek(0)
            yield json.load(out)
        assert "Traceback" not in log.read_text(), log.read_text()

    @contextmanager
    def running(self, command, forks=True, **options):
        """Run a command in this site's environment. Its streams, if given, must be files."""
        forks = forks and self.forks and command[0] == sys.executable
        start = forkserver.Process if forks else subprocess.Popen
        with Path(os.devnull).open() as nothing:
            streams = {"stdin": nothing, "stdout": sys.__stdout__, "stderr": sys.__stderr__}
            options = {"env": self.env, "cwd": self.home.parent, **streams, **options}
            with running(command, start, **options) as process:
                yield process

    def python(self, source, forks=False):
        """By default in a new interpreter, which has imported nothing yet."""
        return self._finish([sys.executable, "-c", source], forks=forks)

    def over_mcp(self, conversation):
        """Run `await conversation(client)` against `metis mcp`, with the official client."""
        from mcp import Client, StdioServerParameters  # a second that most runs can save

        server = StdioServerParameters(
            command=self.command[0], args=[*self.command[1:], "mcp"], env=self.env
        )

        async def talk():
            async with Client(server) as client:
                return await conversation(client)

        with ThreadPoolExecutor(1) as pool:  # Playwright keeps a loop running in this thread
            return pool.submit(asyncio.run, talk()).result()

    def _finish(self, command, stdin=None, forks=True):
        with (
            tempfile.TemporaryFile("w+") as given,
            tempfile.TemporaryFile("w+") as out,
            tempfile.TemporaryFile("w+") as errors,
        ):
            given.write(stdin or "")
            given.seek(0)
            with self.running(command, forks, stdin=given, stdout=out, stderr=errors) as process:
                status = process.wait(120)
            out.seek(0), errors.seek(0)
            return subprocess.CompletedProcess(command, status, out.read(), errors.read())
