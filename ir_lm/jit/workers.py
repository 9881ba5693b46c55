"""Running kernels side by side on a given number of threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from numbers import Integral
from typing import Any, Self, TypeVar

from ir_lm.errors import ParameterError

Result = TypeVar("Result")

MAX_THREADS = 1024


def thread_count(threads: int | None = None) -> int:
    """By default, one for each processor that this process may use."""
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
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

    def start(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        if self._pool:
            # With the caller's context, so that messages spell options as the caller does.
            return self._pool.submit(copy_context().run, function, *arguments)
        done: Future[Result] = Future()
        done.set_result(function(*arguments))
        return done

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """The results in order, with only a few of them waiting at any time."""
        waiting: list[Future[Result]] = []
        for item in items:
            waiting.append(self.start(function, item))
            if not self._pool or len(waiting) > 2 * self.threads:
                yield waiting.pop(0).result()
        while waiting:
            yield waiting.pop(0).result()
