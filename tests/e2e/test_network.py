"""Real clients against a running `metis serve`."""

import asyncio
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.plant import AT_THE_PUMP

pytestmark = pytest.mark.after_the_demo

HERE = "/v1/workspaces/wsp_pump_1"
PING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def key_for(site, uri, *roles):
    site.run("member", "add", uri, "--role", *roles)
    return {"Authorization": "Bearer " + site.json("key", "create", uri)["key"]}


@pytest.fixture
def url(site, workers):
    with site.serving("serve", "--workers", workers) as server:
        yield server["url"]


def over_http(url, headers, conversation, **options):
    async def talk():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
        ):
            return await conversation(client)

    return asyncio.run(talk())


@pytest.mark.parametrize("workers", ["1"])
def test_every_door_gives_the_same_decision(site, url):
    key = key_for(site, "agent:line", "agent")
    changes = [{}, {"risk_class": "High"}, {"operating_mode": None}, {"equipment_family": "kiln"}]
    situations = [AT_THE_PUMP | change for change in changes]

    site.retrieve(situations[1])  # an open escalation bears on later calls, so every door meets it

    async def ask(client):
        calls = [await client.call_tool("retrieve_guidance", {"context": s}) for s in situations]
        return [call.structured_content for call in calls]

    with httpx2.Client(base_url=url, headers=key, trust_env=False, timeout=60) as http:
        doors = [
            [http.post(f"{HERE}/retrieve", json={"context": s}).json() for s in situations],
            over_http(url, key, ask),
            over_http(url, key, ask, mode="legacy"),
            site.over_mcp(ask),
            [site.retrieve(situation) for situation in situations],
        ]
    assert len({result.pop("recorded_at_seq") for door in doors for result in door}) == 20
    assert doors == [doors[0]] * len(doors)
    assert [(r["verdict"], bool(r["guidance"]), r["missing_context"]) for r in doors[0]] == [
        ("wait", True, []),
        ("wait", False, []),
        ("wait", False, ["operating_mode"]),
        ("go", False, []),
    ]
    assert [bool(r["escalation_task_id"]) for r in doors[0]] == [False, True, False, False]


@pytest.mark.parametrize("workers", ["2"])
def test_remote_mcp_knows_its_caller_and_guards_its_door(site, url):
    key = key_for(site, "agent:line", "agent")

    async def look(client):
        tools = {tool.name for tool in (await client.list_tools()).tools}
        mine = (await client.call_tool("list_workspaces", {})).structured_content["result"]
        return tools, mine, await client.call_tool("list_pending_whispers", {})

    tools, mine, whispers = over_http(url, key, look)
    local = {tool.name for tool in site.over_mcp(lambda client: client.list_tools()).tools}
    for_others = {
        "submit_observation",
        "list_pending_whispers",
        "answer_whisper",
        "contest_fragment",
    }
    assert (local - tools, tools - local) == (for_others, {"list_workspaces"})
    assert mine[0]["your_roles"] == ["agent"]
    site.run("member", "add", "agent:line", "--role", "agent", "capture")
    more = over_http(url, key, lambda client: client.list_tools()).tools
    assert {tool.name for tool in more} - tools == {"submit_observation"}
    assert "relay role" in whispers.content[0].text

    accept = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    with httpx2.Client(base_url=url, headers=key | accept, trust_env=False, timeout=60) as http:
        plain = http.post("/mcp", json=PING)
        assert (plain.status_code, "mcp-session-id" in plain.headers) == (200, False)
        for header, status in (
            ({"Authorization": ""}, 401),
            ({"Host": "other.invalid"}, 421),
            ({"Origin": "http://other.invalid"}, 403),
        ):
            assert http.post("/mcp", json=PING, headers=header).status_code == status
        for body in (b"{", b"[" * 100_000, b'{"id": "\\ud800"}', b"\xff", b" " * 1_000_001):
            assert 400 <= http.post("/mcp", content=body).status_code < 500
        chunks = iter([b'{"context": ', b'{"risk_class": "low"}}'])
        assert http.post(f"{HERE}/retrieve", content=chunks).status_code == 200
        assert http.get("/static/metis/metis.css").status_code == 200
        site.run("key", "revoke", site.json("key", "list")[0]["id"])
        assert http.post("/mcp", json=PING).status_code == 401


@pytest.mark.mainly_on_postgresql  # which refuses more values than SQLite does
def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(site, tmp_path):
    roles = ("worker", "reviewer", "escalation", "admin", "agent", "capture", "relay")
    key = key_for(site, "human:every-role", *roles)
    site.env["METIS_VERIFY_RATE_LIMIT"] = "10000"
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.workspace" = "wsp_pump_1"\n')
    conformance = (
        f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")
    )
    checks = ",".join(["not_a_server_error", *conformance])
    with site.serving() as server:
        done = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"), "run", f"{server['url']}/v1/schema",
                "--header", f"Authorization: {key['Authorization']}", "--checks", checks,
                "--seed", "1", "--max-examples", "12", "--phases", "examples,fuzzing",
                "--generation-database", "none", "--suppress-health-check", "all",
            ],
            cwd=tmp_path, capture_output=True, text=True, timeout=800,
        )  # fmt: skip
    assert done.returncode == 0, done.stdout.partition("= WARNINGS =")[0][-4_000:]
    assert "retrieval.answered" in site.run(
        "audit", "read", "--offset", "45", "--limit", "1000", "--json"
    )
