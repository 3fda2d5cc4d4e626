"""Closes the connections of clients that keep the server waiting.

uvicorn times only the silence between two requests, and stops that clock at the first byte.
"""

import asyncio
import json
import sys

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE = 20.0  # seconds that a request may fall behind, by pausing or by coming too slowly
BYTES_A_SECOND = 1_000  # the slowest pace at which a request does not fall behind
READING_PATIENCE = 60.0  # seconds for which a client may take none of its answer
MOST_WAITING = 500  # connections of one process that have yet to deliver a whole request

_OPEN_FILES = 8_192
_SAID = json.dumps({"detail": "The request did not arrive in time; send it again."}).encode()
_TIMED_OUT = (
    b"HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%s" % (len(_SAID), _SAID)
)

# Each connection that owes a request, with its deadline. The longest silent comes first.
_waiting: dict["ImpatientProtocol", float] = {}


def allow_enough_open_files() -> None:
    """The usual 256 or 1,024 would run out first, and the database could not be opened."""
    if sys.platform != "win32":  # which has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class ImpatientProtocol(H11Protocol):
    _request_timer: asyncio.TimerHandle | None = None
    _reading_timer: asyncio.TimerHandle | None = None
    _is_mid_request = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def data_received(self, data: bytes) -> None:
        self._is_mid_request = True
        super().data_received(data)
        self._watch(len(data))

    def on_response_complete(self) -> None:
        self._is_mid_request = False
        super().on_response_complete()
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        if self._reading_timer:
            self._reading_timer.cancel()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._check_reading(None)

    def resume_writing(self) -> None:
        if self._reading_timer:
            self._reading_timer.cancel()
        super().resume_writing()

    def _watch(self, received: int = 0) -> None:
        """The clock runs only while it is the client's turn, so a long verb is never cut off."""
        is_answering = self.cycle and not self.cycle.response_complete
        if is_answering and self.conn.their_state is not h11.SEND_BODY:
            self._stop_waiting()
            return
        latest = self.loop.time() + PATIENCE
        _waiting[self] = min(_waiting.pop(self, latest) + received / BYTES_A_SECOND, latest)
        if not self._request_timer:
            self._check_request()
        if len(_waiting) > MOST_WAITING:
            next(iter(_waiting))._give_up()

    def _check_request(self) -> None:
        if self.loop.time() < _waiting[self]:
            self._request_timer = self.loop.call_at(_waiting[self], self._check_request)
        else:
            self._give_up()

    def _check_reading(self, unsent_before: int | None) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent == unsent_before:
            self.transport.abort()
        else:
            self._reading_timer = self.loop.call_later(
                READING_PATIENCE, self._check_reading, unsent
            )

    def _give_up(self) -> None:
        self._stop_waiting()
        if self._is_mid_request and self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            self.transport.write(_TIMED_OUT)
        self.transport.abort()  # `close` would wait for the client to read

    def _stop_waiting(self) -> None:
        _waiting.pop(self, None)
        if self._request_timer:
            self._request_timer.cancel()
            self._request_timer = None
