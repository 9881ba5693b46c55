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
    span_of,
)
from ir_lm.ranking.topk.gains import gain
from ir_lm.ranking.topk.inputs import DocumentTables, KernelQuery, row_of
from ir_lm.ranking.topk.upper_bounds import UpperBounds
from ir_lm.storage.segment.postings.layout import (
    Postings,
    code_of,
    count_in_span,
    is_seeking_cheaper,
    offset_of,
    seek_code,
)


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
    zero = fresh_zero(accumulator, bounds.block_gains[block.number])
    for candidate in range(count):
        offset = scratch.offsets[candidate]
        accumulator[offset] = zero
        scratch.is_candidate[offset] = 1
        scratch.boosts[offset] = tables.boosts[row_of(tables, block.first_document + offset)]

    listed = 0
    for position in range(present):
        term = bounds.order[position]
        start, stop = span_of(bounds, entry_of(bounds, term, block))
        first_new = listed
        listed = _list_matches(index, start, stop, scratch, count, listed)
        # Whole vectors are faster, and those past the last match are written again.
        for match in range(whole_lanes(listed - first_new)):
            scratch.match_terms[unsigned(first_new + match)] = term
        # A part of a run waits for more matches, unless none can follow.
        fewest = MATCHES_AT_ONCE if position + 1 < present else 1
        while listed >= fewest:
            first = max(listed - MATCHES_AT_ONCE, 0)
            _add_gains(index, bounds, query, block, scratch, first, listed)
            listed = first

    for candidate in range(count):
        offset = scratch.offsets[candidate]
        scratch.sums[candidate] += accumulator[offset] - zero
        scratch.is_candidate[offset] = 0


@inline
def _list_matches(
    index: Postings, start: int, stop: int, scratch: Scratch, count: int, listed: int
) -> int:
    """Add the candidates' among these postings to those listed. Returns how many there then are."""
    if is_seeking_cheaper(count, stop - start):
        for candidate in range(count):
            offset = signed(scratch.offsets[candidate])
            code = seek_code(index, start, stop, offset)
            scratch.match_postings[unsigned(listed)] = (offset << index.count_bits) | code
            listed += code > 0
        return listed
    postings = part(index.postings, start, stop)
    for position in range(len(postings)):
        posting = postings[position]
        scratch.match_postings[unsigned(listed)] = posting
        listed += scratch.is_candidate[offset_of(index, posting)]
    return listed


@inline
def _add_gains(
    index: Postings,
    bounds: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    first: int,
    stop: int,
) -> None:
    """Add the gains of up to `MATCHES_AT_ONCE` matches to the accumulator."""
    matches = part(scratch.match_postings, first, stop)
    factors = scratch.factors
    for match in range(len(matches)):
        term = scratch.match_terms[unsigned(first + match)]
        offset = signed(offset_of(index, matches[match]))
        count = signed(code_of(index, matches[match]))
        if count == index.escape:
            start, end = span_of(bounds, entry_of(bounds, term, block))
            count = count_in_span(index, start, end, offset)
        factors[0, match] = count
        factors[1, match] = query.weights[unsigned(term)]
        factors[2, match] = query.term_boosts[unsigned(term)]
        factors[3, match] = scratch.boosts[unsigned(offset)]
    # Whole vectors are faster, and nothing reads the gains past the last match.
    for match in range(whole_lanes(len(matches))):
        scratch.match_gains[match] = gain(
            query.curve, factors[0, match], factors[1, match], factors[2, match], factors[3, match]
        )
    for match in range(len(matches)):
        scratch.accumulator[offset_of(index, matches[match])] += scratch.match_gains[match]
