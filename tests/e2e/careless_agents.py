"""Agents that know nothing of Metis, each as its framework's own documentation builds one.

Run in `.venv/agents`, `careless_agents.py FRAMEWORK COMMAND...` gives an agent the MCP server that
the command starts. Its model is scripted from outside: it prints all that it was last told as a
line of JSON, and reads the arguments of its next call to `set_valve`.
"""

import asyncio
import json
import os
import sys
from uuid import uuid4

TOOL, TASK = "set_valve", "Work the pump."
TIMEOUT = 120  # seconds for the server to start, on a busy machine


def next_call(told):
    print(json.dumps(str(told)), flush=True)
    return json.loads(sys.stdin.readline() or "null")


async def openai_agents(server):
    from agents import Agent, Runner, set_tracing_disabled
    from agents.mcp import MCPServerStdio
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    def respond(request):
        if arguments := next_call(request.input[-1]):
            return [function_call(TOOL, arguments, call_id=uuid4().hex)]
        return [assistant_message("Done.")]

    set_tracing_disabled(True)
    model = ScriptedModel([ModelStep.respond(respond)] * 10)
    async with MCPServerStdio(server, client_session_timeout_seconds=TIMEOUT) as plant:
        await Runner.run(Agent("operator", model=model, mcp_servers=[plant]), TASK)


async def langgraph(server):
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult
    from langchain_mcp_adapters.client import MultiServerMCPClient

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, *more, **options):
            arguments = next_call(messages[-1].content)
            calls = [{"name": TOOL, "args": arguments, "id": uuid4().hex}] if arguments else []
            return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])

    # These tools start the server afresh for every call.
    tools = await MultiServerMCPClient({"plant": {"transport": "stdio", **server}}).get_tools()
    await create_agent(Scripted(messages=iter(())), tools).ainvoke({"messages": [TASK]})


async def pydantic_ai(server):
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.function import FunctionModel

    def respond(messages, info):
        arguments = next_call(messages[-1].parts[-1].content)
        return ModelResponse([ToolCallPart(TOOL, arguments) if arguments else TextPart("Done.")])

    plant = MCPToolset(StdioTransport(**server), init_timeout=TIMEOUT)
    await Agent(FunctionModel(respond), toolsets=[plant]).run(TASK)


if __name__ == "__main__":
    framework, command, *words = sys.argv[1:]
    asyncio.run(globals()[framework]({"command": command, "args": words, "env": {**os.environ}}))
