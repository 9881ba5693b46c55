"""Putting results in their final order: by score, then by id descending, as trec_eval does."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.jit import Array, allocating, inline, kernel, step
from ir_lm.jit.machine import borrow, prefetch, swap_bytes
from ir_lm.strings.packed import PADDING, compare, copy_string, span, word_at

_GAPS = np.array([1, 4, 13, 57, 301, 1750, 10_000, 60_000, 400_000], np.int64)
SCORE, ID_PREFIX, ADDRESS, COLUMNS = range(4)


class Sorter(NamedTuple):
    ids: Array
    """A bundle of each segment's packed ids."""
    rows: Array
    bucket_ends: Array


@allocating
def new_sorter(ids: Array, capacity: int) -> Sorter:
    return Sorter(ids, np.empty(COLUMNS * capacity, np.int64), np.empty(capacity + 2, np.int64))


@inline
def shift_to_fit(spread: Any, buckets: Any) -> Any:
    shift = 0
    while spread >> shift + 8 >= buckets:
        shift += 8
    while spread >> shift >= buckets:
        shift += 1
    return shift


@inline
def _id_of(ids: Array, address: Any) -> tuple[Array, Any, Any]:
    first = 2 * (address >> 32)
    start, length = span(borrow(ids, first + 1, np.uint32), address & 0xFFFFFFFF)
    return borrow(ids, first, np.uint8), start, length


@step
def _id_is_greater(ids: Array, left: Any, right: Any) -> bool:
    left_text, left_at, left_size = _id_of(ids, left)
    right_text, right_at, right_size = _id_of(ids, right)
    return compare(left_text, left_at, left_size, right_text, right_at, right_size) > 0


@inline
def _precedes(sorter: Sorter, score: Any, prefix: Any, address: Any, row: Any) -> Any:
    other_score, other_prefix = sorter.rows[row + SCORE], sorter.rows[row + ID_PREFIX]
    if (score == other_score) & (prefix == other_prefix):
        return _id_is_greater(sorter.ids, address, sorter.rows[row + ADDRESS])
    return (score > other_score) | (score == other_score) & (prefix > other_prefix)


@inline
def _put(rows: Array, row: Any, score: Any, prefix: Any, address: Any) -> None:
    rows[np.uint64(row + SCORE)], rows[np.uint64(row + ID_PREFIX)] = score, prefix
    rows[np.uint64(row + ADDRESS)] = address


@inline
def _shell_sort(sorter: Sorter, start: Any, stop: Any) -> None:
    rows, pass_number = sorter.rows, 0
    while pass_number + 1 < len(_GAPS) and 6 * _GAPS[pass_number + 1] < stop - start:
        pass_number += 1
    for current in range(pass_number, -1, -1):
        gap = COLUMNS * _GAPS[current]
        for moving in range(COLUMNS * start + gap, COLUMNS * stop, COLUMNS):
            score, prefix, address = rows[moving], rows[moving + 1], rows[moving + 2]
            row = moving
            while row - gap >= COLUMNS * start and _precedes(
                sorter, score, prefix, address, row - gap
            ):
                before = row - gap
                _put(rows, row, rows[before], rows[before + 1], rows[before + 2])
                row = before
            _put(rows, row, score, prefix, address)


@step
def keep_best(sorter: Sorter, scores: Array, addresses: Array, count: Any, k: Any) -> Any:
    """Sort the first `count` in place and keep `k`. Returns how many are kept.

    A counting sort by score does most of the work, and leaves mostly ties to be compared.
    """
    if count == 0:
        return 0
    best = worst = scores[0]
    for at in range(count):
        best, worst = max(best, scores[at]), min(worst, scores[at])
        prefetch(
            borrow(sorter.ids, 2 * (addresses[at] >> 32) + 1, np.uint32), addresses[at] & 0xFFFFFFFF
        )
    ends, shift = sorter.bucket_ends, shift_to_fit(best - worst, count + 1)
    for bucket in range(count + 2):
        ends[bucket] = 0
    for at in range(count):
        ends[np.uint64((best - scores[at] >> shift) + 1)] += 1
        text, start, _ = _id_of(sorter.ids, addresses[at])
        prefetch(text, start)
    for bucket in range(count + 1):
        ends[bucket + 1] += ends[bucket]
    for at in range(count):
        text, start, length = _id_of(sorter.ids, addresses[at])
        prefix = np.int64(swap_bytes(word_at(text, start, length)) >> np.uint64(1))
        slot = np.uint64(best - scores[at] >> shift)
        _put(sorter.rows, COLUMNS * ends[slot], scores[at], prefix, addresses[at])
        ends[slot] += 1
    kept, start, bucket = min(count, k), 0, 0
    while start < kept:
        if ends[bucket] - start > 1:
            _shell_sort(sorter, start, ends[bucket])
        start, bucket = ends[bucket], bucket + 1
    for at in range(kept):
        scores[at], addresses[at] = sorter.rows[COLUMNS * at], sorter.rows[COLUMNS * at + ADDRESS]
    return kept


@step
def _packed_size(ids: Array, addresses: Array) -> Any:
    size = 0
    for address in addresses:
        size += _id_of(ids, address)[2] + 1
    return size


@step
def _copy_ids(ids: Array, addresses: Array, packed: Array, end: Any) -> Any:
    for address in addresses:
        text, start, length = _id_of(ids, address)
        end = copy_string(text, start, length, packed, end)
    return end


@allocating
def append_ids(ids: Array, addresses: Array, packed: Array, end: Any) -> tuple[Array, Any]:
    """Write the ids, each ended by NUL, from `end` on. Returns the buffer, which may be new."""
    needed = end + _packed_size(ids, addresses) + PADDING
    if needed > len(packed):
        larger = np.empty(2 * needed, np.uint8)
        for at in range(end):
            larger[at] = packed[at]
        packed = larger
    return packed, _copy_ids(ids, addresses, packed, end)


@kernel
def pack_ids(ids: Array, addresses: Array) -> Array:
    packed, end = append_ids(ids, addresses, np.empty(0, np.uint8), np.int64(0))
    return packed[:end]


@kernel
def sort_best(ids: Array, scores: Array, addresses: Array, k: int) -> Any:
    return keep_best(new_sorter(ids, len(scores)), scores, addresses, len(scores), k)
