"""What is known of a query in a segment before any posting is scored.

For each term there is a skip list: where its postings start in each block, and its largest count
there. With the block's largest boost, that count gives an upper bound on the term's gain. For the
example at the head of the package, with counts that could give its gains:

                    tide             moon
    block           0   1   2        0   1   2
    starts        [ 0,  3,  6,  9,   9, 10, 11, 14]     one more for each term, where it stops
    max_counts    [ 2,  2,  2,  -,   3,  1,  4,  -]
    gains         [ 2,  2,  2,  -,   5,  3,  6,  -]
    block_gains   [ 7,  5,  8]
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array, UInt32Array
from ir_lm.jit import allocating, inline, part, signed, subroutine, unsigned
from ir_lm.ranking.topk.gains import LOWEST, as_upper_bound, fixed, gain
from ir_lm.ranking.topk.inputs import DocumentTables, KernelQuery
from ir_lm.storage.segment.postings.layout import (
    MAX_PEAK,
    Postings,
    count_at,
    first_sparse_posting,
    term_span,
)

_ANY_COUNT = 2**32 - 1

_BELOW_ROUNDING = 1 - 2.0**-30
"""Takes more from an upper bound, with `_UNITS_OF_ROUNDING`, than rounding can have added to it."""
_UNITS_OF_ROUNDING = 4


class UpperBounds(NamedTuple):
    """The first three arrays have an entry for each term and block, at `term * stride + block`."""

    starts: UInt32Array
    max_counts: UInt32Array
    gains: Int64Array
    """An upper bound on the term's gain, which is 0 only if the block lacks the term."""
    stride: int
    block_gains: Int64Array
    """For each block, the sum of its terms' upper bounds."""
    order: Int64Array
    """The terms that the segment has, those most worth skipping first."""
    costs: Float64Array
    """What `order` is sorted by: a term's postings for each unit of its largest gain."""
    lower_bounds: Int64Array
    """Working room for `assured_score`, by block."""


@allocating
def new_upper_bounds(terms: int, blocks: int) -> UpperBounds:
    """Room for the bounds of any query and segment of up to these sizes."""
    stride = blocks + 1
    return UpperBounds(
        starts=np.empty(terms * stride, np.uint32),
        max_counts=np.empty(terms * stride, np.uint32),
        gains=np.empty(terms * stride, np.int64),
        stride=stride,
        block_gains=np.empty(blocks, np.int64),
        order=np.empty(terms, np.int64),
        costs=np.empty(terms, np.float64),
        lower_bounds=np.empty(blocks, np.int64),
    )


@subroutine
def find_upper_bounds(
    index: Postings,
    max_boosts: Float64Array,
    query: KernelQuery,
    term_numbers: Int64Array,
    segment: int,
    bounds: UpperBounds,
) -> int:
    """Fill `bounds` for one segment. Returns how many of the query's terms the segment has.

    `term_numbers` has a row for each term: its number in each segment, or -1.
    """
    present = 0
    for block in range(index.blocks):
        bounds.block_gains[block] = 0
    for term in range(len(query.weights)):
        number = term_numbers[term, segment]
        if number < 0:
            continue
        row = term * bounds.stride
        starts = part(bounds.starts, row, row + index.blocks + 1)
        max_counts = part(bounds.max_counts, row, row + index.blocks)
        gains = part(bounds.gains, row, row + index.blocks)
        if number < index.dense_terms:
            _read_skip_list(index, number, starts, max_counts)
        else:
            _derive_skip_list(index, number, starts, max_counts)

        weight = query.weights[term]
        term_boost = query.term_boosts[term]
        highest = 1
        for block in range(len(max_counts)):
            largest = gain(query.curve, max_counts[block], weight, term_boost, max_boosts[block])
            bound = as_upper_bound(largest) if max_counts[block] else 0
            gains[block] = bound
            bounds.block_gains[block] += bound
            highest = max(highest, bound)

        # An insertion sort, which puts terms with many postings and small gains first.
        cost = (starts[index.blocks] - starts[0]) / highest
        position = present
        while position and bounds.costs[position - 1] < cost:
            bounds.costs[position] = bounds.costs[position - 1]
            bounds.order[position] = bounds.order[position - 1]
            position -= 1
        bounds.costs[position] = cost
        bounds.order[position] = term
        present += 1
    return present


@subroutine
def assured_score(
    tables: DocumentTables, query: KernelQuery, bounds: UpperBounds, present: int, rank: int
) -> int:
    """A score that `rank` of a segment's documents are sure to reach, or else LOWEST.

    Some document of a block has a term's largest count there. So it gains at least the term's upper
    bound, scaled down to the block's least boost: no gain falls faster than the boost does.
    """
    blocks = len(tables.max_boosts)
    gains = part(bounds.lower_bounds, 0, blocks)
    for block in range(blocks):
        gains[block] = 0
    for position in range(present):
        row = bounds.order[position] * bounds.stride
        own_gains = part(bounds.gains, row, row + blocks)
        max_counts = part(bounds.max_counts, row, row + blocks)
        for block in range(blocks):
            gains[block] = max(gains[block], own_gains[block] * (max_counts[block] != _ANY_COUNT))

    # An insertion sort gathers the best scores in the part of the array that has been read.
    best = gains
    found = 0
    for block in range(blocks):
        if gains[block] == 0 or tables.min_boosts[block] == 0:
            continue
        share = tables.min_boosts[block] / tables.max_boosts[block] * _BELOW_ROUNDING
        baseline = fixed(query.length_weight * tables.min_baselines[block])
        score = signed(gains[block] * share) - _UNITS_OF_ROUNDING + baseline
        if found == rank and score <= best[rank - 1]:
            continue
        found = min(found + 1, rank)
        place = found - 1
        while place and best[place - 1] < score:
            best[place] = best[place - 1]
            place -= 1
        best[place] = score
    return signed(best[rank - 1] if found == rank else LOWEST)


@inline
def _read_skip_list(
    index: Postings, number: int, starts: UInt32Array, max_counts: UInt32Array
) -> None:
    """Copy the skip list that the index stores for a dense term."""
    first = number * index.blocks
    stored_starts = part(index.block_starts, first, first + len(starts))
    stored_counts = part(index.block_max_counts, first, first + len(max_counts))
    for block in range(len(starts)):
        starts[block] = stored_starts[block]
    for block in range(len(max_counts)):
        is_clipped = stored_counts[block] >= MAX_PEAK
        max_counts[block] = _ANY_COUNT if is_clipped else stored_counts[block]


@inline
def _derive_skip_list(
    index: Postings, number: int, starts: UInt32Array, max_counts: UInt32Array
) -> None:
    """Make a sparse term's skip list from its postings, which are few."""
    start, stop = term_span(index, number)
    first_sparse = first_sparse_posting(index)
    starts[0] = start
    for block in range(len(max_counts)):
        starts[block + 1] = 0
        max_counts[block] = 0
    for posting in range(start, stop):
        block = index.posting_blocks[unsigned(posting - first_sparse)]
        starts[block + 1] = posting + 1
        max_counts[block] = max(max_counts[block], count_at(index, posting))
    # A block without the term stops where the one before it did.
    for block in range(len(starts)):
        start = max(start, starts[block])
        starts[block] = start
