"""The MCP server. It uses the SDK's low-level API, whose high-level one drops unknown arguments."""

import json
import logging
from collections.abc import Callable
from typing import Any

import anyio.to_thread
import mcp_types as types
from django.db import InterfaceError, OperationalError, close_old_connections
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from audit.people.actors import Actor
from audit.refusals import Refusal, quoted, suggestion
from metis_site.mcp.resources import RESOURCES
from metis_site.mcp.tools import TOOLS, Tool

logger = logging.getLogger(__name__)

INSTRUCTIONS = (
    "Metis holds workers' know-how that reviewers have approved for agents. Call "
    "retrieve_guidance before each action, and stop when required_human_actions is not empty. "
    "The rules are in metis://governance."
)

Context = ServerRequestContext[Any, Any]
# Says who is calling, given the request and the `workspace` argument.
Identify = Callable[[Context, Any], Actor]


def build_server(identify: Identify) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listing(tool) for tool in TOOLS.values()])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            cure = suggestion(params.name, TOOLS)
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {quoted(params.name)}; {cure}")
        arguments = dict(params.arguments or {})
        workspace = arguments.pop("workspace", None)
        return await anyio.to_thread.run_sync(  # the ORM must stay off the event loop
            _answer, lambda: TOOLS[params.name].call(identify(context, workspace), arguments)
        )

    return Server(
        "metis",
        version="1",
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=_list_resources,
        on_read_resource=_read_resource,
    )


def _answer(call: Callable[[], dict[str, Any]]) -> types.CallToolResult:
    close_old_connections()  # Django's request signals, which would do this, do not fire here
    try:
        result = call()
    except Refusal as refusal:
        return _refused(str(refusal))
    except (OperationalError, InterfaceError):
        logger.exception("The database failed during a tool call.")
        return _refused("The database cannot be reached just now; try again shortly.")
    finally:
        close_old_connections()
    text = types.TextContent(type="text", text=json.dumps(result, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=result)


def _refused(sentence: str) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=sentence)], is_error=True
    )


def _listing(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.name.replace("_", " ").capitalize(),
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=tool.output_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.read_only or tool.idempotent,
            open_world_hint=False,
        ),
    )


async def _list_resources(context: Context, params: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(uri=uri, name=r.name, description=r.description, mime_type=r.mime_type)
            for uri, r in RESOURCES.items()
        ]
    )


async def _read_resource(
    context: Context, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    uri = str(params.uri)
    if uri not in RESOURCES:
        cure = suggestion(uri, RESOURCES)
        raise MCPError(types.INVALID_PARAMS, f"There is no resource {quoted(uri)}; {cure}")
    resource = RESOURCES[uri]
    content = types.TextResourceContents(
        uri=uri, mime_type=resource.mime_type, text=resource.read()
    )
    return types.ReadResourceResult(contents=[content])
