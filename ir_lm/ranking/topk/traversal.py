"""The kernel's outer loops: over queries, segments and windows."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import (
    Array,
    Int64Array,
    UInt8Array,
)
from ir_lm.jit import borrow, inline, kernel, part, subroutine
from ir_lm.ranking.topk.block import (
    DocumentBlock,
    Scratch,
    divide_terms,
    gather_candidates,
    new_scratch,
    prefetch_next,
    probe,
    rescore,
)
from ir_lm.ranking.topk.collector import LOWEST, Collector, collect, finish, new_collector, reset
from ir_lm.ranking.topk.gains import GainCurve, fixed
from ir_lm.ranking.topk.result_order import append_ids
from ir_lm.ranking.topk.upper_bounds import (
    DocumentTables,
    KernelQuery,
    UpperBounds,
    make_plan,
    new_plan,
    shape_of,
)
from ir_lm.storage.segment.postings.layout import Postings

_USUAL_ID_BYTES = 16
_SAMPLED_ONE_IN, _DEVIATIONS = 8, 6
_ALL, _SAMPLE = (1 << _SAMPLED_ONE_IN) - 1, 1 << _SAMPLED_ONE_IN // 2
_REST = _ALL - _SAMPLE
_LEAST_K_TO_GUESS, _LEAST_BLOCKS_TO_GUESS = 200, 48

CLOSED = LOWEST
"""The prior of a window in which no document may be returned."""


class _Bundles(NamedTuple):
    postings: Array
    tables: Array
    filters: Array


class SegmentFilter(NamedTuple):
    """Which of a segment's documents may be returned, and their priors. Either may be empty."""

    excluded: UInt8Array
    """A bit for each document."""
    priors: Int64Array
    most_priors: Int64Array
    """By window."""
    selective: int
    """Whether so many are excluded that it pays to check before probing."""


@inline
def _admit(segment_filter: SegmentFilter, scratch: Scratch, count: Any, base: Any) -> Any:
    offsets, sums, kept = scratch.offsets, scratch.sums, 0
    for at in range(count):
        offset = offsets[at]
        offsets[np.uint64(kept)], sums[np.uint64(kept)] = offset, sums[at]
        kept += ~segment_filter.excluded[np.uint64(base + offset >> 3)] >> (offset & 7) & 1
    return kept


@inline
def _add_own_parts(
    tables: DocumentTables,
    segment_filter: SegmentFilter,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    count: Any,
    base: Any,
    threshold: Any,
    exact: bool,
) -> Any:
    """Add each candidate's baseline and prior, and keep those that reach the threshold.

    Gains that are only bounds are then dropped, to be found again.
    """
    offsets, sums, kept = scratch.offsets, scratch.sums, 0
    baseline = tables.most_baselines[block.number]
    if tables.least_baselines[block.number] == baseline and not len(segment_filter.priors):
        # The need already held this baseline, so every candidate stays.
        own = fixed(query.length_weight * baseline)
        for at in range(count):
            sums[at] = sums[at] * exact + own
        return count
    for at in range(count):
        own = fixed(query.length_weight * tables.baselines[shape_of(tables, base + offsets[at])])
        if len(segment_filter.priors):
            own += segment_filter.priors[np.uint64(base + offsets[at])]
        total = sums[at] + own
        offsets[np.uint64(kept)], sums[np.uint64(kept)] = offsets[at], total if exact else own
        kept += total >= threshold
    return kept


@inline
def _keep_results(scratch: Scratch, count: Any, threshold: Any, skipped_offset: Any) -> Any:
    offsets, sums, kept = scratch.offsets, scratch.sums, 0
    for at in range(count):
        offset, total = offsets[at], sums[at]
        offsets[np.uint64(kept)], sums[np.uint64(kept)] = offset, total
        kept += (total >= threshold) & (offset != skipped_offset)
    return kept


@subroutine
def _search_segment(
    segment: int,
    index: Postings,
    tables: DocumentTables,
    segment_filter: SegmentFilter,
    query: KernelQuery,
    plan: UpperBounds,
    present: Any,
    scratch: Scratch,
    collector: Collector,
    chosen: Any,
) -> None:
    """Bit i of `chosen` says whether to search the windows numbered i modulo _SAMPLED_ONE_IN."""
    for term in range(len(query.weights)):
        scratch.gains_boost[term] = np.nan
    for number in range(index.blocks):
        threshold, most_prior = collector.state[0].threshold, segment_filter.most_priors[number]
        if most_prior == CLOSED or not chosen >> number % _SAMPLED_ONE_IN & 1:
            continue
        # No document here has a larger baseline or prior, so its gains must make up the rest.
        need = threshold - fixed(query.length_weight * tables.most_baselines[number]) - most_prior
        if plan.block_bounds[number] < max(need, 1):
            continue
        prefetch_next(index, plan, present, number)
        boost, base = tables.most_boosts[number], number << index.offset_bits
        block = DocumentBlock(number, boost, tables.least_boosts[number] == boost)
        essential, probed, spare, exact = divide_terms(index, plan, present, block, need, scratch)
        count = gather_candidates(index, plan, query, block, scratch, essential, need - spare)
        if segment_filter.selective:
            count = _admit(segment_filter, scratch, count, base)
        while probed and count:
            probed -= 1
            term = scratch.probed[probed]
            spare -= plan.bounds[term * plan.stride + number]
            count = probe(index, plan, query, block, scratch, term, count, need - spare)
        if count == 0:
            continue
        if len(segment_filter.excluded) and not segment_filter.selective:
            count = _admit(segment_filter, scratch, count, base)
        count = _add_own_parts(
            tables, segment_filter, query, block, scratch, count, base, threshold, exact
        )
        if count and not exact:
            rescore(index, plan, query, block, scratch, tables, present, count)
        base += segment << 32
        count = _keep_results(scratch, count, threshold, query.skipped - base)
        collect(collector, scratch.sums, scratch.offsets, count, base)


@inline
def _continued(chosen: Any, blocks: Any) -> Any:
    """The pattern as it goes on in the next segment, so that each samples other lengths."""
    return (chosen << _SAMPLED_ONE_IN | chosen) >> blocks % _SAMPLED_ONE_IN & _ALL


@inline
def _rank_in_sample(k: int) -> Any:
    """A rank whose score in the sample is very likely below the k-th best of all."""
    expected = k / _SAMPLED_ONE_IN
    return np.int64(expected + _DEVIATIONS * np.sqrt(expected))


@inline
def _search(
    bundles: _Bundles,
    query: KernelQuery,
    numbers: Array,
    plan: UpperBounds,
    scratch: Scratch,
    collector: Collector,
    guessing: bool,
) -> Any:
    """Leaves the results in the collector, and returns how many there are.

    For a large k, most of the work would go into documents that are later displaced. So a sample
    of the windows goes first, to guess the final threshold. After a wrong guess it starts again.
    """
    count, present, chosen = -1, -1, _SAMPLE if guessing else _ALL
    while count < 0:
        if chosen != _REST:
            reset(collector)
        collector.state[0].rank = _rank_in_sample(collector.k) if chosen == _SAMPLE else collector.k
        pattern = chosen
        for segment in range(numbers.shape[1]):
            index = borrow(bundles.postings, segment, Postings)
            tables = borrow(bundles.tables, segment, DocumentTables)
            segment_filter = borrow(bundles.filters, segment, SegmentFilter)
            if present < 0 or numbers.shape[1] > 1:
                present = make_plan(index, tables.most_boosts, query, numbers, segment, plan)
            _search_segment(
                segment,
                index,
                tables,
                segment_filter,
                query,
                plan,
                present,
                scratch,
                collector,
                pattern,
            )
            pattern = _continued(pattern, index.blocks)
        if chosen != _SAMPLE:
            count = finish(collector)
        chosen = _REST if chosen == _SAMPLE else _ALL
    return count


@kernel
def search_batch(
    postings: Array,
    ids: Array,
    tables: Array,
    filters: Array,
    discount: float,
    saturates: bool,
    starts: Array,
    numbers: Array,
    weights: Array,
    term_boosts: Array,
    length_weights: Array,
    skipped: Array,
    k: int,
) -> tuple[Array, Array, Array, Array, Array]:
    """Each query's results, as the arrays of `Found`.

    The first four are bundles over the segments. Query i has the terms `starts[i]:starts[i + 1]`;
    `numbers` is as in `Terms`.
    """
    queries, most_terms, most_blocks, block_size = len(starts) - 1, 0, 0, 0
    for number in range(queries):
        most_terms = max(most_terms, starts[number + 1] - starts[number])
    all_blocks = 0
    for segment in range(numbers.shape[1]):
        index = borrow(postings, segment, Postings)
        all_blocks += index.blocks
        most_blocks = max(most_blocks, index.blocks)
        block_size = max(block_size, 1 << index.offset_bits)
    plan, scratch = new_plan(most_terms, most_blocks), new_scratch(most_terms, block_size)
    collector = new_collector(k, block_size + 1, ids)
    scores, addresses = np.empty(queries * k, np.int64), np.empty(queries * k, np.int64)
    result_starts, id_starts = np.zeros(queries + 1, np.int64), np.zeros(queries + 1, np.int64)
    packed = np.empty(queries * k * _USUAL_ID_BYTES, np.uint8)
    for number in range(queries):
        first, stop = starts[number], starts[number + 1]
        query = KernelQuery(
            GainCurve(discount, saturates),
            part(weights, first, stop),
            part(term_boosts, first, stop),
            length_weights[number],
            skipped[number],
        )
        guessing = k >= _LEAST_K_TO_GUESS and all_blocks >= _LEAST_BLOCKS_TO_GUESS
        terms = numbers[first:stop]
        count = _search(
            _Bundles(postings, tables, filters), query, terms, plan, scratch, collector, guessing
        )
        written = result_starts[number]
        for at in range(count):
            scores[written + at], addresses[written + at] = (
                collector.scores[at],
                collector.addresses[at],
            )
        result_starts[number + 1] = written + count
        # Now, while sorting has left the ids in the cache.
        found = part(addresses, written, written + count)
        packed, id_starts[number + 1] = append_ids(ids, found, packed, id_starts[number])
    return scores, addresses, result_starts, packed, id_starts
