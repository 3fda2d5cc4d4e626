"""Receives a request's whole body on the event loop, so that no thread waits for a client."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from audit.inputs.files import REQUEST_LIMIT
from audit.refusals import Refusal, TooLarge, Unavailable
from metis_site.loading.documents.collection import ZIP_LIMIT
from metis_site.ops.monitoring.requests import Application, Message, Send
from metis_site.web.asgi_refusals import refuse

logger = logging.getLogger(__name__)

Receive = Callable[[], Awaitable[Message]]

UPLOAD_LIMIT = ZIP_LIMIT + REQUEST_LIMIT  # the largest file, and the rest of its form
ROOM_FOR_UPLOADS = 4 * UPLOAD_LIMIT  # in the temporary files of one process

_IN_MEMORY = 65_536
_NO_ROOM = "The server has no room for this request just now; try again."


class WholeBodies:
    """Calls the application once the body is here, and never for one that was left unfinished."""

    def __init__(self, application: Application) -> None:
        self._application = application
        self._held = 0  # bytes, of all uploads

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        content_type = dict(scope["headers"]).get(b"content-type", b"")
        is_upload = content_type.lower().startswith(b"multipart/form-data")
        size, is_wanted = 0, True
        body = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - closing fails on a full disk
        try:
            while is_wanted:
                message = await receive()
                if message["type"] != "http.request":
                    return
                part = message.get("body", b"")
                size += len(part)
                if is_upload:
                    self._held += len(part)
                    self._require_room(size)
                _keep(body, part)
                # Each door refuses any other body that is over the limit, in its own words.
                is_wanted = message.get("more_body", False) and (is_upload or size <= REQUEST_LIMIT)
        except Refusal as refusal:
            await refuse(send, refusal, refusal.headers)
        else:
            await self._application(scope, _replaying(body, size, receive), send)
        finally:
            self._held -= size if is_upload else 0
            with suppress(OSError):
                body.close()

    def _require_room(self, size: int) -> None:
        if size > UPLOAD_LIMIT:
            raise TooLarge(f"The upload is too large; the limit is {ZIP_LIMIT // 1_000_000} MB.")
        if self._held > ROOM_FOR_UPLOADS and size > _IN_MEMORY:
            raise Unavailable(_NO_ROOM)


def _keep(body: IO[bytes], part: bytes) -> None:
    try:
        body.write(part)
        body.flush()
    except OSError as error:
        logger.error("A request's body could not be kept in a temporary file: %s", error)
        raise Unavailable(_NO_ROOM) from None


def _replaying(body: IO[bytes], size: int, receive: Receive) -> Receive:
    body.seek(0)
    has_more = True

    async def replay() -> Message:
        nonlocal has_more
        if not has_more:
            return await receive()  # which tells of a client that has gone
        part = body.read(_IN_MEMORY)
        has_more = body.tell() < size
        return {"type": "http.request", "body": part, "more_body": has_more}

    return replay
