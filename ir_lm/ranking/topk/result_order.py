"""Putting results in their final order: by score, then by id descending, as trec_eval does."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import allocating, borrow, inline, kernel, part, prefetch, subroutine
from ir_lm.jit.intrinsics import LANES, swap_bytes, whole_lanes
from ir_lm.strings.packed import PADDING, StringArrays, compare, copy_string, span, word_at

_GAPS = np.array([1, 4, 13, 57, 301, 1750, 10_000, 60_000, 400_000], np.int64)
_MOST_RANKED_BY_COUNTING = 256


class Sorter(NamedTuple):
    ids: Array
    """A bundle of each segment's packed ids."""
    scores: Array
    prefixes: Array
    """The start of each id, as a number that sorts as it does."""
    addresses: Array
    bucket_ends: Array


@allocating
def new_sorter(ids: Array, capacity: int) -> Sorter:
    size = capacity + LANES
    return Sorter(
        ids,
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
    )


@inline
def shift_to_fit(spread: Any, buckets: Any) -> Any:
    shift = 0
    # In two steps, since a shift of 64 bits or more is undefined.
    while spread >> shift >> 8 >= buckets:
        shift += 8
    while spread >> shift >= buckets:
        shift += 1
    return shift


@inline
def _id_of(ids: Array, address: Any) -> tuple[Array, Any, Any]:
    own = borrow(ids, address >> 32, StringArrays)
    start, length = span(own.starts, address & 0xFFFFFFFF)
    return own.blob, start, length


@subroutine
def _id_is_greater(ids: Array, left: Any, right: Any) -> bool:
    left_text, left_at, left_size = _id_of(ids, left)
    right_text, right_at, right_size = _id_of(ids, right)
    return compare(left_text, left_at, left_size, right_text, right_at, right_size) > 0


@inline
def _precedes(sorter: Sorter, score: Any, prefix: Any, address: Any, other: Any) -> Any:
    other_score, other_prefix = sorter.scores[np.uint64(other)], sorter.prefixes[np.uint64(other)]
    if (score == other_score) & (prefix == other_prefix):
        return _id_is_greater(sorter.ids, address, sorter.addresses[np.uint64(other)])
    return (score > other_score) | (score == other_score) & (prefix > other_prefix)


@inline
def _get(sorter: Sorter, at: Any) -> tuple[Any, Any, Any]:
    at = np.uint64(at)
    return sorter.scores[at], sorter.prefixes[at], sorter.addresses[at]


@inline
def _put(sorter: Sorter, at: Any, result: tuple[Any, Any, Any]) -> None:
    at = np.uint64(at)
    sorter.scores[at], sorter.prefixes[at], sorter.addresses[at] = result


@inline
def _shell_sort(sorter: Sorter, start: Any, stop: Any) -> None:
    passes = 1
    while passes < len(_GAPS) and 6 * _GAPS[passes] < stop - start:
        passes += 1
    for current in range(passes - 1, -1, -1):
        gap = _GAPS[current]
        for moving in range(start + gap, stop):
            result, at = _get(sorter, moving), moving
            while at - gap >= start and _precedes(sorter, *result, at - gap):
                _put(sorter, at, _get(sorter, at - gap))
                at -= gap
            _put(sorter, at, result)


@inline
def _rank_by_counting(
    sorter: Sorter, start: Any, stop: Any, scores: Array, addresses: Array
) -> bool:
    """Write a bucket in order, with no branch to mispredict. Gives up if ids need comparing often.

    It may count past the bucket's end, since all that follows scores less.
    """
    size = whole_lanes(stop - start)
    others, prefixes = (
        part(sorter.scores, start, start + size),
        part(sorter.prefixes, start, start + size),
    )
    for at in range(start, stop):
        score, prefix, address = _get(sorter, at)
        rank = alike = 0
        for other in range(size):
            tied = others[other] == score
            rank += (others[other] > score) | tied & (prefixes[other] > prefix)
            alike += tied & (prefixes[other] == prefix)
        if alike > LANES:
            return False
        for other in range(stop - start if alike > 1 else 0):
            if (others[other] == score) & (prefixes[other] == prefix):
                rank += _id_is_greater(sorter.ids, sorter.addresses[start + other], address)
        scores[np.uint64(start + rank)], addresses[np.uint64(start + rank)] = score, address
    return True


@subroutine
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
            borrow(sorter.ids, addresses[at] >> 32, StringArrays).starts, addresses[at] & 0xFFFFFFFF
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
        _put(sorter, ends[slot], (scores[at], prefix, addresses[at]))
        ends[slot] += 1
    for at in range(count, count + LANES):
        sorter.scores[at] = worst - 1
    kept, start, bucket = min(count, k), 0, 0
    while start < kept:
        stop = ends[bucket]
        # Small buckets are taken together, to fill the lanes.
        while bucket < count and ends[bucket + 1] - start <= LANES:
            bucket += 1
            stop = ends[bucket]
        few = stop - start <= _MOST_RANKED_BY_COUNTING
        if not (few and _rank_by_counting(sorter, start, stop, scores, addresses)):
            _shell_sort(sorter, start, stop)
            for at in range(start, stop):
                scores[at], _, addresses[at] = _get(sorter, at)
        start, bucket = stop, bucket + 1
    return kept


@subroutine
def _packed_size(ids: Array, addresses: Array) -> Any:
    size = 0
    for address in addresses:
        size += _id_of(ids, address)[2] + 1
    return size


@subroutine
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
