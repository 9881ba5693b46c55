"""Making the threads that share an index take turns to write, with no wait that cannot end."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from ir_lm.errors import LockedError
from ir_lm.storage.files.lock import locked_by_another


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.writing: list[object] = []
        """The places to which it is in the middle of a write."""


_THIS_THREAD = _ThisThread()


class Turns:
    """The right to write one index, which one thread of a process has at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        _ALL_TURNS.add(self)

    @contextmanager
    def taken(self, place: object, patience: float) -> Iterator[None]:
        """Wait for the turn. `place` is equal for all who write the same files, and names them.

        A thread that is in the middle of another write waits only `patience` seconds, because the
        thread that has this turn may be waiting for that other one.
        """
        lock = self._lock
        writing = _THIS_THREAD.writing
        if place in writing:
            raise LockedError(
                f"{place} cannot be changed from inside a write to it, such as by the generator "
                "that `add` is reading; make the change when that write has returned"
            )
        if not lock.acquire(timeout=patience if writing else -1):
            raise locked_by_another(place, patience)
        try:
            writing.append(place)
            yield
        finally:
            lock.release()
            writing.remove(place)

    def forget_holder(self) -> None:
        """Free the turn in a forked child, where the write that held it will never finish."""
        self._lock = threading.Lock()


_ALL_TURNS = WeakSet[Turns]()


def _forget_parents_writes() -> None:
    _THIS_THREAD.writing = []
    for turns in _ALL_TURNS:
        turns.forget_holder()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_writes)
