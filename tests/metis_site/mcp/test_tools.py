"""The tools as models and their clients use them."""

import copy
import json

import jsonschema
import pytest

from audit.people.roles import Role
from audit.refusals import InvalidInput
from fragments import terms
from metis_site.mcp import tools
from metis_site.mcp.tools import LIST_WORKSPACES, TOOLS
from tests.fragments.stores import stock_items
from tests.metis_site.api.test_api import CONTEST, HERE, api, post
from tests.plant import AT_THE_PUMP, PUMP
from tests.retrieval.stock import copy_fragment

EVERY_TOOL = [*TOOLS.values(), LIST_WORKSPACES]


def call(actor, name, **arguments):
    reply = TOOLS[name].call(actor, arguments)
    jsonschema.validate(reply, TOOLS[name].output_schema)
    assert len(json.dumps(reply, ensure_ascii=False)) <= 24_000
    return reply


def nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for one in inner + ([schema["items"]] if "items" in schema else []):
        yield from nodes(one)


@pytest.mark.parametrize(("roles", "budget"), [({Role.AGENT}, 12_000), (set(Role), 19_000)])
def test_names_descriptions_and_input_schemas_keep_to_their_budget(roles, budget):
    listed = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
        for tool in EVERY_TOOL
        if roles & set(tool.roles)
    ]
    assert len(text := json.dumps(listed)) <= budget
    assert [t.name for t in EVERY_TOOL if t.name in text] == [one["name"] for one in listed]


def test_each_sdk_converts_every_schema():
    from anthropic import transform_schema
    from google import genai
    from google.genai import _mcp_utils, _transformers
    from openai.lib._pydantic import _ensure_strict_json_schema

    developer_api = genai.Client(api_key="unused")._api_client  # it is never called
    for tool in EVERY_TOOL:
        schema, names = tool.input_schema, set(tool.input_schema["properties"])
        strict = copy.deepcopy(schema)
        assert set(_ensure_strict_json_schema(strict, path=(), root=strict)["required"]) == names
        assert set(transform_schema(schema)["properties"]) == names
        (declared,) = _mcp_utils.mcp_to_gemini_tool(tool).function_declarations
        assert set(declared.parameters.properties) == names
        assert set(_transformers.t_schema(developer_api, copy.deepcopy(schema)).properties) == names
        for node in nodes(schema):
            assert "additionalProperties" not in node
            assert list(node) == ["anyOf"] or isinstance(node["type"], str)


def test_blanks_json_strings_and_the_keys_of_n8n_are_read_as_meant(plant):
    ref = plant.in_use(context=PUMP | {"environmental_conditions": {"ambient": "hot"}})
    n8n = dict.fromkeys(("sessionId", "action", "chatInput", "toolCallId"), "x")
    context = AT_THE_PUMP | {"environmental_conditions": '{"ambient": "hot"}', "site": ""}
    for sent in (context, json.dumps(context)):
        reply = call(plant.agent, "retrieve_guidance", context=sent, role="", max_chars="", **n8n)
        assert reply["guidance"][0]["fragment_id"] == ref
    blank = AT_THE_PUMP | {"environmental_conditions": ""}
    assert call(plant.agent, "retrieve_guidance", context=blank)["guidance"] == []

    contest = n8n | CONTEST | {"fragment_id": ref}
    assert call(plant.relay, "contest_fragment", **contest)["recorded"]
    with pytest.raises(InvalidInput, match="raised_by is blank"):
        call(plant.relay, "contest_fragment", **contest | {"raised_by": ""})


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ({"sessionid": ""}, "'sessionid' is not an argument"),
        ({"context": AT_THE_PUMP | {"chatInput": "x"}}, "unknown field 'chatInput'"),
        ({"context": AT_THE_PUMP | {"environmental_conditions": "hot"}}, "conditions is not JSON"),
        ({"task": ""}, "task is blank"),
    ],
)
def test_anything_else_is_still_refused(plant, sent, said):
    with pytest.raises(InvalidInput, match=said):
        call(plant.agent, "agent_memory_context", **{"task": "t", "context": AT_THE_PUMP} | sent)


def test_a_task_context_is_bounded_over_mcp_and_whole_over_rest(plant):
    stock_items(plant, [{"store": "semantic", "source": "s", "content": "word " * 200}] * 50)
    asked = {"task": "t", "context": AT_THE_PUMP}
    assert call(plant.agent, "agent_memory_context", **asked)["omitted"]["semantic"] > 0
    more = TOOLS["agent_memory_context"].call(plant.agent, asked | {"max_chars": 99_000})
    whole = post(api(plant, plant.agent), "/agent-context", asked).json()
    assert len(more["semantic"]) == len(whole["semantic"]) == 50


def test_tacit_memory_is_filtered_and_paged_and_whole_over_rest(plant):
    kilns = ({"equipment_family": "kiln", "equipment_id": f"K-{n}"} for n in range(129))
    terms.save_terms(plant.quality, terms=[{"term": "K-7", "aliases": ["old smoky"]}])
    copy_fragment(plant.fragment(plant.in_use()), kilns)
    page, seen = {"next_offset": 0}, []
    while "next_offset" in page:
        page = call(plant.agent, "list_tacit_memory", offset=page["next_offset"])
        seen += page["result"]
    client = api(plant, plant.agent)
    assert (len(seen), seen) == (130, client.get(f"{HERE}/memory").json())
    assert "offset=2" in client.get(f"{HERE}/memory?limit=2")["Link"]

    def count(**filters):
        return len(client.get(f"{HERE}/memory", filters).json())

    assert (count(mentions="Old Smoky"), count(mentions="kiln")) == (1, 129)
    assert (count(authority_layer="advisory"), count(authority_layer="controlled")) == (130, 0)
    assert count(category="K5_material") == 0 < count(category=seen[0]["category"])


def test_any_other_long_reply_is_cut_and_says_how_to_get_the_rest(plant, monkeypatch):
    monkeypatch.setattr(tools, "DEFAULT_MAX_CHARS", 700)
    monkeypatch.setattr(tools, "_ROOM", 400)
    reply = call(plant.agent, "audit_tail", limit=12)
    assert reply["result"][-1]["seq"] == plant.entries()[-1].seq
    assert reply["more"].startswith(f"{12 - len(reply['result'])} entries did not fit")
    assert len(json.dumps(reply)) <= 700
