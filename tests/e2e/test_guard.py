"""`metis guard` in a process of its own, between real agents and a plant's server."""

import asyncio
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from metis_site.demo import guarded_pump, mock_pump, story
from tests.site import ROOT, eventually, free_port, listens, running

HERE = Path(__file__).parent
AGENTS_PYTHON = ROOT / ".venv" / "agents" / "bin" / "python"
RECIPE = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "agents.md").read_text(), re.S)[1]
REASON = "The casing is cracked."

pytestmark = pytest.mark.only_on("sqlite")  # tests/retrieval/test_tool_calls.py runs on both


class Works:
    """The demo's guarded pump, with a server whose moves outlast it."""

    def __init__(self, site, folder):
        self.site, self.file = site, folder / "moves"
        self.file.touch()
        site.env |= {"TMPDIR": str(folder), "no_proxy": "127.0.0.1"}
        self.workspace = site.json("demo", guarded_pump.SCENARIO)["workspace"]
        self.server = [sys.executable, str(HERE / "plant_server.py"), str(self.file)]
        self.guard = [*site.command, "guard", str(mock_pump.RULES)]

    def moves(self):
        return [int(line) for line in self.file.read_text().split()]

    def stop(self):
        words = ("--equipment", guarded_pump.PUMP, "--reason", REASON, "--as", story.LEAD)
        return self.site.json("stop", "place", *words)["stop_id"]

    def lift(self, stop):
        self.site.run("stop", "lift", stop, "--reason", "It is mended.", "--as", story.LEAD)

    def key(self):
        self.site.run("member", "add", "agent:line-3", "--role", "agent")
        return self.site.json("key", "create", "agent:line-3")["key"]

    def client(self, *upstream, **env):
        command, *words = [*self.guard, *(upstream or ["--", *self.server])]
        env = {name: value for name, value in (self.site.env | env).items() if value}
        return Client(StdioServerParameters(command=command, args=words, env=env))


@pytest.fixture
def works(site, tmp_path):
    return Works(site, tmp_path)


def to(percent):
    return {"pump": guarded_pump.PUMP, "percent": percent, "mode": "high_load"}


async def set_valve(client, percent):
    return (await client.call_tool("set_valve", to(percent))).content[0].text


@pytest.mark.skipif(not AGENTS_PYTHON.exists(), reason="`.venv/agents` is not installed")
@pytest.mark.parametrize("framework", ["openai_agents", "langgraph", "pydantic_ai"])
def test_a_careless_agent_is_shown_guidance_held_by_a_stop_and_released(works, framework):
    script = [AGENTS_PYTHON, HERE / "careless_agents.py", framework]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with running(
        [*script, *works.guard, "--", *works.server], env=works.site.env, **pipes
    ) as agent:

        def call(percent):
            print(json.dumps(to(percent)), file=agent.stdin, flush=True)
            return json.loads(agent.stdout.readline())

        assert "Work the pump" in agent.stdout.readline()
        assert (guarded_pump.ACCOUNT in call(0), works.moves()) == (True, [])
        assert ("Moved." in call(90), works.moves()) == (True, [90])
        stop = works.stop()
        assert (REASON in call(0), works.moves()) == (True, [90])
        works.lift(stop)
        if framework == "langgraph":  # with no lasting connection, it is shown before each move
            assert guarded_pump.ACCOUNT in call(80)
        assert ("Moved." in call(80), works.moves()) == (True, [90, 80])
        agent.communicate(timeout=60)
        assert agent.returncode == 0


def test_a_server_that_dies_in_a_call_is_started_again_and_the_call_is_not_repeated(works):
    async def run():
        async with works.client() as agent:
            said = [await set_valve(agent, percent) for percent in (0, -1, 90)]
            return *said, (await agent.call_tool("read_valve", {})).content[0].text

    _, lost, again, settings = asyncio.run(run())
    assert ("may or may not have run" in lost, again, works.moves()) == (True, "Moved.", [-1, 90])
    assert settings == "It can see []."


def test_metis_and_the_server_may_be_on_the_network_and_nothing_runs_without_metis(works):
    key, port = works.key(), free_port()

    async def run():
        serving = works.site.serving()
        remote = {"METIS_URL": serving.__enter__()["url"], "METIS_KEY": key, "METIS_HOME": ""}
        async with works.client("--url", f"http://127.0.0.1:{port}/mcp", **remote) as agent:
            try:
                said = [await set_valve(agent, percent) for percent in (0, 90)]
            finally:
                serving.__exit__(None, None, None)
            return *said, await set_valve(agent, 80)

    with works.site.running([*works.server, str(port)]):
        eventually(lambda: listens(port))
        shown, ran, refused = asyncio.run(run())
    assert (guarded_pump.ACCOUNT in shown, ran, works.moves()) == (True, "Moved.", [90])
    assert "Metis cannot be reached" in refused


def test_the_recipe_in_the_docs_guards_a_plain_function(works, monkeypatch):
    monkeypatch.setenv("METIS_KEY", works.key())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    moves, recipe = [], {}
    with works.site.serving() as server:
        monkeypatch.setenv("METIS_URL", server["url"])
        exec(RECIPE, recipe)
        recipe["move_valve"] = lambda pump, percent: moves.append(percent)
        assert (guarded_pump.ACCOUNT in recipe["set_valve"](**to(0)), moves) == (True, [])
        recipe["set_valve"](**to(90))
        stop = works.stop()
        assert (REASON in recipe["set_valve"](**to(0)), moves) == (True, [90])
        works.lift(stop)
        recipe["set_valve"](**to(80))
        with pytest.raises(OSError, match="422"):
            recipe["set_valve"](**to(0) | {"pump": ""})
    with pytest.raises(OSError, match="refused"):
        recipe["set_valve"](**to(0))
    assert moves == [90, 80]


def test_init_writes_a_starting_file_once(site, tmp_path):
    file, server = tmp_path / "guard.toml", ("--", sys.executable, "-m", mock_pump.__name__)
    site.run("guard", "init", "--out", str(file), *server)
    rule = {"risk_class": "high", "context": {}}
    assert tomllib.loads(file.read_text()) == {"tools": {"set_valve": rule, "read_valve": rule}}
    assert "File exists" in site.attempt("guard", "init", "--out", str(file), *server).stderr
