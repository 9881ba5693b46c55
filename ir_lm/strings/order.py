"""Sorting packed strings by their bytes, which is also the order of their code points.

All the strings are sorted by their first eight bytes, read as one integer. Those that tie are then
sorted by their next few bytes, and so on, so most strings are looked at once.
"""

import numpy as np

from ir_lm.arrays import Int64Array, UInt64Array
from ir_lm.strings.packed import WORD_BYTES, Strings


def sorted_distinct(strings: Strings) -> tuple[Strings, Int64Array]:
    """The distinct strings in order, and the number among them of each one that was given.

    There is a round for every few bytes that two strings have in common, so they should be short.

    >>> distinct, numbers = sorted_distinct(Strings.of(["tides", "sea", "tide", "sea"]))
    >>> distinct.tolist(), numbers.tolist()
    (['sea', 'tide', 'tides'], [2, 0, 1, 0])
    """
    order = np.arange(len(strings))
    # For each place in the order, whether its string is known to differ from the one before.
    is_first = order == 0
    tied = order.copy()
    depth = 0
    while len(tied):
        # The number of a string's group of ties goes above its bytes, so that groups stay put.
        groups = (is_first[tied].cumsum() - 1).astype(np.uint64)
        width = (64 - int(groups[-1]).bit_length()) // 8
        keys = _bytes_at(strings, order[tied], depth, width) | (groups << np.uint64(8 * width))
        by_key = keys.argsort()
        order[tied] = order[tied[by_key]]
        keys = keys[by_key]
        is_same = keys[1:] == keys[:-1]
        is_first[tied[1:]] = ~is_same
        # Strings whose last byte here is 0 have ended, and are equal.
        is_open = is_same & (keys[1:].astype(np.uint8) != 0)
        tied = tied[np.append(is_open, False) | np.append(False, is_open)]
        depth += width
    numbers = np.empty_like(order)
    numbers[order] = is_first.cumsum() - 1
    return strings.take(order[is_first]), numbers


def _bytes_at(strings: Strings, numbers: Int64Array, depth: int, width: int) -> UInt64Array:
    """So many bytes of each string from `depth` on, as an integer, with zeros past its end."""
    blob = strings.blob
    word_at = np.ndarray(len(blob) - WORD_BYTES + 1, ">u8", blob, strides=(1,))
    starts = strings.starts[numbers] + depth
    kept = np.minimum(strings.starts[numbers + 1] - starts, width).astype(np.uint64)
    first_bytes = word_at[starts].astype(np.uint64) >> (8 * (WORD_BYTES - kept))
    padded: UInt64Array = first_bytes << (8 * (width - kept))
    return padded
