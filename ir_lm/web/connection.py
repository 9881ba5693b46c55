"""Limits on the bytes and the time that one client's connection may take.

uvicorn has no settings for these, so this extends its protocol class, which it does not document.
"""

import asyncio
from collections import deque

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from ir_lm.web.guard import refusal

MAX_REQUEST_BYTES = 64_000
STALL_SECONDS = 30.0
"""How long a client has to send a whole request, or to read some more of an answer."""
LINGER_SECONDS = 2


class BoundedConnection(HttpToolsProtocol):
    """Refuses an oversized request, and hangs up on a client that keeps the server waiting.

    uvicorn alone would keep an address or header of any length in memory. Its one timeout starts
    only after an answer, ends at the next byte received, and waits for the answer to be read.
    """

    _received, _answered, _refused = 0, False, False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._unanswered: deque[RequestResponseCycle] = deque()
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._clock.cancel()
        # Of several requests sent without waiting for answers, uvicorn tells only the last.
        for request in self._unanswered:
            request.disconnected = True
            request.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        self._received += len(data)
        if self._received <= MAX_REQUEST_BYTES:
            super().data_received(data)
            return
        self._refused = True
        if not self._answered:
            response = refusal(413, f"a request may have {MAX_REQUEST_BYTES:,} bytes in all")
            head = [b"HTTP/1.1 413 Content Too Large", b"connection: close"]
            head += map(b": ".join, response.raw_headers)
            self.transport.write(b"\r\n".join([*head, b"", response.body]))
        # Closing while the client still sends would reset the connection before it reads why.
        self.loop.call_later(LINGER_SECONDS, self.transport.close)

    def on_headers_complete(self) -> None:
        self._answered = True
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_message_complete(self) -> None:
        self._received, self._answered = 0, False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        self._clock.cancel()
        self._start_clock()
        super().on_response_complete()

    def _start_clock(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._clock = self.loop.call_later(STALL_SECONDS, self._check_progress, unsent)

    def _check_progress(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        client_is_reading = unsent != unsent_before
        server_is_working = bool(self._unanswered) and not unsent
        if client_is_reading or server_is_working:
            self._start_clock()
        else:
            # `close` would wait for ever to send what is left.
            self.transport.abort()
