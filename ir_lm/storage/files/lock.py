"""Making processes take turns to write an index, with the operating system's locks.

One lock alone is not fair: a writer that never pauses takes it again before anyone who is waiting
has looked. So there is a second one, which only the next in line holds. A writer that has just
finished cannot pass it.
"""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from ir_lm.errors import LockedError
from ir_lm.formats.io.index_names import LOCK_NAME, QUEUE_NAME
from ir_lm.options import option

if TYPE_CHECKING:
    from filelock import BaseFileLock

DEFAULT_WAIT = 30.0
"""In seconds. It is long enough for a queue of small commits, or for another's first compiling."""
MAX_WAIT = 1_000_000.0
"""Some eleven days, which the locks of every system can count."""

_POLL_SECONDS = 0.005
"""How often a waiting writer looks. Less often would leave the index idle between commits."""


def acquire_lock(folder: Path, wait: float) -> "BaseFileLock":
    """Lock a folder for writing, within `wait` seconds. The caller releases the lock."""
    # It is imported here, as a process that only reads would pay for it at every start.
    from filelock import FileLock, Timeout

    deadline = time.monotonic() + wait
    lock = FileLock(folder / LOCK_NAME)
    try:
        with FileLock(folder / QUEUE_NAME).acquire(wait, _POLL_SECONDS):
            lock.acquire(max(deadline - time.monotonic(), 0), _POLL_SECONDS)
    except Timeout:
        raise locked_by_another(folder, wait) from None
    return lock


def locked_by_another(place: object, waited: float) -> LockedError:
    """The error for a writer that has waited long enough."""
    return LockedError(
        f"{place} is locked by another writer, and was for {waited:g} s; try again when it has "
        f"finished, or set how long to wait with {option('wait')}"
    )
