"""Runs `metis` as people do: in other processes, on a home of their own."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

ROOT = Path(__file__).parent.parent
PUMP_DEMO = "manufacturing-pump-vibration"


class Site:
    def __init__(self, home):
        self.home = home
        self.command = [sys.executable, str(ROOT / "manage.py")]
        self.env = {**os.environ, "METIS_HOME": str(home)}
        self.env.pop("DJANGO_SETTINGS_MODULE", None)

    def attempt(self, *words, stdin=None):
        return self._finish([*self.command, *words], stdin)

    def run(self, *words, stdin=None):
        done = self.attempt(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *words, stdin=None):
        return json.loads(self.run(*words, "--json", stdin=stdin))

    def retrieve(self, context):
        return self.json("retrieve", "--context", "-", stdin=json.dumps(context))

    def python(self, source):
        return self._finish([sys.executable, "-c", source])

    def over_mcp(self, conversation):
        """Run `await conversation(client)` against `metis mcp`, with the official client."""
        server = StdioServerParameters(
            command=self.command[0], args=[*self.command[1:], "mcp"], env=self.env
        )

        async def talk():
            async with Client(server) as client:
                return await conversation(client)

        return asyncio.run(talk())

    def _finish(self, command, stdin=None):
        return subprocess.run(
            command,
            env=self.env,
            cwd=self.home.parent,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
