"""Finding the documents of one window whose gains can reach a needed sum.

Terms whose bounds together fall short of the need cannot make a result alone, so only the other,
essential terms give candidates. The rest are probed for those that survive, rarest first.
"""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import allocating, inline, part, prefetch, subroutine
from ir_lm.jit.intrinsics import VECTOR_LENGTH, whole_lanes
from ir_lm.ranking.topk.gains import as_bound, gain
from ir_lm.ranking.topk.upper_bounds import DocumentTables, KernelQuery, UpperBounds, shape_of
from ir_lm.storage.segment.postings.layout import Postings, count_in_span, seek_code

_CODES = 256
_HIGHEST_ZERO = 2**61
_POSTINGS_PER_SEEK = 12


class Scratch(NamedTuple):
    offsets: Array
    """The surviving candidates."""
    sums: Array
    """Their gains so far."""
    counts: Array
    boosts: Array
    accumulator: Array
    """By place, and never cleared. One more element holds a value that none exceeds."""
    codes: Array
    """By place: the count code of the term being probed. Valid at the survivors' places only."""
    gains: Array
    """For each term, its gain by count code."""
    gains_boost: Array
    """The boost that each term's gains were made for; negative if they are only bounds."""
    gains_filled: Array
    essential: Array
    probed: Array


@allocating
def new_scratch(terms: int, block_size: int) -> Scratch:
    # One spare candidate, because filters write an entry before they know if it is kept.
    return Scratch(
        np.empty(block_size + 1, np.uint16),
        np.empty(block_size + 1, np.int64),
        np.ones(block_size, np.float64),
        np.ones(block_size, np.float64),
        np.zeros(block_size + 1, np.int64),
        np.empty(block_size, np.uint8),
        np.empty(terms * _CODES, np.int64),
        np.empty(terms, np.float64),
        np.empty(terms, np.int64),
        np.empty(terms, np.int64),
        np.empty(terms, np.int64),
    )


class DocumentBlock(NamedTuple):
    number: Any
    boost: float
    """The largest of its documents' boosts."""
    flat: bool
    """Whether they all have that boost, so that a gain depends on the count alone."""


@inline
def _cell(plan: UpperBounds, term: Any, block: DocumentBlock) -> Any:
    return np.uint64(term * plan.stride + block.number)


@inline
def _span(plan: UpperBounds, cell: Any) -> tuple[Any, Any]:
    return np.int64(plan.firsts[cell]), np.int64(plan.firsts[cell + np.uint64(1)])


@inline
def _offset(index: Postings, posting: Any) -> Any:
    return np.uint64(posting) >> np.uint64(index.count_bits)


@inline
def _code(index: Postings, posting: Any) -> Any:
    return np.uint64(posting & index.escape)


@inline
def _read_term(
    index: Postings,
    plan: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    term: Any,
) -> tuple[Array, Array]:
    """A term's postings, and its gain by count code.

    The gains are bounds, but exact in a flat window for every code except the escape.
    """
    cell, term = _cell(plan, term, block), np.uint64(term)
    start = np.int64(term) * (index.escape + 1)
    gains: Array = part(scratch.gains, start, start + index.escape + 1)
    key = block.boost if block.flat else -block.boost
    wanted = whole_lanes(min(np.int64(plan.peaks[cell]) + 1, index.escape))
    if scratch.gains_boost[term] != key or scratch.gains_filled[term] < wanted:
        weight, term_boost = query.weights[term], query.term_boosts[term]
        for count in range(wanted):
            exact = gain(query.curve, count, weight, term_boost, block.boost)
            gains[count] = exact if block.flat else as_bound(exact)
        scratch.gains_boost[term], scratch.gains_filled[term] = key, wanted
    gains[0], gains[np.uint64(index.escape)] = 0, plan.bounds[cell]
    first, stop = _span(plan, cell)
    return part(index.postings, first, stop), gains


@inline
def prefetch_next(index: Postings, plan: UpperBounds, present: Any, number: Any) -> None:
    """Fetch the start of each term's postings in the window after this one."""
    for at in range(present):
        first = plan.firsts[np.uint64(plan.order[at] * plan.stride + number + 1)]
        for line in range(6):
            prefetch(index.postings, first + 32 * line)


@inline
def divide_terms(
    index: Postings,
    plan: UpperBounds,
    present: Any,
    block: DocumentBlock,
    need: Any,
    scratch: Scratch,
) -> tuple[Any, Any, Any, bool]:
    """Returns how many terms are essential and how many probed, the sum of the latter's bounds,
    and whether the sums will be exact."""
    essential = probed = spare = 0
    exact = block.flat
    # With many terms, a fuller use of the slack lets too many candidates through.
    allowance = need if present <= 3 else (need >> 3) * 5
    for at in range(present):
        term = plan.order[at]
        cell = _cell(plan, term, block)
        bound = plan.bounds[cell]
        exact &= plan.peaks[cell] < index.escape
        skippable = spare + bound < allowance
        scratch.essential[np.uint64(essential)] = scratch.probed[np.uint64(probed)] = term
        essential += (bound > 0) & ~skippable
        probed += (bound > 0) & skippable
        spare += bound * skippable
    return essential, probed, spare, exact


@inline
def _fresh_zero(scratch: Scratch, most: Any) -> Any:
    """A value above all in the accumulator. Counting from it saves clearing the accumulator."""
    accumulator = scratch.accumulator
    if accumulator[-1] >= _HIGHEST_ZERO:
        for offset in range(len(accumulator)):
            accumulator[offset] = 0
    zero = accumulator[-1] + 1
    accumulator[-1] = zero + most
    return zero


@inline
def gather_candidates(
    index: Postings,
    plan: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    essential: Any,
    need: Any,
) -> Any:
    """List the documents whose essential gains reach the need. Returns how many."""
    offsets, sums, accumulator = scratch.offsets, scratch.sums, scratch.accumulator
    count: Any = 0
    if essential == 1:
        postings, gains = _read_term(index, plan, query, block, scratch, scratch.essential[0])
        for each in range(len(postings)):
            total = gains[_code(index, postings[each])]
            offsets[np.uint64(count)] = _offset(index, postings[each])
            sums[np.uint64(count)] = total
            count += total >= need
        return count
    zero = _fresh_zero(scratch, plan.block_bounds[block.number])
    goal, reachable = zero + max(need, 0), zero
    for at in range(essential):
        term = scratch.essential[at]
        postings, gains = _read_term(index, plan, query, block, scratch, term)
        reachable += plan.bounds[_cell(plan, term, block)]
        if reachable < goal and at == 0:
            for each in range(len(postings)):
                accumulator[_offset(index, postings[each])] = (
                    zero + gains[_code(index, postings[each])]
                )
            continue
        for each in range(len(postings)):
            offset = _offset(index, postings[each])
            before = accumulator[offset]
            accumulator[offset] = after = max(before, zero) + gains[_code(index, postings[each])]
            offsets[np.uint64(count)] = offset
            # Listed once, as its sum passes the goal: the sign bits say before < goal <= after.
            count += np.int64(np.uint64((before - goal) & ~(after - goal)) >> np.uint64(63))
    for at in range(count):
        sums[at] = accumulator[offsets[at]] - zero
    return count


@inline
def _find_codes(index: Postings, start: Any, stop: Any, scratch: Scratch, count: Any) -> None:
    offsets, codes, postings = scratch.offsets, scratch.codes, part(index.postings, start, stop)
    if max(count * _POSTINGS_PER_SEEK, VECTOR_LENGTH) < len(postings):
        for at in range(count):
            codes[offsets[at]] = seek_code(index, start, stop, np.int64(offsets[at]))
        return
    for at in range(count):
        codes[offsets[at]] = 0
    for each in range(len(postings)):
        codes[_offset(index, postings[each])] = _code(index, postings[each])


@inline
def probe(
    index: Postings,
    plan: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    term: Any,
    count: Any,
    need: Any,
) -> Any:
    """Add one more term's gains, and keep the candidates that reach the need."""
    offsets, sums, kept = scratch.offsets, scratch.sums, 0
    _, gains = _read_term(index, plan, query, block, scratch, term)
    start, stop = _span(plan, _cell(plan, term, block))
    _find_codes(index, start, stop, scratch, count)
    for at in range(count):
        total = sums[at] + gains[scratch.codes[offsets[at]]]
        offsets[np.uint64(kept)], sums[np.uint64(kept)] = offsets[at], total
        kept += total >= need
    return kept


@subroutine
def rescore(
    index: Postings,
    plan: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    tables: DocumentTables,
    present: Any,
    count: Any,
) -> None:
    """Add the exact gains to the candidates' sums, where the tables gave only bounds."""
    offsets, counts, boosts = scratch.offsets, scratch.counts, scratch.boosts
    base, padded = block.number << index.offset_bits, whole_lanes(count)
    for each in range(count):
        boosts[each] = tables.boosts[shape_of(tables, base + offsets[each])]
    for at in range(present):
        term = plan.order[at]
        cell = _cell(plan, term, block)
        if plan.peaks[cell] == 0:
            continue
        start, stop = _span(plan, cell)
        _find_codes(index, start, stop, scratch, count)
        for each in range(count):
            counts[each] = scratch.codes[offsets[each]]
        if plan.peaks[cell] >= index.escape:
            for each in range(count):
                if counts[each] == index.escape:
                    counts[each] = count_in_span(index, start, stop, np.int64(offsets[each]))
        weight, term_boost = query.weights[term], query.term_boosts[term]
        for each in range(padded):
            scratch.sums[each] += gain(query.curve, counts[each], weight, term_boost, boosts[each])
