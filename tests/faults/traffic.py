"""Agents that keep asking at every door while something goes wrong."""

import json
import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2

from tests.plant import AT_THE_PUMP
from tests.site import eventually

WORKSPACE = "wsp_pump_1"
UNAVAILABLE = "try again"


def _request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def _retrieval(context):
    return _request("tools/call", name="retrieve_guidance", arguments={"context": context})


def _tool_answer(reply):
    result = reply["result"]
    if result.get("isError"):
        assert UNAVAILABLE in result["content"][0]["text"], reply
    return result.get("structuredContent")


def _is_unavailable(response):
    if response.status_code == 503:
        assert UNAVAILABLE in response.text
        assert response.headers["Retry-After"]
        return True
    assert response.status_code == 200, response.text
    return False


class LocalAgent:
    """One long-lived `metis mcp`. Like each door, it gives the answer, or None for a clear 503."""

    def __init__(self, process, to_it, from_it):
        self.process, self.to_it, self.from_it = process, to_it, from_it
        me = {"name": "tests", "version": "1"}
        self.send(
            _request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        )
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}),
              file=to_it, flush=True)  # fmt: skip

    def send(self, message):
        print(json.dumps(message), file=self.to_it, flush=True)
        return json.loads(self.from_it.readline())

    def __call__(self, context=AT_THE_PUMP):
        return _tool_answer(self.send(_retrieval(context)))


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading), os.fdopen(writing, "w")


@contextmanager
def local_agent(site):
    (stdin, to_it), (from_it, stdout) = _pipe(), _pipe()
    with (
        tempfile.TemporaryFile("w+") as errors,
        site.running([*site.command, "mcp"], stdin=stdin, stdout=stdout, stderr=errors) as process,
        to_it,
        from_it,
    ):
        stdin.close(), stdout.close()  # so that its death ends a read
        yield LocalAgent(process, to_it, from_it)
        errors.seek(0)
        assert "Traceback" not in (log := errors.read()), log


class RemoteAgent:
    def __init__(self, url, key):
        headers = {"Authorization": f"Bearer {key}"}
        headers["Accept"] = "application/json, text/event-stream"
        # A new connection for each call, so that every web worker gets some.
        limits = httpx2.Limits(max_keepalive_connections=0)
        options = {"headers": headers, "limits": limits, "trust_env": False, "timeout": 60}
        self.http = httpx2.Client(base_url=url, **options)

    def rest(self, context=AT_THE_PUMP, workspace=WORKSPACE):
        response = self.http.post(f"/v1/workspaces/{workspace}/retrieve", json={"context": context})
        return None if _is_unavailable(response) else response.json()

    def mcp(self, context=AT_THE_PUMP):
        response = self.http.post("/mcp", json=_retrieval(context))
        return None if _is_unavailable(response) else _tool_answer(response.json())


def new_agents_key(site):
    site.run("member", "add", "agent:line", "--role", "agent")
    return site.json("key", "create", "agent:line")["key"]


@contextmanager
def every_door(site, key, workers=2):
    """Web workers and a `metis mcp`, with an agent asking at each door all the while."""
    with site.serving("serve", "--workers", str(workers)) as server, local_agent(site) as local:
        remote = RemoteAgent(server["url"], key)
        with asking({"REST": remote.rest, "remote MCP": remote.mcp, "local MCP": local}) as traffic:
            traffic.remote = remote
            yield traffic


class Traffic:
    def __init__(self, doors):
        self.doors, self.answers = doors, {name: [] for name in doors}
        self.stopped, self.loops = threading.Event(), []

    def keep_asking(self, name):
        while not self.stopped.is_set():
            self.answers[name].append(self.doors[name]())
            time.sleep(0.1)

    def until_each_door(self, *, answers, times=3):
        """Wait until every door has answered, or else refused, so many more times in a row."""
        seen = {name: len(got) for name, got in self.answers.items()}

        def is_so():
            for loop in self.loops:
                assert not loop.done(), loop.result()
            newest = (got[seen[name] :][-times:] for name, got in self.answers.items())
            return all([bool(answer) for answer in got] == [answers] * times for got in newest)

        eventually(is_so)

    def check_all_is_on_record(self, site):
        answered = [answer for got in self.answers.values() for answer in got if answer]
        check_on_record(site, answered)
        refused = sum(got.count(None) for got in self.answers.values())
        print(f"{len(answered)} answers, all on record; {refused} clear refusals")
        return answered, refused


@contextmanager
def asking(doors):
    traffic = Traffic(doors)
    with ThreadPoolExecutor(len(doors)) as pool:
        traffic.loops = [pool.submit(traffic.keep_asking, name) for name in doors]
        try:
            traffic.until_each_door(answers=True)
            yield traffic
        finally:
            traffic.stopped.set()
    for loop in traffic.loops:
        loop.result()


def check_on_record(site, answers):
    """Each answer has an entry of its own that names what it served, and the chain verifies."""
    rows = site.sql(
        f"SELECT seq, text FROM audit_entry "
        f"WHERE workspace_id = '{WORKSPACE}' AND action = 'retrieval.answered'"
    )
    recorded = {seq: json.loads(text)["params"]["input"]["served"] for seq, text in rows}
    for answer in answers:
        served = recorded.pop(answer["recorded_at_seq"])
        assert [one["id"] for one in served] == [one["fragment_id"] for one in answer["guidance"]]
    assert site.json("audit", "verify")["verified"]
