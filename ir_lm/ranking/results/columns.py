"""Results as table columns, made from their arrays with no Python object for a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import require


def id_column(packed_ids: Sequence[bytes]) -> Any:
    """An Arrow array of the ids of several rankings."""
    arrow, packed = require("pyarrow", "tables"), np.frombuffer(b"".join(packed_ids), np.uint8)
    is_text = packed != 0
    ends = np.flatnonzero(~is_text)
    offsets = np.concatenate([[0], ends - np.arange(len(ends))])
    buffers = map(arrow.py_buffer, (offsets, packed[is_text]))
    return arrow.LargeStringArray.from_buffers(len(ends), *buffers)


def places_within(sizes: Sequence[int]) -> Array:
    """For each row of rankings of these sizes, its place in its own, from 0."""
    counts = np.array(sizes, np.int64)
    firsts: Array = (counts.cumsum() - counts).repeat(counts)
    return np.arange(len(firsts)) - firsts
