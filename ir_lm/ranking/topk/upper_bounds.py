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
from ir_lm.ranking.topk.gains import Curve, as_bound, gain
from ir_lm.storage.segment.postings.layout import (
    MAX_PEAK,
    Postings,
    count_at,
    first_sparse_posting,
    term_span,
)
from ir_lm.storage.segment.segment import BLOCK_BITS

_ANY_COUNT = 2**32 - 1


class Query(NamedTuple):
    curve: Curve
    weights: Array
    rarities: Array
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
    block_shapes: Int32Array
    """A shape that stands for a whole block of documents, or -1 if their factors differ."""


@inline
def shape_of(tables: DocumentTables, document: Any) -> Any:
    """The table of blocks stays in the cache, which the table of documents does not."""
    shape = tables.block_shapes[np.uint64(document >> BLOCK_BITS)]
    return np.uint64(shape) if shape >= 0 else tables.document_shapes[np.uint64(document)]


class Plan(NamedTuple):
    """The first three have a cell for each term and window, at `term * stride + window`."""

    firsts: Array
    peaks: Array
    bounds: Array
    stride: int
    window_bounds: Array
    order: Array
    """The terms that the segment has, those most worth skipping first."""
    costs: Array


@allocating
def new_plan(terms: int, windows: int) -> Plan:
    cells = terms * (windows + 1)
    return Plan(
        np.empty(cells, np.uint32),
        np.empty(cells, np.uint32),
        np.empty(cells, np.int64),
        windows + 1,
        np.empty(windows, np.int64),
        np.empty(terms, np.int64),
        np.empty(terms, np.float64),
    )


@inline
def _read_cells(index: Postings, number: Any, firsts: Array, peaks: Array) -> None:
    first_cell = number * index.windows
    starts = part(index.cell_starts, first_cell, first_cell + len(firsts))
    stored_peaks = part(index.cell_peaks, first_cell, first_cell + len(peaks))
    for window in range(len(firsts)):
        firsts[window] = starts[window]
    for window in range(len(peaks)):
        peaks[window] = stored_peaks[window] if stored_peaks[window] < MAX_PEAK else _ANY_COUNT


@inline
def _derive_cells(index: Postings, number: Any, firsts: Array, peaks: Array) -> None:
    start, stop = term_span(index, number)
    offset = first_sparse_posting(index)
    for window in range(len(peaks)):
        firsts[window + 1] = peaks[window] = 0
    for posting in range(start, stop):
        window = index.posting_windows[np.uint64(posting - offset)]
        firsts[window + 1] = posting + 1
        peaks[window] = max(peaks[window], count_at(index, posting))
    for window in range(len(firsts)):
        start = firsts[window] = max(start, firsts[window]) if window else start


@subroutine
def make_plan(
    index: Postings, boosts: Array, query: Query, numbers: Array, segment: int, plan: Plan
) -> Any:
    """`numbers` is as in `Terms`. Returns how many terms the segment has."""
    present = 0
    for window in range(index.windows):
        plan.window_bounds[window] = 0
    for term in range(len(query.weights)):
        number, row = numbers[term, segment], term * plan.stride
        if number < 0:
            continue
        firsts = part(plan.firsts, row, row + index.windows + 1)
        peaks = part(plan.peaks, row, row + index.windows)
        bounds = part(plan.bounds, row, row + index.windows)
        if number < index.dense_terms:
            _read_cells(index, number, firsts, peaks)
        else:
            _derive_cells(index, number, firsts, peaks)
        weight, rarity, highest = query.weights[term], query.rarities[term], 1
        for window in range(len(peaks)):
            bound = as_bound(gain(query.curve, peaks[window], weight, rarity, boosts[window]))
            bounds[window] = bound = bound if peaks[window] else 0
            plan.window_bounds[window] += bound
            highest = max(highest, bound)
        cost, at = (firsts[index.windows] - firsts[0]) / highest, present
        while at and plan.costs[at - 1] < cost:
            plan.costs[at], plan.order[at] = plan.costs[at - 1], plan.order[at - 1]
            at -= 1
        plan.costs[at], plan.order[at] = cost, term
        present += 1
    return present
