"""Holding the documents that may still be among the k best.

A heap would mispredict a branch at every level. Here a document is appended and counted in a
histogram of scores, and the threshold is the lower edge of the bucket that holds the `rank`-th
best. With a rank of 3, a floor of 100 and buckets 4 wide:

    scores      100, 101, 105, 106, 109
    lower edge  100  104  108  112
    histogram     2    2    1    0         the third best is 105, so the threshold is 104

The threshold never falls, and only documents strictly below it are dropped; ties stay until their
ids are compared. So if k documents are left at the end, they hold the k best. That is certain if
the rank was k throughout. A lower rank is a guess, which `finish` checks.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Int64Array, UInt16Array
from ir_lm.jit import Bundle, allocating, inline, signed, subroutine, unsigned
from ir_lm.ranking.topk.gains import LOWEST
from ir_lm.ranking.topk.result_order import Sorter, keep_best, new_sorter, shift_to_fit
from ir_lm.strings.packed import StringArrays

TOO_FEW = -1
"""What `finish` returns if a guessed threshold left fewer than k documents."""

# More buckets give a closer threshold, and take longer to clear and to climb.
_MIN_BUCKETS = 256
_MAX_BUCKETS = 1024

_HEADROOM = 2
"""The histogram spans this many times the range of the scores so far, for better ones to come."""

# A named tuple cannot change, so the numbers that do are a record in an array.
_STATE = np.dtype(
    [
        ("size", np.int64),  # How many documents are held.
        ("rank", np.int64),
        ("threshold", np.int64),  # LOWEST until `rank` documents have been seen.
        ("floor", np.int64),  # The lower edge of the first bucket.
        ("shift", np.int64),  # A bucket is 2^shift wide.
        ("bucket", np.int64),  # The one whose lower edge is the threshold.
        ("at_or_above", np.int64),  # How many documents reach the threshold.
    ]
)


class Collector(NamedTuple):
    """The documents that reached the threshold of their time, in no order."""

    k: int
    state: NDArray[np.void]
    """One record of `_STATE`."""
    scores: Int64Array
    addresses: Int64Array
    histogram: Int64Array
    sorter: Sorter


@allocating
def new_collector(k: int, block_size: int, ids: Bundle[StringArrays]) -> Collector:
    """A collector that takes up to `block_size` documents at a time. Reset it before use."""
    capacity = 2 * (2 * k + block_size)
    buckets = min(max(2 * k, _MIN_BUCKETS), _MAX_BUCKETS)
    return Collector(
        k=k,
        state=np.empty(1, _STATE),
        scores=np.empty(capacity, np.int64),
        addresses=np.empty(capacity, np.int64),
        histogram=np.empty(buckets, np.int64),
        sorter=new_sorter(ids, capacity),
    )


@inline
def reset(collector: Collector) -> None:
    """Forget every document, and the threshold."""
    collector.state[0].size = 0
    collector.state[0].threshold = LOWEST


@inline
def collect(
    collector: Collector, scores: Int64Array, offsets: UInt16Array, count: int, first_address: int
) -> None:
    """Take a block's results and raise the threshold. Afterwards another block has room."""
    state = collector.state[0]
    first_new = state.size
    for result in range(count):
        collector.scores[unsigned(first_new + result)] = scores[result]
        collector.addresses[unsigned(first_new + result)] = first_address + offsets[result]
    state.size += count
    block_size = len(offsets)
    if state.threshold > LOWEST:
        _raise_threshold(collector, first_new)
        has_room = state.size + block_size <= len(collector.scores)
        can_rise = state.bucket < len(collector.histogram) - 1
        if has_room and can_rise:
            return
    if state.size >= state.rank:
        _rebuild(collector, block_size)


@inline
def finish(collector: Collector) -> int:
    """Put the best first, and return how many there are, or TOO_FEW."""
    size = _drop_losers(collector)
    if size < collector.k and collector.state[0].threshold > LOWEST:
        return TOO_FEW
    return keep_best(collector.sorter, collector.scores, collector.addresses, size, collector.k)


@inline
def _raise_threshold(collector: Collector, first_new: int) -> None:
    """Count the new documents, and climb the histogram while enough are left above."""
    state = collector.state[0]
    histogram = collector.histogram
    floor = state.floor
    shift = state.shift
    for document in range(first_new, state.size):
        bucket = (collector.scores[unsigned(document)] - floor) >> shift
        # The last bucket has no upper edge.
        histogram[unsigned(min(bucket, len(histogram) - 1))] += 1

    at_or_above = state.at_or_above + state.size - first_new
    bucket = state.bucket
    while at_or_above - histogram[unsigned(bucket)] >= state.rank:
        at_or_above -= histogram[unsigned(bucket)]
        bucket += 1
    state.at_or_above = at_or_above
    state.bucket = bucket
    state.threshold = floor + (bucket << shift)


@subroutine
def _drop_losers(collector: Collector) -> int:
    """Keep the documents that reach the threshold. Returns how many."""
    state = collector.state[0]
    threshold = state.threshold
    kept = 0
    for document in range(state.size):
        score = collector.scores[document]
        address = collector.addresses[document]
        collector.scores[unsigned(kept)] = score
        collector.addresses[unsigned(kept)] = address
        kept += score >= threshold
    return kept


@subroutine
def _rebuild(collector: Collector, block_size: int) -> None:
    """Make room, and spread the buckets over the scores that are left."""
    scores = collector.scores
    size = _drop_losers(collector)
    if size > 2 * collector.k + block_size:
        # So many tie, or share the threshold's bucket, that only sorting can make room.
        size = keep_best(collector.sorter, scores, collector.addresses, size, collector.k)
    best = scores[0]
    worst = scores[0]
    for document in range(size):
        best = max(best, scores[document])
        worst = min(worst, scores[document])
    for bucket in range(len(collector.histogram)):
        collector.histogram[bucket] = 0

    state = collector.state[0]
    state.size = size
    state.floor = worst
    state.shift = shift_to_fit(best - worst, len(collector.histogram) // _HEADROOM)
    state.bucket = 0
    state.at_or_above = 0
    _raise_threshold(collector, signed(0))
