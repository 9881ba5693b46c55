"""Sparing Python's interpreter work that a short process, or a compiler, has no use for."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NoReturn, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_ALLOCATIONS_PER_COLLECTION = 500_000
"""How seldom Python looks for garbage. More saves time, and leaves cycles in memory for longer."""

_STACK_WORDS = 1 << 16

_REUSED_BYTES = 1 << 22
"""Several times the working arrays of one search."""


def run_as_program(main: Callable[[], int]) -> NoReturn:
    """Call a function that is this process's whole work, and exit with the status it returns."""
    # Importing Numba makes many objects and no garbage, so looking less often saves much time.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    statuses: list[int] = []
    # Python runs these last first, so this one follows all that the program itself registers.
    atexit.register(_leave_at_once, statuses)
    statuses.append(with_deep_stack(main))
    sys.exit(statuses[0])


def _leave_at_once(statuses: list[int]) -> None:
    """End the process without freeing each of its objects. After a failure, Python ends it."""
    if statuses != [0]:
        gc.freeze()
        return
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


@contextmanager
def garbage_left() -> Iterator[None]:
    """Look for no cycles of garbage during this block."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def reuse_freed_memory() -> None:
    """Have the process keep a few megabytes of what it frees, for its next arrays.

    At first glibc gives back to the system all but 128 KB, so each search would take its working
    arrays anew, for a third of its time. glibc raises that limit once it has freed a larger block.
    """
    bytes(_REUSED_BYTES)


def with_deep_stack(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Call a function whose calls nest deeply, as those of imports and of Numba's compiler do.

    CPython keeps its frames in chunks of 16 KB, and asks the system for a chunk, and returns it,
    each time that a call crosses the end of one. This function claims a huge frame, for which
    CPython takes a chunk of twice the size. All the deeper frames then fit into the other half.
    """
    return function(*arguments)


with_deep_stack.__code__ = with_deep_stack.__code__.replace(co_stacksize=_STACK_WORDS)
