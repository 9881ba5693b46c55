"""A record of requests: one line of JSON for each."""

import json
import logging
import os
import sys
import time
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ir_lm.errors import ParameterError

STANDARD_ERROR = "-"

LogPath = str | os.PathLike[str]


def open_log(path: LogPath) -> logging.Handler:
    """What appends lines to the file, and starts a new one if it is moved away for rotation."""
    if os.fspath(path) == STANDARD_ERROR:
        return logging.StreamHandler(sys.stderr)
    try:
        return WatchedFileHandler(path, encoding="ascii")
    except OSError as error:
        raise ParameterError(f"cannot write the access log {path}: {error.strerror}") from None


class AccessLog:
    """ASGI middleware that logs each request once it has been answered, or has failed."""

    def __init__(self, app: ASGIApp, log: logging.Handler) -> None:
        self._app = app
        self._log = log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass one request on to the application, and log it."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        start = time.perf_counter()
        # Only an application that fails sends no status of its own.
        outcome = {"status": 500, "bytes": 0}

        async def send_noting(message: Message) -> None:
            outcome["status"] = message.get("status", outcome["status"])
            outcome["bytes"] += len(message.get("body", b""))
            await send(message)

        try:
            await self._app(scope, receive, send_noting)
        finally:
            milliseconds = round((time.perf_counter() - start) * 1000, 2)
            self._write(_described(scope) | outcome | {"milliseconds": milliseconds})

    def _write(self, entry: dict[str, object]) -> None:
        # JSON in ASCII escapes every line break and control code, so a client can forge no line.
        record = logging.makeLogRecord({"msg": json.dumps(entry)})
        try:
            self._log.handle(record)
        except OSError:
            # The handler reports a failed write itself, but raises if it cannot reopen its file.
            self._log.handleError(record)


def _described(scope: Scope) -> dict[str, object]:
    return {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "client": scope["client"][0] if scope.get("client") else None,
        "method": scope["method"],
        "path": scope["path"],
        "query": scope["query_string"].decode(errors="replace"),
    }
