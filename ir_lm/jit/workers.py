"""Running kernels side by side on a given number of threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from numbers import Integral
from typing import Self, TypeVar, TypeVarTuple

from ir_lm.errors import ParameterError

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

MAX_THREADS = 1024

# Enough that no thread runs dry, while few results wait in memory.
_STARTED_PER_THREAD = 2


def thread_count(threads: int | None = None) -> int:
    """The number asked for, checked. By default, one for each processor that we may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not isinstance(threads, Integral) or not 1 <= threads <= MAX_THREADS:
        raise ParameterError(f"threads must be from 1 to {MAX_THREADS}, not {threads!r}")
    return int(threads)


class Workers:
    """A thread pool that stays on the calling thread when it is allowed only one."""

    def __init__(self, threads: int | None) -> None:
        self.threads = thread_count(threads)
        self._pool = ThreadPoolExecutor(self.threads) if self.threads > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def start(
        self, function: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Future[Result]:
        """Begin a call on another thread, or make it at once if there is none."""
        if self._pool:
            # In the caller's context, so that messages spell options as the caller does.
            context = copy_context()
            return self._pool.submit(lambda: context.run(function, *arguments))
        done: Future[Result] = Future()
        done.set_result(function(*arguments))
        return done

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results in order, with only a few of them waiting at any time."""
        most_waiting = _STARTED_PER_THREAD * self.threads if self._pool else 0
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(self.start(function, item))
            if len(waiting) > most_waiting:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
