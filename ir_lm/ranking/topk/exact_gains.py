"""The gains of a block's last candidates, each from the document's own boost.

A logarithm costs several times what a posting does, and a candidate lacks most terms of a long
query. So the *matches*, each a term in a candidate, are first listed. Their gains are then worked
out on whole vectors, and summed in the accumulator.
"""

from ir_lm.jit import inline, part, signed, subroutine, unsigned
from ir_lm.jit.intrinsics import whole_lanes
from ir_lm.ranking.topk.block import (
    MATCHES_AT_ONCE,
    DocumentBlock,
    Scratch,
    entry_of,
    fresh_zero,
    is_seeking_cheaper,
    span_of,
)
from ir_lm.ranking.topk.gains import gain
from ir_lm.ranking.topk.inputs import DocumentTables, KernelQuery, row_of
from ir_lm.ranking.topk.upper_bounds import UpperBounds
from ir_lm.storage.segment.postings.layout import (
    POSTING_BITS,
    Postings,
    code_of,
    count_in_span,
    offset_of,
    seek_code,
)

_POSTING_MASK = (1 << POSTING_BITS) - 1


@subroutine
def add_exact_gains(
    index: Postings,
    bounds: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    tables: DocumentTables,
    present: int,
    count: int,
) -> None:
    """Add each candidate's gains to its sum, worked out from its own boost and counts."""
    accumulator = scratch.accumulator
    # Only candidates reach this value, so it marks them too.
    zero = fresh_zero(accumulator, bounds.block_gains[block.number])
    for candidate in range(count):
        accumulator[scratch.offsets[candidate]] = zero

    listed = 0
    for position in range(present):
        term = bounds.order[position]
        listed = _list_matches(index, bounds, block, scratch, term, count, zero, listed)
        # A part of a run waits for more matches, unless none can follow.
        fewest = MATCHES_AT_ONCE if position + 1 < present else 1
        while listed >= fewest:
            first = max(listed - MATCHES_AT_ONCE, 0)
            _add_gains(index, bounds, query, block, scratch, tables, first, listed)
            listed = first

    for candidate in range(count):
        scratch.sums[candidate] += accumulator[scratch.offsets[candidate]] - zero


@inline
def _list_matches(
    index: Postings,
    bounds: UpperBounds,
    block: DocumentBlock,
    scratch: Scratch,
    term: int,
    count: int,
    zero: int,
    listed: int,
) -> int:
    """Add a term's matches to those listed. Returns how many there then are."""
    start, stop = span_of(bounds, entry_of(bounds, term, block))
    above = term << POSTING_BITS
    if is_seeking_cheaper(count, stop - start):
        for candidate in range(count):
            offset = signed(scratch.offsets[candidate])
            code = seek_code(index, start, stop, offset)
            scratch.matches[unsigned(listed)] = above | (offset << index.count_bits) | code
            listed += code > 0
        return listed
    postings = part(index.postings, start, stop)
    for position in range(len(postings)):
        posting = postings[position]
        scratch.matches[unsigned(listed)] = above | posting
        listed += scratch.accumulator[offset_of(index, posting)] >= zero
    return listed


@inline
def _add_gains(
    index: Postings,
    bounds: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    tables: DocumentTables,
    first: int,
    stop: int,
) -> None:
    """Add the gains of up to `MATCHES_AT_ONCE` matches to the accumulator."""
    matches = part(scratch.matches, first, stop)
    factors = scratch.factors
    for match in range(len(matches)):
        term = matches[match] >> POSTING_BITS
        offset = signed(offset_of(index, matches[match] & _POSTING_MASK))
        count = signed(code_of(index, matches[match]))
        if count == index.escape:
            start, end = span_of(bounds, entry_of(bounds, term, block))
            count = count_in_span(index, start, end, offset)
        factors[0, match] = count
        factors[1, match] = query.weights[unsigned(term)]
        factors[2, match] = query.term_boosts[unsigned(term)]
        factors[3, match] = tables.boosts[row_of(tables, block.first_document + offset)]
    # Whole vectors are faster, and nothing reads the gains past the last match.
    for match in range(whole_lanes(len(matches))):
        scratch.match_gains[match] = gain(
            query.curve, factors[0, match], factors[1, match], factors[2, match], factors[3, match]
        )
    for match in range(len(matches)):
        posting = matches[match] & _POSTING_MASK
        scratch.accumulator[offset_of(index, posting)] += scratch.match_gains[match]
