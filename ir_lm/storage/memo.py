"""What is worked out once and then kept for as long as it holds.

Three things have a `Memo`, and a result belongs in the longest-lived one that it is true of:

    segment.file_memo    true of the segment's file, whatever is deleted: it outlives commits
    segment.memo         true until more of that segment's documents are deleted
    snapshot.memo        true of one commit

No result may refer to the memo's owner, since a cycle would keep the index's files open.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Result = TypeVar("Result")

_UNKNOWN = object()


class Memo:
    """Results by their kind and then by what was asked. Threads may share it."""

    def __init__(self) -> None:
        self._kinds: dict[Hashable, dict[Hashable, Any]] = defaultdict(dict)
        self._working = threading.RLock()

    def recall(
        self, kind: Hashable, asked: Hashable, work_out: Callable[[], Result], most: int = 0
    ) -> Result:
        """The result, which is worked out unless it is known. Only the `most` newest may stay."""
        known = self._kinds[kind]
        result: Result = known.get(asked, _UNKNOWN)
        if result is not _UNKNOWN:
            return result
        # Threads that ask at once wait for the first, rather than each pass over the documents.
        with self._working:
            result = known[asked] if asked in known else work_out()
            known[asked] = result
            if 0 < most < len(known):
                del known[next(iter(known))]
        return result
