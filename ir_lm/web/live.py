"""An index that follows its commits, and the threads that do its slower work."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import anyio
from starlette.requests import ClientDisconnect, Request

from ir_lm.errors import IrLmError, notices
from ir_lm.index import Index
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.stages import STAGES
from ir_lm.web.requests import are_quick_to_show

THREADS = 8
MAX_WAITING = 256
_RETRY_SECONDS = 1.0

Answer = TypeVar("Answer")


class BusyError(IrLmError):
    """More slow requests are waiting than the server will hold."""


class LiveIndex:
    """For use from one event loop."""

    def __init__(self, index: Index) -> None:
        self._index, self._prepared = index, index.snapshot.encoded_manifest
        self._moving, self._retry_at, self._failing = asyncio.Lock(), 0.0, False
        self._threads, self._waiting = anyio.CapacityLimiter(THREADS), 0

    async def current(self) -> Index:
        """The index at its latest commit, so that no answer holds a document deleted before."""
        if self._is_behind():
            async with self._moving:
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
        raise ClientDisconnect

    def _is_behind(self) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            return self._index.snapshot.folder.read_manifest() != self._prepared
        except OSError:
            return True

    def _catch_up(self) -> None:
        try:
            self._index.refresh()
            hits = _sample_hits(self._index)
            # Every request is waiting for this.
            if are_quick_to_show(hits):
                hits.to_dicts()
            self._prepared, self._failing = self._index.snapshot.encoded_manifest, False
        except (IrLmError, OSError) as error:
            if not self._failing:
                notices.warning("still serving the last commit that could be read: %s", error)
            self._failing, self._retry_at = True, time.monotonic() + _RETRY_SECONDS


async def _cancel_when_client_leaves(request: Request, wait: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    wait.cancel()


def warm_search(index: Index) -> None:
    """Load the kernels of a plain search, and estimate the default model."""
    _sample_hits(index).to_dicts()


def warm_the_rest(index: Index) -> None:
    """Load the other kernels. Not for a minimal index, where feedback first inverts it all."""
    if index.snapshot.minimal:
        return
    query = _sample_query(index)
    for model in ("auto", *STAGES):
        # A stage that does not suit this index says so to whoever asks for it.
        with suppress(IrLmError):
            for hit in index.search(query, model, k=1):
                hit.explain()
    with suppress(IrLmError):
        index.suggest(query)
        index.search(f'"{query}"', operators=True)


def _sample_hits(index: Index) -> Hits:
    return index.search(_sample_query(index), k=1)


def _sample_query(index: Index) -> str:
    """Two of the terms met last, which are rare and so cheap to search for."""
    for segment in index.snapshot.segments[:1]:
        terms = segment.terms.strings
        return " ".join(terms[at] for at in range(len(terms))[-2:])
    return ""
