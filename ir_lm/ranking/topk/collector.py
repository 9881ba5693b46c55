"""Holding the documents that may still be among the k best.

A heap would mispredict a branch at every level. Here a document is appended and counted in a
histogram of scores, and the threshold is the lower edge of the bucket that holds the `rank`-th
best. Invariant: the threshold never falls, and only documents strictly below it are dropped; ties
stay until their ids are compared. So if k documents are left at the end, they hold the k best. That
is certain if the rank was k throughout; a lower one is a guess, which `finish` checks.
"""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import allocating, inline, subroutine
from ir_lm.ranking.topk.result_order import Sorter, keep_best, new_sorter, shift_to_fit

LOWEST = -(2**62)
_FEWEST_BUCKETS, _MOST_BUCKETS = 256, 1024
_HEADROOM = 2

STATE = np.dtype(
    [
        ("size", np.int64),
        ("rank", np.int64),
        ("threshold", np.int64),
        ("floor", np.int64),
        ("shift", np.int64),
        ("bucket", np.int64),
        ("at_or_above", np.int64),
    ]
)


class Collector(NamedTuple):
    k: int
    state: Array
    scores: Array
    addresses: Array
    histogram: Array
    sorter: Sorter


@allocating
def new_collector(k: int, block_size: int, ids: Array) -> Collector:
    capacity = 4 * k + 2 * block_size
    return Collector(
        k,
        np.empty(1, STATE),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.int64),
        np.empty(min(max(2 * k, _FEWEST_BUCKETS), _MOST_BUCKETS), np.int64),
        new_sorter(ids, capacity),
    )


@inline
def reset(collector: Collector) -> None:
    collector.state[0].size, collector.state[0].threshold = 0, LOWEST


@inline
def collect(collector: Collector, scores: Array, offsets: Array, count: Any, base: Any) -> None:
    """Take a window's survivors. There is room for another window afterwards."""
    state = collector.state[0]
    for at in range(count):
        collector.scores[np.uint64(state.size + at)] = scores[at]
        collector.addresses[np.uint64(state.size + at)] = base + offsets[at]
    state.size += count
    if state.threshold > LOWEST:
        _count(collector, state.size - count)
        has_room = state.size + len(offsets) <= len(collector.scores)
        if has_room and state.bucket < len(collector.histogram) - 1:
            return
    if state.size >= state.rank:
        _rebuild(collector, len(offsets))


@inline
def finish(collector: Collector) -> Any:
    """Put the best first, and return how many there are; or -1 if the threshold was too high."""
    size = _drop_losers(collector)
    if size < collector.k and collector.state[0].threshold > LOWEST:
        return -1
    return keep_best(collector.sorter, collector.scores, collector.addresses, size, collector.k)


@inline
def _count(collector: Collector, first: Any) -> None:
    state, histogram = collector.state[0], collector.histogram
    floor, shift, bucket = state.floor, state.shift, state.bucket
    for at in range(first, state.size):
        own = collector.scores[np.uint64(at)] - floor >> shift
        histogram[np.uint64(min(own, len(histogram) - 1))] += 1
    enough = state.at_or_above + state.size - first
    while enough - histogram[np.uint64(bucket)] >= state.rank:
        enough, bucket = enough - histogram[np.uint64(bucket)], bucket + 1
    state.at_or_above, state.bucket = enough, bucket
    state.threshold = floor + (bucket << shift)


@subroutine
def _drop_losers(collector: Collector) -> Any:
    scores, addresses, state = collector.scores, collector.addresses, collector.state[0]
    kept, threshold = 0, state.threshold
    for at in range(state.size):
        score = scores[at]
        scores[np.uint64(kept)], addresses[np.uint64(kept)] = score, addresses[at]
        kept += score >= threshold
    return kept


@subroutine
def _rebuild(collector: Collector, block_size: Any) -> None:
    """Make room, and spread the buckets over the scores that are left."""
    state, scores = collector.state[0], collector.scores
    size = _drop_losers(collector)
    if size > 2 * collector.k + block_size:
        size = keep_best(collector.sorter, scores, collector.addresses, size, collector.k)
    best = worst = scores[0]
    for at in range(size):
        best, worst = max(best, scores[at]), min(worst, scores[at])
    for bucket in range(len(collector.histogram)):
        collector.histogram[bucket] = 0
    state.size, state.floor, state.bucket, state.at_or_above = size, worst, 0, 0
    state.shift = shift_to_fit(best - worst, len(collector.histogram) // _HEADROOM)
    _count(collector, 0)
