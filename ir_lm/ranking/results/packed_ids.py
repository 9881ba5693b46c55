"""Reading the ids of results, which are kept as one string of bytes, each id ended by NUL.

As Python strings, a run's ids would take six times the memory, and most of a search's time.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.errors import require
from ir_lm.strings.packed import unpack

if TYPE_CHECKING:
    import pyarrow as pa

_last_read: tuple[bytes, list[str] | None] = (b"", None)
"""The ids that were last asked for, and their strings if they were asked for twice in a row.

It is one tuple, so that no thread sees one query's bytes with another's strings.
"""


def read_ids(packed: bytes) -> list[str]:
    """The ids, in a new list. A loop over `hits.ids[i]` unpacks them twice, not at every turn."""
    global _last_read
    last_packed, ids = _last_read
    if last_packed is not packed:
        _last_read = (packed, None)
        return unpack(packed)
    if ids is None:
        ids = unpack(packed)
        _last_read = (packed, ids)
    return ids.copy()


def id_starts(packed: bytes) -> Int64Array:
    """Where each id starts, and then where the last one ends."""
    return np.flatnonzero(np.frombuffer(b"\0" + packed, np.uint8) == 0)


def find_id(packed: bytes, id: str) -> int | None:
    """The place of the id among these, or None if it is not there."""
    if "\0" in id:
        return None
    between_nuls = f"\0{id}\0".encode(errors="surrogatepass")
    start = (b"\0" + packed).find(between_nuls)
    return None if start < 0 else packed.count(b"\0", 0, start)


def id_column(packed_by_query: Sequence[bytes]) -> "pa.LargeStringArray":
    """An Arrow array of the ids of several queries, made with no Python object for an id."""
    arrow = require("pyarrow", "tables")
    packed = np.frombuffer(b"".join(packed_by_query), np.uint8)
    is_text = packed != 0
    nuls = np.flatnonzero(~is_text)
    # Arrow has no NULs, so each id ends earlier by one byte for each id before it.
    offsets = np.concatenate([[0], nuls - np.arange(len(nuls))])
    return arrow.LargeStringArray.from_buffers(
        len(nuls), arrow.py_buffer(offsets), arrow.py_buffer(packed[is_text])
    )
