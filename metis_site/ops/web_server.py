"""Running the site under uvicorn."""

import os
import socket
import sys

import uvicorn
from django.conf import settings

from audit.refusals import Conflict, InvalidInput, quoted
from metis_site.config.home import LAST_URL
from metis_site.ops import background


def claim_address(host: str, port: int) -> str:
    """Check that the site may and can listen there, and return its URL."""
    if not 1 <= port <= 65_535:
        raise InvalidInput(f"--port is {port}; give a number from 1 to 65535.")
    if not settings.METIS_PRODUCTION and host not in ("127.0.0.1", "localhost", "::1"):
        raise InvalidInput(
            f"--host {quoted(host)} would put plain HTTP on the network; set METIS_BASE_URL to the "
            "https address of your proxy first."
        )
    try:
        # It only binds. If it listened, a client could take the site for started and be cut off.
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
            probe.bind((host, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise Conflict(
            f"Port {port} on {host} cannot be used ({cause}); try another --port."
        ) from None
    if not os.environ.get("METIS_BASE_URL"):
        settings.METIS_BASE_URL = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    (settings.METIS_HOME / LAST_URL).write_text(settings.METIS_BASE_URL)
    return str(settings.METIS_BASE_URL)


def serve(host: str, port: int, workers: int = 1) -> None:
    if not settings.CELERY_BROKER_URL:
        background.sweep_on_a_timer()
    uvicorn.run(
        "metis_site.asgi:application",
        host=host,
        port=port,
        workers=workers,
        ws="none",
        log_config=None,
        access_log=False,  # paths would show who read or answered what
        server_header=False,
        timeout_graceful_shutdown=10,
    )
