"""The ASGI application that `metis serve` runs: `/mcp`, and the WSGI application for the rest."""

from typing import Any

from a2wsgi import WSGIMiddleware
from django.urls import get_resolver

from metis_site import wsgi  # sets Django up, which the import below needs
from metis_site.config.database import THREADS
from metis_site.mcp.transports import RemoteMcp, Scope, Send
from metis_site.ops.monitoring.logs import logged

# Django's own ASGI handler starts a thread, and so a database connection, for every request.
# All our views are synchronous, and a fixed pool of threads keeps its connections.
_wsgi: Any = wsgi.application
_django: Any = WSGIMiddleware(_wsgi, workers=THREADS)
_mcp = RemoteMcp()
_logged_mcp = logged(_mcp, "/mcp")


async def application(scope: Scope, receive: Any, send: Send) -> None:
    if scope["type"] == "lifespan":
        await receive()
        get_resolver().check()  # imports every view, so that the first caller does not wait for it
        async with _mcp.manager.run():
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})
    elif scope["path"].rstrip("/") == "/mcp":
        await _logged_mcp(scope, receive, send)
    else:
        await _django(scope, receive, send)
