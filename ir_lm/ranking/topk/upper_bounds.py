"""What is known of a query in a segment before any posting is scored: spans and upper bounds."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import (
    Array,
    Float64Array,
    Int32Array,
    UInt32Array,
)
from ir_lm.jit import allocating, inline, part, subroutine
from ir_lm.ranking.topk.gains import GainCurve, as_bound, gain
from ir_lm.storage.segment.postings.layout import (
    MAX_PEAK,
    Postings,
    count_at,
    first_sparse_posting,
    term_span,
)
from ir_lm.storage.segment.segment import GROUP_BITS

_ANY_COUNT = 2**32 - 1


class KernelQuery(NamedTuple):
    curve: GainCurve
    weights: Array
    term_boosts: Array
    length_weight: float
    """What multiplies a document's baseline: the query's length, for a plain query."""
    skipped: Any
    """An address to leave out, or -1."""


class DocumentTables(NamedTuple):
    """A model's factors for each shape of document in a segment, and their range in each window."""

    document_shapes: UInt32Array
    boosts: Float64Array
    baselines: Float64Array
    least_boosts: Float64Array
    most_boosts: Float64Array
    least_baselines: Float64Array
    most_baselines: Float64Array
    group_shapes: Int32Array
    """A shape that stands for a whole block of documents, or -1 if their factors differ."""


@inline
def shape_of(tables: DocumentTables, document: Any) -> Any:
    """The table of blocks stays in the cache, which the table of documents does not."""
    shape = tables.group_shapes[np.uint64(document >> GROUP_BITS)]
    return np.uint64(shape) if shape >= 0 else tables.document_shapes[np.uint64(document)]


class UpperBounds(NamedTuple):
    """The first three have a cell for each term and window, at `term * stride + window`."""

    firsts: Array
    peaks: Array
    bounds: Array
    stride: int
    block_bounds: Array
    order: Array
    """The terms that the segment has, those most worth skipping first."""
    costs: Array


@allocating
def new_plan(terms: int, blocks: int) -> UpperBounds:
    cells = terms * (blocks + 1)
    return UpperBounds(
        np.empty(cells, np.uint32),
        np.empty(cells, np.uint32),
        np.empty(cells, np.int64),
        blocks + 1,
        np.empty(blocks, np.int64),
        np.empty(terms, np.int64),
        np.empty(terms, np.float64),
    )


@inline
def _read_cells(index: Postings, number: Any, firsts: Array, peaks: Array) -> None:
    first_cell = number * index.blocks
    starts = part(index.block_starts, first_cell, first_cell + len(firsts))
    stored_peaks = part(index.block_max_counts, first_cell, first_cell + len(peaks))
    for block in range(len(firsts)):
        firsts[block] = starts[block]
    for block in range(len(peaks)):
        peaks[block] = stored_peaks[block] if stored_peaks[block] < MAX_PEAK else _ANY_COUNT


@inline
def _derive_cells(index: Postings, number: Any, firsts: Array, peaks: Array) -> None:
    start, stop = term_span(index, number)
    first_sparse = first_sparse_posting(index)
    for block in range(len(peaks)):
        firsts[block + 1] = peaks[block] = 0
    for posting in range(start, stop):
        block = index.posting_blocks[np.uint64(posting - first_sparse)]
        firsts[block + 1] = posting + 1
        peaks[block] = max(peaks[block], count_at(index, posting))
    for block in range(len(firsts)):
        start = firsts[block] = max(start, firsts[block]) if block else start


@subroutine
def make_plan(
    index: Postings,
    boosts: Array,
    query: KernelQuery,
    numbers: Array,
    segment: int,
    plan: UpperBounds,
) -> Any:
    """`numbers` is as in `Terms`. Returns how many terms the segment has."""
    present = 0
    for block in range(index.blocks):
        plan.block_bounds[block] = 0
    for term in range(len(query.weights)):
        number, row = numbers[term, segment], term * plan.stride
        if number < 0:
            continue
        firsts = part(plan.firsts, row, row + index.blocks + 1)
        peaks = part(plan.peaks, row, row + index.blocks)
        bounds = part(plan.bounds, row, row + index.blocks)
        if number < index.dense_terms:
            _read_cells(index, number, firsts, peaks)
        else:
            _derive_cells(index, number, firsts, peaks)
        weight, term_boost, highest = query.weights[term], query.term_boosts[term], 1
        for block in range(len(peaks)):
            bound = as_bound(gain(query.curve, peaks[block], weight, term_boost, boosts[block]))
            bounds[block] = bound = bound if peaks[block] else 0
            plan.block_bounds[block] += bound
            highest = max(highest, bound)
        cost, at = (firsts[index.blocks] - firsts[0]) / highest, present
        while at and plan.costs[at - 1] < cost:
            plan.costs[at], plan.order[at] = plan.costs[at - 1], plan.order[at - 1]
            at -= 1
        plan.costs[at], plan.order[at] = cost, term
        present += 1
    return present
