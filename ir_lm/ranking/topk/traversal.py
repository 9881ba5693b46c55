"""The kernel's entry point, with its loops over queries and segments.

For a large k, most of the work would go into documents that are later displaced. So the search
then takes two passes. The first reads a sample of the blocks, and from it guesses the final
threshold. The second reads the rest. If fewer than k documents reach the guess, it was too high,
and the search starts again with one pass over every block.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array, Matrix, UInt8Array
from ir_lm.jit import Bundle, borrow, inline, kernel, part, signed
from ir_lm.ranking.topk.block import Scratch, new_scratch
from ir_lm.ranking.topk.collector import TOO_FEW, Collector, finish, new_collector, reset
from ir_lm.ranking.topk.gains import CurveCode, GainCurve
from ir_lm.ranking.topk.inputs import DocumentTables, KernelQuery, SegmentFilter
from ir_lm.ranking.topk.result_ids import append_ids
from ir_lm.ranking.topk.segment_search import PASS_PERIOD, search_segment
from ir_lm.ranking.topk.upper_bounds import UpperBounds, find_upper_bounds, new_upper_bounds
from ir_lm.storage.segment.postings.layout import Postings
from ir_lm.strings.packed import StringArrays

# The passes. Blocks are in order of length, so the sample takes the middle one of each period.
_EVERY_BLOCK = (1 << PASS_PERIOD) - 1
_SAMPLE = 1 << (PASS_PERIOD // 2)
_REST = _EVERY_BLOCK - _SAMPLE

# With a smaller k the threshold rises quickly anyway, and fewer blocks give too poor a sample.
_MIN_K_TO_GUESS = 200
_MIN_BLOCKS_TO_GUESS = 48

_STANDARD_DEVIATIONS = 4
"""The guess's margin of safety. A wider one prunes less, and a narrower one starts again more."""

_USUAL_ID_BYTES = 16
"""The room first made for each result's id. Longer ids cost a copy of the buffer."""


class _Segments(NamedTuple):
    """Each bundle has a record for each segment."""

    postings: Bundle[Postings]
    tables: Bundle[DocumentTables]
    filters: Bundle[SegmentFilter]


@kernel
def search_batch(
    postings: Bundle[Postings],
    ids: Bundle[StringArrays],
    tables: Bundle[DocumentTables],
    filters: Bundle[SegmentFilter],
    discount: float,
    curve_code: CurveCode,
    term_starts: Int64Array,
    term_numbers: Matrix[Int64Array],
    weights: Float64Array,
    term_boosts: Float64Array,
    length_weights: Float64Array,
    skipped: Int64Array,
    k: int,
    floor: int,
) -> tuple[Int64Array, Int64Array, Int64Array, UInt8Array, Int64Array]:
    """The k best documents of each query, as the arrays of `BatchResults`.

    Query i has the terms `term_starts[i]:term_starts[i + 1]`. `term_numbers` has a row for each
    term: its number in each segment, or -1. `length_weights` and `skipped` are by query.
    Documents that score below `floor` are left out.
    """
    queries = len(term_starts) - 1
    max_terms = 0
    for number in range(queries):
        max_terms = max(max_terms, term_starts[number + 1] - term_starts[number])
    all_blocks = 0
    max_blocks = 0
    block_size = 0
    for segment in range(term_numbers.shape[1]):
        index = borrow(postings, segment, Postings)
        all_blocks += index.blocks
        max_blocks = max(max_blocks, index.blocks)
        block_size = max(block_size, 1 << index.offset_bits)

    segments = _Segments(postings, tables, filters)
    bounds = new_upper_bounds(max_terms, max_blocks)
    scratch = new_scratch(max_terms, block_size)
    collector = new_collector(k, block_size + 1, ids)
    is_guessing = k >= _MIN_K_TO_GUESS and all_blocks >= _MIN_BLOCKS_TO_GUESS

    scores = np.empty(queries * k, np.int64)
    addresses = np.empty(queries * k, np.int64)
    result_starts = np.zeros(queries + 1, np.int64)
    packed_ids = np.empty(queries * k * _USUAL_ID_BYTES, np.uint8)
    id_starts = np.zeros(queries + 1, np.int64)

    for number in range(queries):
        start = term_starts[number]
        stop = term_starts[number + 1]
        query = KernelQuery(
            GainCurve(discount, curve_code),
            part(weights, start, stop),
            part(term_boosts, start, stop),
            length_weights[number],
            skipped[number],
            floor,
        )
        count = _search(
            segments, query, term_numbers[start:stop], bounds, scratch, collector, is_guessing
        )
        written = result_starts[number]
        for rank in range(count):
            scores[written + rank] = collector.scores[rank]
            addresses[written + rank] = collector.addresses[rank]
        result_starts[number + 1] = written + count
        # The ids are copied at once, while sorting has left them in the processor's cache.
        found = part(addresses, written, written + count)
        packed_ids, id_starts[number + 1] = append_ids(ids, found, packed_ids, id_starts[number])
    return scores, addresses, result_starts, packed_ids, id_starts


@inline
def _search(
    segments: _Segments,
    query: KernelQuery,
    term_numbers: Int64Array,
    bounds: UpperBounds,
    scratch: Scratch,
    collector: Collector,
    is_guessing: bool,
) -> int:
    """Search for one query. Leaves the results in the collector, and returns how many there are."""
    segment_count = term_numbers.shape[1]
    this_pass = _SAMPLE if is_guessing else _EVERY_BLOCK
    present = 0
    has_bounds = False
    while True:
        if this_pass != _REST:
            reset(collector)
        rank = _rank_in_sample(collector.k) if this_pass == _SAMPLE else collector.k
        collector.state[0].rank = rank

        mask = signed(this_pass)
        for segment in range(segment_count):
            index = borrow(segments.postings, segment, Postings)
            tables = borrow(segments.tables, segment, DocumentTables)
            segment_filter = borrow(segments.filters, segment, SegmentFilter)
            if not has_bounds:
                present = find_upper_bounds(
                    index, tables.max_boosts, query, term_numbers, segment, bounds
                )
                # An only segment keeps its bounds for the next pass.
                has_bounds = segment_count == 1
            search_segment(
                segment,
                index,
                tables,
                segment_filter,
                query,
                bounds,
                present,
                scratch,
                collector,
                mask,
            )
            # The mask is rotated to go on where it left off, so each segment samples other lengths.
            twice = (mask << PASS_PERIOD) | mask
            mask = (twice >> (index.blocks % PASS_PERIOD)) & _EVERY_BLOCK

        if this_pass == _SAMPLE:
            this_pass = _REST
            continue
        count = finish(collector)
        if count != TOO_FEW:
            return count
        this_pass = _EVERY_BLOCK


@inline
def _rank_in_sample(k: int) -> int:
    """A rank whose score in the sample is very likely below the k-th best of all."""
    expected = k / PASS_PERIOD
    return signed(expected + _STANDARD_DEVIATIONS * np.sqrt(expected))
