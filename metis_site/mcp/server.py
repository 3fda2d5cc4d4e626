"""The MCP server. It uses the SDK's low-level API, whose high-level one drops unknown arguments."""

import asyncio
import contextvars
import json
from collections.abc import Callable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import mcp_types as types
from django.db import InterfaceError, OperationalError, close_old_connections
from django.template.loader import render_to_string
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from audit.db.upkeep import database_unavailable
from audit.doors.files import parse_json
from audit.people.roles import Role
from audit.refusals import InvalidInput, Refusal, quoted, suggestion
from fragments.taxonomy import describe_taxonomy
from metis_site import release
from metis_site.config.database import THREADS
from metis_site.mcp.tools import Tool
from retrieval.gate import Reason

INSTRUCTIONS = (
    "Metis holds workers' know-how that reviewers have approved for agents. Call "
    "retrieve_guidance before each action, and do not act if its verdict is wait or stop. "
    "The rules are in metis://governance."
)

Context = ServerRequestContext[Any, Any]
# Gives a verb its first argument, from the request, the tool and the `workspace` argument.
Identify = Callable[[Context, Tool, Any], Any]
# Gives the roles that the caller holds, in any of their workspaces.
FindRoles = Callable[[Context], Set[Role]]
# Each thread keeps a database connection, so they are few and they last. Further calls queue.
_threads = ThreadPoolExecutor(THREADS, thread_name_prefix="metis-mcp")

Outcome = TypeVar("Outcome")


def build_server(
    identify: Identify, find_roles: FindRoles, tools: Mapping[str, Tool]
) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        try:
            held = await run_in_thread(lambda: find_roles(context))
        except Refusal as refusal:
            raise MCPError(types.INTERNAL_ERROR, str(refusal)) from refusal
        allowed = (tool for tool in tools.values() if not held.isdisjoint(tool.roles))
        return types.ListToolsResult(tools=[_listing(tool) for tool in allowed])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in tools:
            hint = suggestion(params.name, tools)
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {quoted(params.name)}; {hint}")
        tool, arguments = tools[params.name], dict(params.arguments or {})
        if REFUSED in arguments:
            return types.CallToolResult(content=_text(str(arguments[REFUSED])), is_error=True)
        workspace = None if (named := arguments.pop("workspace", None)) == "" else named
        try:
            result = await run_in_thread(
                lambda: tool.call(identify(context, tool, workspace), arguments)
            )
        except Refusal as refusal:
            return types.CallToolResult(content=_text(str(refusal)), is_error=True)
        text = json.dumps(result, ensure_ascii=False)
        return types.CallToolResult(content=_text(text), structured_content=result)

    return Server(
        "metis",
        version=release(),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_resource_templates,
        on_read_resource=_read_resource,
    )


async def run_in_thread(work: Callable[[], Outcome]) -> Outcome:
    """Run ORM work on a thread, recycling connections as Django's request signals would."""

    def with_a_fresh_connection() -> Outcome:
        close_old_connections()
        try:
            return work()
        except (OperationalError, InterfaceError) as error:
            raise database_unavailable(error) from error
        finally:
            close_old_connections()

    in_this_context = contextvars.copy_context().run  # which holds the request's id for the log
    return await asyncio.wrap_future(_threads.submit(in_this_context, with_a_fresh_connection))


def _text(text: str) -> list[Any]:
    return [types.TextContent(type="text", text=text)]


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


async def _list_resource_templates(
    context: Context, params: object
) -> types.ListResourceTemplatesResult:
    """There are none, but some clients give up on a server that answers this with an error."""
    return types.ListResourceTemplatesResult(resource_templates=[])


async def _read_resource(
    context: Context, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    uri = str(params.uri)
    if uri not in RESOURCES:
        hint = suggestion(uri, RESOURCES)
        raise MCPError(types.INVALID_PARAMS, f"There is no resource {quoted(uri)}; {hint}")
    resource = RESOURCES[uri]
    content = types.TextResourceContents(
        uri=uri, mime_type=resource.mime_type, text=resource.read()
    )
    return types.ReadResourceResult(contents=[content])


# Catches a key that is given twice in a tool call, such as two values of risk_class.
#
# The SDK's parser keeps the last value in silence, so each transport shows us the message first.

# The only argument of a call that was caught. Its value is the refusal for the server to give.
REFUSED = "metis/refused"


def mark_repeated_keys(raw: str) -> str:
    """The message as it came, unless it is a tool call with a repeated key."""
    try:
        parse_json(raw, "The message")
    except InvalidInput as refusal:
        try:
            message = json.loads(raw)
        except (ValueError, RecursionError):
            return raw  # it is not JSON at all, which the SDK answers for itself
        match message:
            case {"method": "tools/call", "params": dict(params)}:
                params["arguments"] = {REFUSED: str(refusal)}
                return json.dumps(message)
    return raw


# The documents that agents can read.


@dataclass(frozen=True)
class Resource:
    name: str
    description: str
    mime_type: str
    read: Callable[[], str]


RESOURCES = {
    "metis://taxonomy": Resource(
        "taxonomy",
        "The seventeen categories of tacit knowledge, for choosing an observation's category.",
        "application/json",
        lambda: json.dumps({"categories": describe_taxonomy()}, indent=2),
    ),
    "metis://governance": Resource(
        "governance",
        "The rules that an agent works under, and what each reason for withholding means.",
        "text/markdown",
        lambda: render_to_string("mcp/governance.md", {"reasons": list(Reason)}),
    ),
}
