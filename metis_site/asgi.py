"""The ASGI application that `metis serve` runs: `/mcp`, and the WSGI application for the rest."""

import gc
from typing import Any

import anyio.to_thread
from a2wsgi import WSGIMiddleware
from django.urls import get_resolver

from metis_site import wsgi  # sets Django up, which the import below needs
from metis_site.config.database import THREADS
from metis_site.mcp.remote import RemoteMcp, Scope, Send
from metis_site.ops.monitoring.requests import logged
from metis_site.ops.slow_clients.bodies import WholeBodies

# Django's own ASGI handler starts a thread, and so a database connection, for every request.
# All our views are synchronous, and a fixed pool of threads keeps its connections.
_wsgi: Any = wsgi.application
_django: Any = WSGIMiddleware(_wsgi, workers=THREADS)
_mcp = RemoteMcp()
_logged_mcp = logged(_mcp, "/mcp")


async def application(scope: Scope, receive: Any, send: Send) -> None:
    if scope["type"] == "lifespan":
        await receive()
        # MCP calls beyond this queue for a thread, and never time out for want of a connection.
        anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
        get_resolver().check()  # imports every view, so that the first caller does not wait for it
        gc.freeze()  # or a full collection would walk them all, and stall every thread meanwhile
        async with _mcp.manager.run():
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})
    else:
        await _route(scope, receive, send)


@WholeBodies
async def _route(scope: Scope, receive: Any, send: Send) -> None:
    if scope["path"].rstrip("/") == "/mcp":
        await _logged_mcp(scope, receive, send)
    else:
        await _django(scope, receive, send)
