"""The guard between the official client and a server, in both generations of the protocol."""

import tomllib
from contextlib import asynccontextmanager

import anyio
import mcp_types as types
import pytest
from asgiref.sync import async_to_sync, sync_to_async
from mcp import Client, MCPError
from mcp.server.mcpserver import Context, MCPServer

from audit.refusals import InvalidInput
from metis_site.guard import rules
from metis_site.guard.connections import LocalMetis, RemoteMetis, upstream_at
from metis_site.guard.server import Guard
from tests.plant import ACCOUNT, tables_holding
from tests.site import free_port

FILE = """
[tools.set_valve]
risk_class = "moderate"
context = { equipment_id = "$.pump", equipment_family = "centrifugal_pump", operating_mode = "$.mode" }
[tools.flush]
risk_class = "low"
[tools.read]
guarded = false
"""  # noqa: E501
CLOSE = {"pump": "P-101", "mode": "high_load"}
CHECKS = [{"text": text, "needs_human_check": True} for text in ("It is primed.", "It is cool.")]
YES = types.ElicitResult(action="accept", content={"check_1": True, "check_2": True})


class Scene:
    def __init__(self, plant, mode, file):
        self.mode, self.rules, self.ran = mode, rules.read_rules(file), []
        self.metis = LocalMetis(plant.workspace.pk, run=lambda work: sync_to_async(work)())
        self.server = server = MCPServer("plant", instructions="Mind the pumps.")

        @server.tool()
        def set_valve(pump: str = "P-101", mode: str = "idle", note: str = "") -> dict[str, str]:
            self.ran.append(pump)
            return {"moved": pump}

        @server.tool()
        async def flush(context: Context) -> str:
            try:
                await context.report_progress(1, 4, "Flushing")
                await anyio.sleep_forever()
            finally:
                self.ended.set()

        @server.tool()
        def read(code: int = 0) -> str:
            if code:
                raise MCPError(code, "The bus is down.", {"bus": 2})
            return "4 bar"

        @server.tool()
        def drain() -> str:
            self.ran.append("drain")

    @asynccontextmanager
    async def client(self, person=None):
        async def ask(context, form):
            return await sync_to_async(person)(form)

        async with upstream_at(lambda: Client(self.server, mode=self.mode)) as upstream:
            server = await Guard(self.rules, self.metis, upstream).server()
            async with Client(server, mode=self.mode, elicitation_callback=person and ask) as agent:
                yield agent

    def play(self, *steps, person=None):
        """Each step is a call's arguments, or something that happens between calls."""

        async def run():
            said = []
            async with self.client(person) as agent:
                for step in steps:
                    if callable(step):
                        await sync_to_async(step)()
                    else:
                        tool, arguments = step if isinstance(step, tuple) else ("set_valve", step)
                        result = await agent.call_tool(tool, arguments)
                        said.append(result.content[0].text if result.is_error else "ran")
            return said

        return async_to_sync(run)()


@pytest.fixture(params=["legacy", "auto"])
def scene(request, plant, tmp_path):
    (file := tmp_path / "guard.toml").write_text(FILE)
    return Scene(plant, request.param, file)


def recorded(plant):
    facts = (entry.facts for entry in plant.entries() if "tool" in entry.facts)
    return [(one["tool"], one.get("call") or one["cause"]) for one in facts]


def test_guidance_is_shown_once_to_each_client_and_a_stop_before_the_repeat_holds(plant, scene):
    plant.in_use(use_constraints=[{"text": "Never below 20%.", "needs_human_check": False}])
    secret = {**CLOSE, "note": "zzsecret"}
    shown, *rest = scene.play(secret, secret, secret, {**CLOSE, "mode": "idle"})
    assert (ACCOUNT in shown, "Never below 20%." in shown, rest) == (True, True, ["ran"] * 3)
    stop, lift = lambda: plant.stop("P-101"), lambda: plant.lift("STOP-00001")
    shown, held, released = scene.play(CLOSE, stop, CLOSE, lift, CLOSE)
    assert (ACCOUNT in shown, "casing is cracked" in held, released) == (True, True, "ran")
    assert (len(scene.ran), tables_holding("zzsecret")) == (4, set())


def test_a_twin_call_that_was_sent_before_the_guidance_came_back_does_not_run(plant, scene):
    plant.in_use()

    async def run():
        asking, both, metis = [], anyio.Event(), scene.metis

        async def once_both_have_come(verb, **arguments):
            asking.append(verb)
            both.set() if len(asking) == 2 else await both.wait()
            return await metis(verb, **arguments)

        scene.metis = once_both_have_come
        async with scene.client() as agent, anyio.create_task_group() as calls:
            for _ in range(2):
                calls.start_soon(agent.call_tool, "set_valve", CLOSE)

    async_to_sync(run)()
    assert (scene.ran, recorded(plant)) == ([], [("set_valve", "shown")] * 2)


def test_a_person_confirms_each_check_for_each_call_and_that_is_on_record(plant, scene):
    plant.in_use(use_constraints=CHECKS)
    forms = []
    said = scene.play(CLOSE, CLOSE, CLOSE, person=lambda form: forms.append(form) or YES)
    assert (said[1:], len(forms), "P-101" in forms[0].message) == (["ran", "ran"], 2, True)
    boxes = forms[0].requested_schema["properties"].values()
    assert [box["title"] for box in boxes] == [check["text"] for check in CHECKS]
    assert [call for _, call in recorded(plant)] == ["shown", "asked", "ran", "asked", "ran"]
    assert plant.entries()[-1].facts["verdict"] == "check"


@pytest.mark.parametrize(
    "answer",
    [
        types.ElicitResult(action="decline", content=YES.content),
        types.ElicitResult(action="accept"),
        types.ElicitResult(action="accept", content={"check_1": True, "check_2": False}),
        types.ElicitResult(action="accept", content={"check_1": True, "check_2": "no"}),
    ],
)
def test_anything_less_than_a_yes_to_every_check_is_a_no(plant, scene, answer):
    plant.in_use(use_constraints=CHECKS)
    _, refused = scene.play(CLOSE, CLOSE, person=lambda form: answer)
    assert ("did not confirm" in refused, "It is cool." in refused, scene.ran) == (True, True, [])
    asked, refusal = plant.entries()[-2:]
    assert (refusal.facts["cause"], refusal.facts["retrieval"]) == ("not_confirmed", asked.seq)


def test_a_stop_placed_while_a_person_confirms_holds(plant, scene):
    plant.in_use(use_constraints=CHECKS)
    _, held = scene.play(CLOSE, CLOSE, person=lambda form: plant.stop("P-101") and YES)
    assert ("casing is cracked" in held, scene.ran) == (True, [])


@pytest.mark.parametrize("person", [None, lambda form: types.ElicitResult(action="cancel")])
def test_with_nobody_to_ask_the_checks_go_to_a_lead_whatever_the_model_says(plant, scene, person):
    plant.in_use(use_constraints=CHECKS)
    claiming = {**CLOSE, "confirmed": True, "check_1": True, "check_2": True}
    _, held, released = scene.play(
        CLOSE, claiming, lambda: plant.decide("ESC-00001", action="proceed"), CLOSE, person=person
    )
    assert ("ESC-00001" in held, released, scene.ran) == (True, "ran", ["P-101"])


@pytest.mark.parametrize("scene", ["auto"], indirect=True)
def test_a_confirmation_is_for_one_call_with_those_arguments(plant, scene):
    plant.in_use(use_constraints=CHECKS)

    async def run():
        async with scene.client(lambda form: YES) as agent:

            async def send(arguments, asked=None):
                return await agent.session.call_tool(
                    "set_valve",
                    arguments,
                    input_responses={"metis_checks": YES},
                    request_state=asked and asked.request_state,
                    allow_input_required=True,
                )

            await send(CLOSE)
            other = await send({**CLOSE, "note": "more"}, await send(CLOSE))
            asked = await send(CLOSE)
            return [one.result_type for one in (other, *[await send(CLOSE, asked) for _ in "12"])]

    assert async_to_sync(run)() == ["input_required", "complete", "input_required"]
    assert scene.ran == ["P-101"]


def test_it_fails_closed_and_says_so_on_the_chain(plant, scene):
    said = scene.play({"mode": "idle"}, {"pump": {"id": 1}}, ("drain", {}), ("read", {}))
    assert ("equipment_id" in said[0], "$.pump" in said[0]) == (True, True)
    assert ("does not list it" in said[2], said[3], scene.ran) == (True, "ran", [])
    assert recorded(plant) == [("set_valve", "unclear_situation")] * 2 + [("drain", "not_listed")]


def test_without_metis_only_unguarded_tools_run(scene):
    scene.metis = RemoteMetis(f"http://127.0.0.1:{free_port()}", "metis_key", "wsp_test")
    refused, read = scene.play(CLOSE, ("read", {}))
    assert ("Metis cannot be reached" in refused, read, scene.ran) == (True, "ran", [])


def test_listings_results_errors_progress_and_cancellation_pass_through(plant, scene):
    async def run():
        scene.ended, heard = anyio.Event(), []
        async with scene.client() as agent, Client(scene.server, mode=scene.mode) as direct:
            assert agent.instructions == "Mind the pumps."
            assert (await agent.list_tools()).tools == (await direct.list_tools()).tools[:3]
            assert (await agent.call_tool("set_valve", CLOSE)).structured_content == {
                "moved": "P-101"
            }
            failed = [await one.call_tool("read", {"code": "x"}) for one in (agent, direct)]
            assert (failed[0].is_error, failed[0].content) == (True, failed[1].content)
            with pytest.raises(MCPError, match="The bus is down") as raised:
                await agent.call_tool("read", {"code": 7})
            assert (raised.value.code, raised.value.data) == (7, {"bus": 2})
            with pytest.raises(MCPError, match="There is no tool"):
                await agent.call_tool("zzmade_up", {})

            async def cancel_at(*progress):
                heard.append(progress)
                waiting.cancel()

            with anyio.CancelScope() as waiting:
                await agent.call_tool("flush", {}, progress_callback=cancel_at)
            await scene.ended.wait()
        return heard

    assert async_to_sync(run)() == [(1, 4, "Flushing")]
    assert "zzmade_up" not in plant.chain_text()


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("", "tools is missing"),
        ("[tools.a", "is not TOML"),
        ("[tool.a]", "did you mean tools"),
        ("[tools.a]", "tools.a needs a risk_class"),
        ("[tools.a]\nrisk_class = '$.risk'", "needs a risk_class"),
        ("[tools.a]\nguarded = 'no'", "must be true or false"),
        ("[tools.a]\ngaurded = false", "not a known field"),
        ("[tools.a]\nguarded = false\nrisk_class = 'high'", "would do nothing"),
        ("[tools.a]\nrisk_class = 'low'\ncontext.risk_class = '$.r'", "beside context"),
        ("[tools.a]\nrisk_class = 'low'\ncontext.equipment = '$.p'", "mean equipment_id"),
        ("[tools.a]\nrisk_class = 'low'\ncontext.line = '$.['", "not JSONPath"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, written, cause):
    (file := tmp_path / "guard.toml").write_text(written)
    with pytest.raises(InvalidInput, match=cause):
        rules.read_rules(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_reach_into_arguments_in_a_file_as_windows_saves_it(tmp_path, encoding):
    written = """[tools.a]
        risk_class = "low"
        context.equipment_id = ["$.from", "$.to[*].id"]
        context.environmental_conditions = { heat = "$.at.heat", cold = "4 °C" }"""
    (file := tmp_path / "guard.toml").write_text(written, encoding, newline="\r\n")
    arguments = {"from": "T-1", "to": [{"id": "T-2"}, {"id": "T-3"}], "at": {"heat": 0}}
    assert rules.read_rules(file)["a"].situation(arguments) == {
        "equipment_id": ["T-1", "T-2", "T-3"],
        "environmental_conditions": {"heat": 0, "cold": "4 °C"},
        "risk_class": "low",
    }


def test_a_starting_file_guards_every_tool_at_high_risk():
    odd = {"type": "object", "properties": {"equipment_id": {}, "risk_class": {}, "a\nb": {}}}
    reads = types.ToolAnnotations(read_only_hint=True)
    tool = types.Tool(name="plc.read", input_schema=odd, annotations=reads)
    assert tomllib.loads(rules.starting_file([tool])) == {
        "tools": {"plc.read": {"risk_class": "high", "context": {"equipment_id": "$.equipment_id"}}}
    }
