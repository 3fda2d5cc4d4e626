"""A relay on loopback that delays a server's replies, as the way to a managed database does.

python -m tests.benchmarks.relay PORT SERVERS_PORT MILLISECONDS
"""

import asyncio
import sys
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.site import ROOT, eventually, free_port, listens, running


@contextmanager
def delayed(url, milliseconds):
    """The same URL, by way of a relay in a process of its own."""
    parts, port = urlsplit(url), free_port()
    command = [sys.executable, "-m", __name__, *map(str, (port, parts.port, milliseconds))]
    with running(command, cwd=ROOT):
        eventually(lambda: listens(port))
        yield parts._replace(netloc=f"{parts.netloc.rpartition(':')[0]}:{port}").geturl()


async def _carry(reader, writer, seconds):
    """Each piece is late by the same time, so replies to a pipeline do not wait for each other."""
    loop, pieces = asyncio.get_running_loop(), asyncio.Queue()

    async def deliver():
        while True:
            due, piece = await pieces.get()
            if (wait := due - loop.time()) > 0:
                await asyncio.sleep(wait)
            if not piece:
                return writer.close()
            writer.write(piece)

    delivering = asyncio.create_task(deliver())
    with suppress(OSError):
        while piece := await reader.read(65_536):
            pieces.put_nowait((loop.time() + seconds, piece))
    pieces.put_nowait((0, b""))
    await delivering


async def _serve(port, servers_port, milliseconds):
    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", servers_port)
        await asyncio.gather(
            _carry(from_client, to_server, 0), _carry(from_server, to_client, milliseconds / 1_000)
        )

    async with await asyncio.start_server(connect, "127.0.0.1", port) as relay:
        await relay.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(*map(int, sys.argv[1:])))
