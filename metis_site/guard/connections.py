"""The two things that a guard talks to: Metis, here or on the network, and the plant's server."""

import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Protocol, TypeVar
from urllib.parse import quote

import anyio
import httpx2
import mcp_types as types
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from audit.doors.verbs import Result, declared_result
from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.people.workspaces import find_agents_workspace, find_workspace
from audit.refusals import InvalidInput, Unavailable
from metis_site.mcp.server import run_in_thread
from retrieval.api import ROUTES

TIMEOUT = 60  # seconds for Metis to answer, and for the plant's server to start

Answer = TypeVar("Answer", bound=Result)


class Metis(Protocol):
    async def __call__(self, verb: Callable[..., Answer], /, **arguments: Any) -> Answer:
        """Calls a verb as the guard's agent. InvalidInput means that an argument is at fault."""


class LocalMetis:
    """Keeps to the workspace that it first used, as `metis mcp` does."""

    def __init__(
        self, workspace: str | None, run: Callable[..., Awaitable[Any]] = run_in_thread
    ) -> None:
        self.workspace, self.run = workspace, run

    async def __call__(self, verb: Callable[..., Answer], /, **arguments: Any) -> Answer:
        def work() -> Answer:
            self.workspace = self.workspace or find_agents_workspace().pk
            workspace = find_workspace(workspace=self.workspace)
            return verb(Actor.local_agent(workspace, Channel.MCP), **arguments)

        answer: Answer = await self.run(work)
        return answer


class RemoteMetis:
    def __init__(self, url: str, key: str, workspace: str | None) -> None:
        self.workspace = workspace
        self.http = httpx2.AsyncClient(
            base_url=f"{url.rstrip('/')}/v1",
            headers={"Authorization": f"Bearer {key}"},
            timeout=TIMEOUT,
            verify=ssl.create_default_context(),  # which takes in METIS_CA_FILE
        )

    async def __call__(self, verb: Callable[..., Answer], /, **arguments: Any) -> Answer:
        try:
            if not self.workspace:
                own = await self._send("GET", "/workspaces")
                if len(own) != 1:
                    raise Unavailable(f"The key has {len(own)} workspaces; give --workspace.")
                self.workspace = str(own[0]["id"])
            path = next(route.path for route in ROUTES if route.verb is verb)
            sent = await self._send("POST", path.format(workspace=quote(self.workspace)), arguments)
            answer: Answer = declared_result(verb).model_validate(sent)
        except httpx2.HTTPError as error:
            raise Unavailable(f"Metis cannot be reached: {_cause(error)}") from None
        except (ValueError, LookupError, TypeError):
            raise Unavailable("What answered at METIS_URL is not Metis, or it is down.") from None
        return answer

    async def _send(self, method: str, path: str, body: Any = None) -> Any:
        response = await self.http.request(method, path, json=body)
        if response.is_success:
            return response.json()
        refusal = InvalidInput if response.status_code in (413, 422) else Unavailable
        raise refusal(str(response.json()["detail"]))


# The plant's own MCP server.

Connect = Callable[[], Client]


def connecting_to(command: Sequence[str], url: str | None) -> Connect:
    if url:
        token = os.environ.get("METIS_UPSTREAM_TOKEN")
        auth = BearerAuth(token) if token else None
        return lambda: Client(url, auth=auth, keep_open_on_network_error=True, **_UNTOUCHED)
    # The server gets the guard's environment, but for Metis's own settings and secrets.
    private = ("METIS_", "DATABASE_URL", "DJANGO_SETTINGS_MODULE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(private)}
    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=env)
    return lambda: Client(server, **_UNTOUCHED)


# The agent's own client checks results and caches lists, if it wants to.
_UNTOUCHED: dict[str, Any] = {"cache": None, "validate_tool_results": False}


class Upstream:
    """Connects again after the server has gone, but never sends a call twice."""

    def __init__(self, connect: Connect, tasks: TaskGroup) -> None:
        self._connect, self._tasks, self._lock = connect, tasks, anyio.Lock()
        self._current: tuple[Client, anyio.Event] | None = None

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        async with self._lock:
            if not self._current or self._current[1].is_set():
                try:
                    with anyio.fail_after(TIMEOUT):
                        self._current = await self._tasks.start(self._stay_connected)
                except Exception as error:  # each transport has its own kinds
                    said = f"The plant's server cannot be reached: {_cause(error)}"
                    raise Unavailable(said) from None
            client, lost = self._current
        try:
            yield client
        except (ConnectionClosedError, SessionNotFoundError):
            lost.set()
            raise

    async def tools(self) -> list[types.Tool]:
        async with self.client() as client:
            page = await client.list_tools()
            found = list(page.tools)
            while page.next_cursor:
                page = await client.list_tools(cursor=page.next_cursor)
                found += page.tools
        return found

    async def _stay_connected(self, task_status: TaskStatus[tuple[Client, anyio.Event]]) -> None:
        async with self._connect() as client:
            task_status.started((client, lost := anyio.Event()))
            await lost.wait()


@asynccontextmanager
async def upstream_at(connect: Connect) -> AsyncIterator[Upstream]:
    try:
        async with anyio.create_task_group() as tasks:
            yield Upstream(connect, tasks)
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return f"{str(error).rstrip('.') or type(error).__name__}."
