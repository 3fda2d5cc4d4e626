"""The guard's MCP server. Metis decides each call; this asks it, asks a person, and passes on."""

import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from audit.refusals import InvalidInput, Refusal, quoted
from metis_site import release
from metis_site.guard.connections import Metis, Upstream
from metis_site.guard.receipts import Receipts, remember
from metis_site.guard.rules import Rule
from metis_site.mcp.server import Context
from retrieval.tool_calls import Call, Clearance, RefusalCause, guard_call, record_refusal

_CHECKS = "metis_checks"
_CAN_ASK = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)

Params = types.CallToolRequestParams
Reply = types.CallToolResult | types.InputRequiredResult


class _Question(NamedTuple):
    """Checks that a person has been asked to confirm, for one call."""

    tool: str
    arguments: dict[str, Any] | None
    clearance: Clearance

    @property
    def checks(self) -> dict[str, str]:
        texts = (text for item in self.clearance.guidance for text in item.human_checks)
        return {f"check_{number}": text for number, text in enumerate(dict.fromkeys(texts), 1)}

    @property
    def form(self) -> types.ElicitRequestFormParams:
        call = f"{self.tool} with {json.dumps(self.arguments or {}, ensure_ascii=False)}"
        guidance = [f"{item.fragment_id}: {item.guidance}" for item in self.clearance.guidance]
        boxes = {
            name: {"type": "boolean", "title": text, "default": False}
            for name, text in self.checks.items()
        }
        return types.ElicitRequestFormParams(
            message="\n".join([f"An agent wants to run {call}. Confirm each check.", *guidance]),
            requested_schema={"type": "object", "properties": boxes, "required": list(boxes)},
        )


class Guard:
    """Serves one client. It keeps the receipts itself, so no argument can stand in for one."""

    def __init__(self, rules: Mapping[str, Rule], metis: Metis, upstream: Upstream) -> None:
        self.rules, self.metis, self.upstream = rules, metis, upstream
        self._shown = Receipts()
        self._asking: dict[str, _Question] = {}  # by the state that the client will send back

    async def server(self) -> Server[Any]:
        async with self.upstream.client() as client:
            return Server(
                "metis-guard",
                version=release(),
                instructions=client.instructions,
                on_list_tools=self._list_tools,
                on_call_tool=self._call_tool,
            )

    async def serve_stdio(self) -> None:
        server, self._shown.hands_over = await self.server(), True
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        self._shown.hands_over = False  # this client keeps its connection
        try:
            tools = await self.upstream.tools()
        except Refusal as refusal:
            raise MCPError(types.INTERNAL_ERROR, str(refusal)) from None
        return types.ListToolsResult(tools=[tool for tool in tools if tool.name in self.rules])

    async def _call_tool(self, context: Context, params: Params) -> Reply:
        try:
            if params.name not in self.rules:
                return await self._refuse_unlisted(params.name)
            # It connects first, so that nothing slow comes between the gate's answer and the call.
            async with self.upstream.client() as client:
                if self.rules[params.name].guarded and (held := await self._hold(context, params)):
                    return held
                return await client.call_tool(
                    params.name, params.arguments, progress_callback=context.session.report_progress
                )
        except Refusal as refusal:
            return _error(f"{params.name} did NOT run. {refusal}")
        except (ConnectionClosedError, SessionNotFoundError):
            return _error(
                f"The connection to the plant's server was lost, so {params.name} may or may not "
                "have run. Find out before you call it again."
            )

    async def _hold(self, context: Context, params: Params) -> Reply | None:
        """None lets the call run, and only straight after Metis has said so."""
        # The current protocol asks a person by ending the call, which the client then sends again.
        question = self._asking.pop(params.request_state or "", None)
        response: object = (params.input_responses or {}).get(_CHECKS)
        if not question or (question.tool, question.arguments) != (params.name, params.arguments):
            can_ask = context.session.check_client_capability(_CAN_ASK)
            clearance = await self._ask_metis(params, can_ask=can_ask)
            if clearance.call is not Call.ASKED:
                return _unless_it_may_run(clearance)
            question, response = _Question(params.name, params.arguments, clearance), None
            form = question.form
            if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                remember(self._asking, state := secrets.token_urlsafe(), question)
                requests: types.InputRequests = {_CHECKS: types.ElicitRequest(params=form)}
                return types.InputRequiredResult(input_requests=requests, request_state=state)
            with suppress(MCPError, ValueError):
                response = await context.session.elicit_form(
                    form.message, form.requested_schema, context.request_id
                )

        if not isinstance(response, types.ElicitResult) or response.action == "cancel":
            return _unless_it_may_run(await self._ask_metis(params, can_ask=False))  # nobody there
        ticked = (response.content or {}) if response.action == "accept" else {}
        if unconfirmed := [
            t for name, t in question.checks.items() if ticked.get(name) is not True
        ]:
            seq = question.clearance.recorded_at_seq
            await self._record(params.name, RefusalCause.NOT_CONFIRMED, asked_at_seq=seq)
            raise Refusal(f"A person did not confirm: {' '.join(unconfirmed)}")
        receipt = question.clearance.receipt
        return _unless_it_may_run(await self._ask_metis(params, can_ask=True, confirmed=receipt))

    async def _ask_metis(self, params: Params, **more: Any) -> Clearance:
        rule = self.rules[params.name]
        try:
            situation = rule.situation(params.arguments or {})
            key = json.dumps(situation, sort_keys=True)
            more["shown"] = self._shown.find(key)
            clearance = await self.metis(guard_call, tool=params.name, context=situation, **more)
        except InvalidInput as refusal:
            await self._record(params.name, RefusalCause.UNCLEAR_SITUATION)
            source = json.dumps(rule.context, ensure_ascii=False)
            raise Refusal(f"Its {refusal} The arguments give that context as {source}.") from None
        if clearance.call is Call.SHOWN:
            self._shown.keep(key, clearance.receipt or "")
        elif clearance.call is Call.RAN:
            self._shown.end_handover(key)
        return clearance

    async def _refuse_unlisted(self, name: str) -> Reply:
        if name not in [tool.name for tool in await self.upstream.tools()]:
            # A name that the model made up is its own text, which stays off the chain.
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {quoted(name)}.")
        await self._record(name, RefusalCause.NOT_LISTED)
        raise Refusal("The plant's guard file does not list it. Tell the person you work for.")

    async def _record(self, tool: str, cause: RefusalCause, **more: Any) -> None:
        with suppress(Refusal):  # the call is refused even if Metis cannot be told
            await self.metis(record_refusal, tool=tool, cause=cause, **more)


def _unless_it_may_run(clearance: Clearance) -> types.CallToolResult | None:
    return None if clearance.call is Call.RAN else _error(clearance.message)


def _error(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=True)
