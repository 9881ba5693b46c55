"""Finding the documents of one block whose gains can reach a required sum.

Terms whose upper bounds together fall short of that sum cannot make a result alone. So only the
other, essential terms give candidates. The rest are probed for the candidates that survive.

No logarithm is taken for a posting. Its gain is read from a small table by its count, made for the
block's largest boost. That is exact where all the block's documents have one boost, and otherwise
an upper bound, which `exact_gains.py` replaces for the few candidates that are left.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array, UInt8Array, UInt16Array
from ir_lm.jit import allocating, inline, part, prefetch, signed, unsigned
from ir_lm.jit.intrinsics import LANES, WORD_BITS, lowest_one, reaching, whole_lanes
from ir_lm.ranking.topk.gains import gain, gain_ceiling
from ir_lm.ranking.topk.inputs import KernelQuery
from ir_lm.ranking.topk.upper_bounds import UpperBounds
from ir_lm.storage.segment.postings.layout import (
    MAX_CODES,
    Postings,
    code_of,
    is_seeking_cheaper,
    offset_of,
    seek_code,
    spread_codes,
)

_FEW_TERMS = 3
"""With more terms than this, the probed ones may supply only half of the required gain.

Probing more would save postings, but would let too many candidates through.
"""

_DOCUMENTS_PER_POSTING = 4
"""Testing its sum at once costs a posting what clearing and scanning so many sums does."""

_POSTINGS_PER_CACHE_LINE = 32
_LINES_PREFETCHED = 12
"""Enough to hide the wait for memory until the processor's own prefetching takes over."""

_MANY_TERMS = 12
_LINES_PREFETCHED_OF_MANY = 4
"""Each term of a longer query gets fewer, since the processor can wait for only so many at once."""

MATCHES_AT_ONCE = 64
"""How many exact gains are worked out in one run of vectors."""

_HIGHEST_ZERO = 2**61
"""The accumulator is cleared when its zero gets here, well before a sum could overflow."""


class DocumentBlock(NamedTuple):
    """The block that is being searched."""

    number: int
    first_document: int
    max_boost: float
    has_one_boost: bool
    """Whether all its documents have that boost, so that a gain depends on the count alone."""


class Scratch(NamedTuple):
    """The working arrays of a search, made once for a batch of queries."""

    # By candidate. The functions below pass on how many there are, as `count`.
    offsets: UInt16Array
    sums: Int64Array

    # By offset in the block.
    accumulator: Int64Array
    """Sums of essential gains. One more element, the last, holds a value that none exceeds."""
    codes: UInt8Array
    """The count codes of the term being probed. They are valid at the candidates only."""
    is_candidate: UInt8Array
    """All 0, except while exact gains are worked out."""
    boosts: Float64Array

    # By match, which is a term in a candidate.
    match_postings: UInt16Array
    match_terms: Int64Array
    factors: Float64Array
    """A row each of counts, weights, term boosts and boosts, for `MATCHES_AT_ONCE` matches."""
    match_gains: Int64Array

    # By term.
    gain_tables: Int64Array
    """Each term's gain by count code, end to end."""
    table_boosts: Float64Array
    """The boost that a table of exact gains was made for."""
    table_sizes: Int64Array
    """How much of a table holds exact gains."""

    # Lists of terms.
    essential: Int64Array
    probed: Int64Array


@allocating
def new_scratch(terms: int, block_size: int) -> Scratch:
    """Room for any query and block of up to these sizes."""
    return Scratch(
        # One spare candidate, because a filter writes an entry before it knows if it is kept.
        offsets=np.empty(block_size + 1, np.uint16),
        sums=np.empty(block_size + 1, np.int64),
        accumulator=np.zeros(block_size + 1, np.int64),
        codes=np.empty(block_size, np.uint8),
        is_candidate=np.zeros(block_size, np.uint8),
        boosts=np.empty(block_size, np.float64),
        match_postings=np.empty(block_size + MATCHES_AT_ONCE, np.uint16),
        match_terms=np.empty(block_size + MATCHES_AT_ONCE + LANES, np.int64),
        factors=np.zeros((4, MATCHES_AT_ONCE), np.float64),
        match_gains=np.empty(MATCHES_AT_ONCE, np.int64),
        gain_tables=np.empty(terms * MAX_CODES, np.int64),
        table_boosts=np.empty(terms, np.float64),
        table_sizes=np.empty(terms, np.int64),
        essential=np.empty(terms, np.int64),
        probed=np.empty(terms, np.int64),
    )


@inline
def entry_of(bounds: UpperBounds, term: int, block: DocumentBlock) -> int:
    """Where the arrays of `bounds` describe a term in a block."""
    return unsigned(term * bounds.stride + block.number)


@inline
def prefetch_next_block(
    index: Postings, bounds: UpperBounds, present: int, block: DocumentBlock
) -> None:
    """Start to fetch each term's postings in the block after this one."""
    for position in range(present):
        entry = entry_of(bounds, bounds.order[position], block)
        start = bounds.starts[entry + unsigned(1)]
        for line in range(_LINES_PREFETCHED_OF_MANY):
            prefetch(index.postings, start + line * _POSTINGS_PER_CACHE_LINE)
        if present <= _MANY_TERMS:
            for line in range(_LINES_PREFETCHED_OF_MANY, _LINES_PREFETCHED):
                prefetch(index.postings, start + line * _POSTINGS_PER_CACHE_LINE)


@inline
def divide_terms(
    index: Postings,
    bounds: UpperBounds,
    present: int,
    block: DocumentBlock,
    required_gain: int,
    scratch: Scratch,
) -> tuple[int, int, int, bool]:
    """List each term that the block has as essential or as probed.

    Returns how many are essential, how many are probed, the sum of the probed terms' upper bounds,
    and whether the tables will give exact gains.
    """
    essential = 0
    probed = 0
    probed_bound = 0
    is_exact = block.has_one_boost
    allowance = required_gain
    if present > _FEW_TERMS:
        allowance = required_gain >> 1
    for position in range(present):
        term = bounds.order[position]
        entry = entry_of(bounds, term, block)
        bound = bounds.gains[entry]
        is_exact &= bounds.max_counts[entry] < index.escape
        is_in_block = bound > 0
        can_be_probed = probed_bound + bound < allowance
        # The term is written to both lists, and at most one of them grows.
        scratch.essential[unsigned(essential)] = term
        scratch.probed[unsigned(probed)] = term
        essential += is_in_block & ~can_be_probed
        probed += is_in_block & can_be_probed
        probed_bound += bound * can_be_probed
    return essential, probed, probed_bound, is_exact


@inline
def gather_from_one_term(
    index: Postings,
    bounds: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    required_gain: int,
) -> int:
    """List the documents to which the only essential term gives enough. Returns how many."""
    postings, gains = _read_term(index, bounds, query, block, scratch, scratch.essential[0])
    count = 0
    for position in range(len(postings)):
        posting = postings[position]
        total = gains[code_of(index, posting)]
        scratch.offsets[unsigned(count)] = offset_of(index, posting)
        scratch.sums[unsigned(count)] = total
        count += total >= required_gain
    return count


@inline
def gather_from_terms(
    index: Postings,
    bounds: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    essential: int,
    required_gain: int,
) -> int:
    """List the documents to which the essential terms together give enough. Returns how many."""
    accumulator = scratch.accumulator
    zero = fresh_zero(accumulator, bounds.block_gains[block.number])
    goal = zero + max(required_gain, 0)
    block_size = 1 << index.offset_bits
    # Where a match needs no gain, a sum alone does not tell it from a document without one.
    is_crowded = required_gain > 0 and _are_crowded(bounds, block, scratch, essential, block_size)
    if is_crowded:
        for offset in range(block_size):
            accumulator[offset] = zero

    count = 0
    for number in range(essential):
        term = scratch.essential[number]
        postings, gains = _read_term(index, bounds, query, block, scratch, term)
        if is_crowded:
            for position in range(len(postings)):
                posting = postings[position]
                accumulator[offset_of(index, posting)] += gains[code_of(index, posting)]
        elif number:
            count = _add_and_list(index, postings, gains, scratch, zero, goal, count)
        elif zero + bounds.gains[entry_of(bounds, term, block)] >= goal:
            count = _set_and_list(index, postings, gains, scratch, zero, goal)
        else:
            # There is nothing to add to and nothing to list.
            for position in range(len(postings)):
                posting = postings[position]
                accumulator[offset_of(index, posting)] = zero + gains[code_of(index, posting)]
    if is_crowded:
        count = _list_reaching(accumulator, block_size, goal, scratch.offsets)
    for candidate in range(count):
        scratch.sums[candidate] = accumulator[scratch.offsets[candidate]] - zero
    return count


@inline
def _set_and_list(
    index: Postings,
    postings: UInt16Array,
    gains: Int64Array,
    scratch: Scratch,
    zero: int,
    goal: int,
) -> int:
    """Start the sums with the first term's gains. Returns how many documents reach the goal."""
    count = 0
    for position in range(len(postings)):
        posting = postings[position]
        offset = offset_of(index, posting)
        total = zero + gains[code_of(index, posting)]
        scratch.accumulator[offset] = total
        scratch.offsets[unsigned(count)] = offset
        count += total >= goal
    return count


@inline
def _add_and_list(
    index: Postings,
    postings: UInt16Array,
    gains: Int64Array,
    scratch: Scratch,
    zero: int,
    goal: int,
    count: int,
) -> int:
    """Add a later term's gains. Returns how many documents have then reached the goal."""
    for position in range(len(postings)):
        posting = postings[position]
        offset = offset_of(index, posting)
        before = scratch.accumulator[offset]
        after = max(before, zero) + gains[code_of(index, posting)]
        scratch.accumulator[offset] = after
        # A document is listed once, as its sum passes the goal. The sign bit of `passing` is set
        # just when before < goal <= after.
        passing = (before - goal) & ~(after - goal)
        scratch.offsets[unsigned(count)] = offset
        count += signed(unsigned(passing) >> unsigned(63))
    return count


@inline
def _are_crowded(
    bounds: UpperBounds, block: DocumentBlock, scratch: Scratch, essential: int, block_size: int
) -> bool:
    """Whether the essential postings are so many that it pays to clear and scan every sum."""
    postings = 0
    for number in range(essential):
        start, stop = span_of(bounds, entry_of(bounds, scratch.essential[number], block))
        postings += stop - start
    return postings * _DOCUMENTS_PER_POSTING > block_size


@inline
def _list_reaching(
    accumulator: Int64Array, block_size: int, goal: int, offsets: UInt16Array
) -> int:
    """List the offsets whose sums reach the goal. Returns how many."""
    count = 0
    for first in range(0, block_size, WORD_BITS):
        bits = reaching(accumulator, first, goal)
        while bits:
            offsets[unsigned(count)] = first + lowest_one(bits)
            count += 1
            bits &= bits - unsigned(1)
    return count


@inline
def probe(
    index: Postings,
    bounds: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    term: int,
    count: int,
    required_gain: int,
) -> int:
    """Add one more term's gains, and keep the candidates that have enough. Returns how many."""
    _, gains = _read_term(index, bounds, query, block, scratch, term)
    start, stop = span_of(bounds, entry_of(bounds, term, block))
    _find_codes(index, start, stop, scratch, count)
    kept = 0
    for candidate in range(count):
        offset = scratch.offsets[candidate]
        total = scratch.sums[candidate] + gains[scratch.codes[offset]]
        scratch.offsets[unsigned(kept)] = offset
        scratch.sums[unsigned(kept)] = total
        kept += total >= required_gain
    return kept


@inline
def span_of(bounds: UpperBounds, entry: int) -> tuple[int, int]:
    """Where a term's postings in a block start and stop."""
    return signed(bounds.starts[entry]), signed(bounds.starts[entry + unsigned(1)])


@inline
def _read_term(
    index: Postings,
    bounds: UpperBounds,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    term: int,
) -> tuple[UInt16Array, Int64Array]:
    """A term's postings in the block, and its gain by count code.

    The gains are upper bounds. In a block with one boost they are exact, except for the escape's.
    """
    entry = entry_of(bounds, term, block)
    row = unsigned(term)
    codes = index.escape + 1
    gains = part(scratch.gain_tables, term * codes, (term + 1) * codes)

    size = min(signed(bounds.max_counts[entry]) + 1, index.escape)
    weight = query.weights[row]
    term_boost = query.term_boosts[row]
    if not block.has_one_boost:
        for count in range(1, size):
            ceiling = gain_ceiling(query.curve, count, weight, term_boost, block.max_boost)
            # No sum may pass the block's bound, by which the accumulator's zero moves on.
            gains[count] = min(ceiling, bounds.gains[entry])
        scratch.table_sizes[row] = 0
    # Blocks in a row often have the same boost, and then the last block's table still holds.
    elif scratch.table_sizes[row] < size or scratch.table_boosts[row] != block.max_boost:
        for count in range(whole_lanes(size)):
            gains[count] = gain(query.curve, count, weight, term_boost, block.max_boost)
        scratch.table_boosts[row] = block.max_boost
        scratch.table_sizes[row] = whole_lanes(size)
    gains[0] = 0
    gains[unsigned(index.escape)] = bounds.gains[entry]

    start, stop = span_of(bounds, entry)
    return part(index.postings, start, stop), gains


@inline
def fresh_zero(accumulator: Int64Array, largest_sum: int) -> int:
    """A value above all in the accumulator. Counting from it saves clearing the accumulator."""
    if accumulator[-1] >= _HIGHEST_ZERO:
        for offset in range(len(accumulator)):
            accumulator[offset] = 0
    zero: int = accumulator[-1] + 1
    accumulator[-1] = zero + largest_sum
    return zero


@inline
def _find_codes(index: Postings, start: int, stop: int, scratch: Scratch, count: int) -> None:
    """Set `scratch.codes` at each candidate to its count code in these postings, or to 0."""
    offsets = scratch.offsets
    codes = scratch.codes
    if is_seeking_cheaper(count, stop - start):
        for candidate in range(count):
            codes[offsets[candidate]] = seek_code(index, start, stop, signed(offsets[candidate]))
        return
    for candidate in range(count):
        codes[offsets[candidate]] = 0
    spread_codes(index, start, stop, codes)
