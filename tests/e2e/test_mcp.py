import json
import subprocess

import httpx2
import pytest

pytestmark = pytest.mark.after_the_demo

PUMP = {"equipment_family": "centrifugal_pump", "operating_mode": "high_load", "risk_class": "low"}
KILN = {"equipment_family": "kiln"}


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def test_the_whole_loop_with_the_command_line_beside_a_running_server(site):
    async def loop(client):
        asked = await call(
            client, "submit_observation", observation_id="K-1", worker="human:kiln-hand",
            work_as_done='{"looks": "like JSON"}', context=json.dumps(KILN),
        )  # fmt: skip
        assert len((await call(client, "list_pending_whispers"))["result"]) == 1
        stored = await call(
            client, "answer_whisper", whisper_id=asked["whisper_id"], response="confirm",
            answered_by="human:kiln-hand", consent="granted",
        )  # fmt: skip
        ref, situation = stored["fragment_id"], {**KILN, "risk_class": "low"}
        assert (await call(client, "retrieve_guidance", context=situation))["guidance"] == []

        for reviewer in ("human:demo-process-reviewer", "human:demo-quality-reviewer"):
            site.run("review", "vote", ref, "--as", reviewer, "--outcome", "promoted_to_advisory",
                     "--summary", "Seen.", "--human-check", "Look first.")  # fmt: skip
        site.run("workspace", "create", "wsp_elsewhere")  # and the agent stays where it was
        task = await call(client, "agent_memory_context", task="feed", context=situation)
        assert task["tacit"][0]["guidance"] == '{"looks": "like JSON"}'
        assert "Look first." in task["required_human_actions"][0]
        assert len((await call(client, "list_tacit_memory"))["result"]) == 2
        assert (await call(client, "check_escalation", task_id="ESC-00001"))["state"] == "open"

        await call(client, "contest_fragment", fragment_id=ref, action="withdraw",
                   raised_by="human:kiln-hand", rationale="Changed my mind.")  # fmt: skip
        result = await call(client, "retrieve_guidance", context=situation)
        assert (result["guidance"], result["withheld"][0]["reason"]) == ([], "consent_withdrawn")
        (last,) = (await call(client, "audit_tail", limit=1))["result"]
        assert (last["seq"], last["from"]) == (result["recorded_at_seq"], "agent:local")
        assert (await call(client, "audit_verify"))["verified"]
        assert (await call(client, "describe_workspace", workspace="wsp_elsewhere"))[
            "pending_whispers"
        ] == 0

    site.over_mcp(loop)


def test_what_is_published_and_what_is_refused(site):
    async def look(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert not [n for n in tools if any(word in n for word in ("vote", "promot", "decide"))]
        assert "$ref" not in json.dumps([[t.input_schema, t.output_schema] for t in tools.values()])
        assert "title" in tools["submit_observation"].input_schema["properties"]
        taxonomy = await client.read_resource("metis://taxonomy")
        assert len(json.loads(taxonomy.contents[0].text)["categories"]) == 17
        governance = await client.read_resource("metis://governance")
        assert "`consent_withdrawn`" in governance.contents[0].text

        assert (await client.list_resource_templates()).resource_templates == []

        from_n8n = {"sessionId": "1", "action": "sendMessage", "role": "", "workspace": ""}
        task = await call(client, "agent_memory_context", task="pump", context=PUMP, **from_n8n)
        (procedure,) = task["procedural"]
        page = await call(client, "read_memory", item_id=procedure["item_id"])
        assert (page["procedural"], page["next_start"]) == ([procedure], None)
        assert (await call(client, "list_tacit_memory", limit=1))["next_offset"] == 1

        before = await call(client, "audit_tail")
        ask = "retrieve_guidance"
        assert "did you mean role" in await refusal(client, ask, context=PUMP, rol="fitter")
        assert "context is not JSON" in await refusal(client, ask, context="{pump")
        assert "context is missing" in await refusal(client, ask)
        assert "no workspace 'x'" in await refusal(client, ask, context=PUMP, workspace="x")
        assert "the limit is 200" in await refusal(client, "audit_tail", limit=201)
        for name, tool in tools.items():
            if tool.annotations.read_only_hint and not tool.input_schema["required"]:
                await call(client, name)
        assert await call(client, "audit_tail") == before

    site.over_mcp(look)


def test_a_key_given_twice_is_refused_over_both_transports(site):
    def request(method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    once = request("tools/call", name="retrieve_guidance", arguments={"context": PUMP})
    twice = once.replace('"risk_class"', '"risk_class": "critical", "risk_class"')
    client = {"name": "test", "version": "1"}
    hello = request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*site.command, "mcp"], env=site.env, **pipes) as server:
        replies = []
        for line in (hello, once, twice):
            print(line, file=server.stdin, flush=True)
            replies.append(json.loads(server.stdout.readline()))

    site.run("member", "add", "agent:line", "--role", "agent")
    key = site.json("key", "create", "agent:line")["key"]
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with site.serving() as served, httpx2.Client(headers=headers, trust_env=False) as http:
        for body in (once.encode(), iter([twice[:99].encode(), twice[99:].encode()])):
            replies.append(http.post(f"{served['url']}/mcp", content=body, timeout=60).json())

    results = [reply["result"] for reply in replies[1:]]
    assert [bool(result.get("isError")) for result in results] == [False, True, False, True]
    assert all("'risk_class' is given twice" in one["content"][0]["text"] for one in results[1::2])
