"""An index that follows its commits, and the threads that do its slower work."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

import anyio
from starlette.requests import ClientDisconnect, Request

from ir_lm.errors import IrLmError, notices
from ir_lm.index import Index
from ir_lm.web.warm_up import warm_search

THREADS = 8
"""How many slow requests run at once. More share the same processor, and each takes memory."""

MAX_WAITING = 256
"""How many slow requests may be running or waiting, before the next is refused."""

_RETRY_SECONDS = 1.0
"""How long to go on with an old commit, once the latest could not be read."""

Answer = TypeVar("Answer")


class BusyError(IrLmError):
    """More slow requests are waiting than the server will hold."""


class LiveIndex:
    """An index that is always at its latest commit. It is for use from one event loop."""

    def __init__(self, index: Index) -> None:
        self._index = index
        # The index itself moves on before it is warm, so it cannot say which commit is ready.
        self._ready_manifest = index.snapshot.encoded_manifest
        self._catching_up = asyncio.Lock()
        self.is_stale = False
        """Whether the latest commit could not be read, so that an earlier one is served."""
        self._retry_time = 0.0
        self._threads = anyio.CapacityLimiter(THREADS)
        self._waiting = 0

    async def current(self) -> Index:
        """The index at its latest commit, so that no answer holds a document deleted before."""
        if self._is_behind():
            async with self._catching_up:
                # Another request may have caught up while this one waited for the lock.
                if self._is_behind():
                    await asyncio.to_thread(self._catch_up)
        return self._index

    async def in_thread(self, work: Callable[[], Answer], request: Request) -> Answer:
        """Do the work when a thread is free, or raise `ClientDisconnect` if nobody waits by then.

        Work that has begun cannot be stopped, and keeps its place until it ends.
        """
        if self._waiting >= MAX_WAITING:
            raise BusyError("the server is busy with slow requests; try again shortly")
        self._waiting += 1
        with anyio.CancelScope() as wait:
            watcher = asyncio.create_task(_cancel_when_client_leaves(request, wait))
            try:
                return await anyio.to_thread.run_sync(work, limiter=self._threads)
            finally:
                watcher.cancel()
                self._waiting -= 1
        # The scope swallows its own cancellation, so only that comes this far.
        raise ClientDisconnect

    def _is_behind(self) -> bool:
        if time.monotonic() < self._retry_time:
            return False
        try:
            return self._index.snapshot.folder.read_manifest() != self._ready_manifest
        except OSError:
            return True

    def _catch_up(self) -> None:
        try:
            self._index.refresh()
            # Every request is waiting for this.
            warm_search(self._index, only_if_quick=True)
        except (IrLmError, OSError) as error:
            if not self.is_stale:
                notices.warning("still serving the last commit that could be read: %s", error)
            self.is_stale = True
            self._retry_time = time.monotonic() + _RETRY_SECONDS
        else:
            self._ready_manifest = self._index.snapshot.encoded_manifest
            self.is_stale = False


async def _cancel_when_client_leaves(request: Request, wait: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    wait.cancel()
