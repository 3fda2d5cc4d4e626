"""The published `metis-memory` package, in a virtualenv of its own and driven from outside."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from tests.benchmarks import workload
from tests.benchmarks.client import Client
from tests.benchmarks.sites import say
from tests.benchmarks.workload import BASE
from tests.site import eventually, free_port, listens, running

REQUIREMENT = "metis-memory[server]==0.1.6"
WHISPERS_A_WORKER = 5
# Promoting all of 1,000 would take it hours. The rest await review, which only flatters it.
IN_USE_MOST = 350
CAST = {
    "human:admin": "admin",
    "human:quality": "reviewer",
    "human:process": "reviewer",
    "human:lead": "escalation",
    "agent:line": "agent",
}


def install(folder):
    """The path of its `metis` command."""
    if not (program := folder / "bin" / "metis").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", REQUIREMENT], check=True)
    return program


def built(program, kept, fragments):
    if not (home := kept / f"peer-{fragments}").exists():
        say(f"giving the peer {fragments:,} fragments")
        shutil.rmtree(unfinished := home.with_suffix(".unfinished"), ignore_errors=True)
        Peer(program, unfinished).grow(fragments)
        unfinished.rename(home)
    return Peer(program, home)


class Peer:
    def __init__(self, program, home):
        self.program, self.home = program, home
        self.env = {"PATH": os.environ["PATH"], "METIS_HOME": str(home)}
        self.env |= {"METIS_API_KEYS_FILE": str(home / "keys"), "METIS_LOG_LEVEL": "warning"}
        home.mkdir(parents=True, exist_ok=True)

    def run(self, *words):
        done = subprocess.run(
            [self.program, *words], env=self.env, cwd=self.home, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr.splitlines()[-1]
        return done.stdout

    def key(self, uri):
        if not (kept := self.home / f"{uri.replace(':', '-')}.key").exists():
            said = self.run("server", "api-key", "create", "--id", kept.stem, "--uri", uri)
            kept.write_text(said.split()[0])
        return kept.read_text()

    def copy(self, home):
        """It slows with each call that it records, so each run starts from a copy."""
        shutil.copytree(self.home, home)
        return Peer(self.program, home)

    @contextmanager
    def serving(self):
        port = free_port()
        command = [self.program, "server", "run", "--port", str(port), "--log-level", "warning"]
        with (
            (self.home / "log").open("w") as log,
            running(command, env=self.env, cwd=self.home, stdout=log, stderr=log) as server,
        ):
            eventually(lambda: listens(port) or server.poll() is not None)
            assert server.poll() is None, f"The peer did not start; see {log.name}."
            yield Client(port)

    def grow(self, fragments):
        """Capture fragments, and promote them, until it has this many."""
        if not (self.home / "founded").exists():
            named = ["--id", workload.WORKSPACE, "--name", "Bench", "--admin", "human:admin"]
            self.run("server", "workspace", "create", *named)
            (self.home / "founded").touch()
        admin = self.key("human:admin")
        with self.serving() as http:
            for uri, role in CAST.items():
                http.send("PUT", f"{BASE}/members", {"uri": uri, "roles": [role]}, admin)
            held = json.loads(http.send("GET", f"{BASE}/fragments", key=self.key("human:quality")))
            for number, conditions in list(enumerate(workload.conditions(fragments)))[len(held) :]:
                worker = f"human:worker-{number // WHISPERS_A_WORKER}"
                if number % WHISPERS_A_WORKER == 0:
                    http.send("PUT", f"{BASE}/members", {"uri": worker, "roles": ["worker"]}, admin)
                ref = self._capture(http, self.key(worker), number, conditions)
                if number < IN_USE_MOST:
                    self._promote(http, ref)

    def _capture(self, http, key, number, conditions):
        seen = {"work_as_done": workload.ACCOUNT.format(number), "context": conditions}
        asked = http.post(f"{BASE}/observations", {"observation_id": f"OBS-{number}", **seen}, key)
        answer = {"response": "confirm", "consent": "granted"}
        kept = http.post(f"{BASE}/whispers/{asked['whisper_id']}/answer", answer, key)
        return kept["fragment"]["fragment_id"]

    def _promote(self, http, ref):
        vote = {"outcome": "promoted_to_advisory", "summary": "Seen."}
        for uri in ("human:quality", "human:process"):
            terms = {**vote, "use_constraints": [workload.CONSTRAINT]}
            http.post(f"{BASE}/fragments/{ref}/votes", terms, self.key(uri))
