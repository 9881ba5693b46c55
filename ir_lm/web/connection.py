"""Limits on the bytes and the time that one client's connection may take.

uvicorn has no settings for these, so this extends its protocol class, which it does not document.
"""

import asyncio
from collections import deque

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from ir_lm.web.responses import refusal

MAX_REQUEST_BYTES = 64_000
"""The most that a request may have, with its address and headers."""

STALL_SECONDS = 30.0
"""How long a client has to send a whole request, or to read some more of an answer."""

LINGER_SECONDS = 2
"""How long a client has to read its last answer, once the server means to hang up."""


class BoundedConnection(HttpToolsProtocol):
    """Refuses an oversized request, and hangs up on a client that keeps the server waiting.

    uvicorn alone would keep an address or header of any length in memory. Its one timeout starts
    only after an answer, ends at the next byte received, and waits for the answer to be read.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Start timing the client's first request."""
        super().connection_made(transport)
        self._request_bytes = 0
        self._is_past_headers = False
        self._is_refused = False
        self._unanswered: deque[RequestResponseCycle] = deque()
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        """Tell every unanswered request that its client has left."""
        self._clock.cancel()
        # Of several requests sent without waiting for answers, uvicorn tells only the last.
        for request in self._unanswered:
            request.disconnected = True
            request.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        """Pass the bytes on, unless they make the request too large."""
        if self._is_refused:
            return
        self._request_bytes += len(data)
        if self._request_bytes <= MAX_REQUEST_BYTES:
            super().data_received(data)
        else:
            self._refuse_as_too_large()

    def on_headers_complete(self) -> None:
        """Note that the application has the request, and owes it an answer."""
        self._is_past_headers = True
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_message_complete(self) -> None:
        """Count the next request's bytes from zero."""
        self._request_bytes = 0
        self._is_past_headers = False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        """Give the client a new allowance of time."""
        self._unanswered.popleft()
        self._clock.cancel()
        self._start_clock()
        super().on_response_complete()

    def _refuse_as_too_large(self) -> None:
        self._is_refused = True
        # Once the headers are in, the application sends a refusal of its own.
        if not self._is_past_headers:
            response = refusal(413, f"a request may have {MAX_REQUEST_BYTES:,} bytes in all")
            lines = [b"HTTP/1.1 413 Content Too Large", b"connection: close"]
            lines += [name + b": " + value for name, value in response.raw_headers]
            self.transport.write(b"\r\n".join([*lines, b"", response.body]))
        # Closing while the client still sends would reset the connection before it reads why.
        self.loop.call_later(LINGER_SECONDS, self.transport.close)

    def _start_clock(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._clock = self.loop.call_later(STALL_SECONDS, self._check_progress, unsent)

    def _check_progress(self, unsent_before: int) -> None:
        """Hang up, unless the client has read something or the wait is the server's own."""
        unsent = self.transport.get_write_buffer_size()
        client_is_reading = unsent != unsent_before
        server_is_working = bool(self._unanswered) and not unsent
        if client_is_reading or server_is_working:
            self._start_clock()
        else:
            # `close` would wait for ever to send what is left.
            self.transport.abort()
