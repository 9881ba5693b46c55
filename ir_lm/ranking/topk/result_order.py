"""Putting results in their final order: by score, then by id descending, as trec_eval does.

A counting sort deals the results into as many buckets of score as there are results, which leaves
few in each, and mostly ties. Each bucket is then sorted by itself. Ties are settled by the first
eight bytes of their ids, held as one number, and only if those agree are whole ids compared.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.jit import (
    Bundle,
    allocating,
    borrow,
    inline,
    kernel,
    part,
    prefetch,
    signed,
    subroutine,
    unsigned,
)
from ir_lm.jit.intrinsics import LANES, swap_bytes, whole_lanes
from ir_lm.ranking.topk.result_ids import locate_id
from ir_lm.storage.addresses import document_of, segment_of
from ir_lm.strings.packed import StringArrays, compare, word_at

_MAX_RANKED_BY_COUNTING = 256
"""Ranking by counting has no branches but is quadratic, so a larger bucket gets a Shell sort."""

_SHELL_GAPS = np.array([1, 4, 13, 57, 301, 1750, 10_000, 60_000, 400_000], np.int64)
_MIN_RESULTS_PER_GAP = 6
"""A pass of the Shell sort pays only if its bucket is this many times as long as its gap."""


class Sorter(NamedTuple):
    """The working arrays of a sort. The three in the middle hold the results, bucket by bucket."""

    ids: Bundle[StringArrays]
    scores: Int64Array
    prefixes: Int64Array
    """The start of each id, as a number that sorts as it does."""
    addresses: Int64Array
    bucket_ends: Int64Array


@allocating
def new_sorter(ids: Bundle[StringArrays], capacity: int) -> Sorter:
    """Room to sort so many results, and for a vector that reads past the last."""
    size = capacity + LANES
    return Sorter(
        ids=ids,
        scores=np.empty(size, np.int64),
        prefixes=np.empty(size, np.int64),
        addresses=np.empty(size, np.int64),
        bucket_ends=np.empty(size, np.int64),
    )


@kernel
def sort_best(ids: Bundle[StringArrays], scores: Int64Array, addresses: Int64Array, k: int) -> int:
    """Put the k best first, in order and in place. Returns how many that is."""
    return keep_best(new_sorter(ids, len(scores)), scores, addresses, len(scores), k)


@subroutine
def keep_best(sorter: Sorter, scores: Int64Array, addresses: Int64Array, count: int, k: int) -> int:
    """Put the k best of the first `count` first, in order. Returns how many that is."""
    if count == 0:
        return 0
    _deal_into_buckets(sorter, scores, addresses, count)
    ends = sorter.bucket_ends
    kept = min(count, k)
    start = signed(0)
    bucket = 0
    while start < kept:
        # Small buckets are taken together, to fill a vector.
        while bucket < count and ends[bucket + 1] - start <= LANES:
            bucket += 1
        stop = ends[bucket]
        is_small = stop - start <= _MAX_RANKED_BY_COUNTING
        is_written = is_small and _rank_by_counting(sorter, start, stop, scores, addresses)
        if not is_written:
            _shell_sort(sorter, start, stop)
            for position in range(start, stop):
                scores[position], _, addresses[position] = _get(sorter, position)
        start = stop
        bucket += 1
    return kept


@inline
def shift_to_fit(spread: int, buckets: int) -> int:
    """The least shift for which `spread >> shift` is below the number of buckets."""
    shift = 0
    # Eight bits at a time at first. It shifts twice, since a shift of 64 or more is undefined.
    while ((spread >> shift) >> 8) >= buckets:
        shift += 8
    while (spread >> shift) >= buckets:
        shift += 1
    return shift


@inline
def _deal_into_buckets(
    sorter: Sorter, scores: Int64Array, addresses: Int64Array, count: int
) -> None:
    """Copy the results to the sorter by a counting sort, the best bucket first.

    An id is two reads from memory away, so each of the first two loops prefetches one of them.
    """
    best = scores[0]
    worst = scores[0]
    for result in range(count):
        best = max(best, scores[result])
        worst = min(worst, scores[result])
        strings = borrow(sorter.ids, segment_of(addresses[result]), StringArrays)
        prefetch(strings.starts, document_of(addresses[result]))
    shift = shift_to_fit(best - worst, count + 1)

    # `ends` holds each bucket's start at first, and moves to its end as the bucket is filled.
    ends = sorter.bucket_ends
    for bucket in range(count + 2):
        ends[bucket] = 0
    for result in range(count):
        ends[unsigned(((best - scores[result]) >> shift) + 1)] += 1
        text, start, _ = locate_id(sorter.ids, addresses[result])
        prefetch(text, start)
    for bucket in range(count + 1):
        ends[bucket + 1] += ends[bucket]

    for result in range(count):
        text, start, length = locate_id(sorter.ids, addresses[result])
        # Without its last bit, the prefix compares rightly as a signed number.
        prefix = signed(swap_bytes(word_at(text, start, length)) >> unsigned(1))
        its_bucket = unsigned((best - scores[result]) >> shift)
        _put(sorter, ends[its_bucket], (scores[result], prefix, addresses[result]))
        ends[its_bucket] += 1
    # A vector that reads past the last result must find only losers.
    for position in range(count, count + LANES):
        sorter.scores[position] = worst - 1


@inline
def _rank_by_counting(
    sorter: Sorter, start: int, stop: int, scores: Int64Array, addresses: Int64Array
) -> bool:
    """Write a bucket in order, by counting how many precede each result.

    It may count past the bucket's end, since all that follows scores less. It gives up, and
    returns False, if too many whole ids would need comparing.
    """
    size = whole_lanes(stop - start)
    other_scores = part(sorter.scores, start, start + size)
    other_prefixes = part(sorter.prefixes, start, start + size)
    for position in range(start, stop):
        score, prefix, address = _get(sorter, position)
        rank = 0
        alike = 0
        for other in range(size):
            is_tied = other_scores[other] == score
            rank += (other_scores[other] > score) | (is_tied & (other_prefixes[other] > prefix))
            alike += is_tied & (other_prefixes[other] == prefix)
        if alike > LANES:
            return False
        # Each result is alike to itself.
        if alike > 1:
            for other in range(stop - start):
                if (other_scores[other] == score) & (other_prefixes[other] == prefix):
                    rank += _id_is_greater(sorter.ids, sorter.addresses[start + other], address)
        scores[unsigned(start + rank)] = score
        addresses[unsigned(start + rank)] = address
    return True


@inline
def _shell_sort(sorter: Sorter, start: int, stop: int) -> None:
    """Sort a bucket within the sorter, by insertion sorts over ever smaller gaps."""
    passes = 1
    while passes < len(_SHELL_GAPS) and _MIN_RESULTS_PER_GAP * _SHELL_GAPS[passes] < stop - start:
        passes += 1
    for number in range(passes - 1, -1, -1):
        gap = _SHELL_GAPS[number]
        for moving in range(start + gap, stop):
            result = _get(sorter, moving)
            position = moving
            while position - gap >= start and _precedes(sorter, result, position - gap):
                _put(sorter, position, _get(sorter, position - gap))
                position -= gap
            _put(sorter, position, result)


@inline
def _precedes(sorter: Sorter, result: tuple[int, int, int], position: int) -> bool:
    """Whether a result belongs before the one at a position."""
    score, prefix, address = result
    other_score, other_prefix, other_address = _get(sorter, position)
    is_tied = score == other_score
    if is_tied & (prefix == other_prefix):
        return _id_is_greater(sorter.ids, address, other_address)
    return (score > other_score) | (is_tied & (prefix > other_prefix))


@subroutine
def _id_is_greater(ids: Bundle[StringArrays], left: int, right: int) -> bool:
    """Whether the id at one address sorts after the id at another."""
    left_text, left_start, left_length = locate_id(ids, left)
    right_text, right_start, right_length = locate_id(ids, right)
    return compare(left_text, left_start, left_length, right_text, right_start, right_length) > 0


@inline
def _get(sorter: Sorter, position: int) -> tuple[int, int, int]:
    """The score, prefix and address at a position."""
    slot = unsigned(position)
    return sorter.scores[slot], sorter.prefixes[slot], sorter.addresses[slot]


@inline
def _put(sorter: Sorter, position: int, result: tuple[int, int, int]) -> None:
    """Write a score, prefix and address at a position."""
    slot = unsigned(position)
    sorter.scores[slot], sorter.prefixes[slot], sorter.addresses[slot] = result
