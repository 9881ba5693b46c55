"""From each document's terms to each term's documents, by a counting sort.

The tokens are read twice. The first pass counts each term's documents, which says where its
postings will start. The second writes each posting at its term's cursor. Documents are read in
order, so every term's postings come out in order too:

    document    0: sea     1: tide sea     2: tide tide sea

    first pass      df: sea 3, tide 2, so sea starts at 0 and tide at 3
    second pass     (0, 1) (1, 1) (2, 1) | (1, 1) (2, 2)         as (document, count)

Each thread takes a *stripe* of whole blocks and has cursors of its own, so no two write to the same
posting. `layout.py` explains the arrays that come out.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.analysis.tokens import term_of
from ir_lm.arrays import GenericArray, Int64Array, Matrix, UInt8Array, UInt16Array, UInt32Array
from ir_lm.jit import inline, kernel, prefetch, signed, unsigned
from ir_lm.jit.workers import Workers
from ir_lm.storage.segment.postings.layout import (
    MAX_BLOCKS,
    MAX_OFFSET_BITS,
    MAX_PEAK,
    MIN_OFFSET_BITS,
    POSTING_BITS,
)

_TOKENS_PER_BLOCK = 2**18
"""Smaller blocks have closer upper bounds, but each costs a search some time to set up."""

_FEWEST_BLOCKS = 8
"""A search prunes nothing until its first block is done, so even a small segment has several."""

_DENSE_POSTINGS_PER_BLOCK = 4
"""From here on a term gets a skip list, which is faster to search but costs 6 bytes a block."""

_MOST_STRIPES = 4
"""Each stripe's thread takes 12 bytes for every term."""

_DOCUMENTS_AHEAD = 4
"""How far ahead tokens are prefetched. They lie in order of arrival, so each document is a jump."""

_MAX_UINT16 = 2**16 - 1
_PREFETCHED_CACHE_LINES = 4
_TOKENS_PER_CACHE_LINE = 16
_GAP = 0
"""The number of the term that stands where a stop word was. It has no postings."""


class Inverted(NamedTuple):
    """The result of inverting a draft."""

    arrays: dict[str, GenericArray]
    """The postings, as they are stored."""
    term_order: Int64Array
    """The old number of each term. The commonest come first."""
    distinct_terms: UInt32Array
    """How many distinct terms each document has."""


class _Stripe(NamedTuple):
    """A run of whole blocks, which one thread counts and then writes."""

    first_document: int
    stop_document: int
    tallies: UInt32Array
    """Two numbers for each term, side by side so that they cost one cache miss.

    The first is its count in the current document. The second is its df in the first pass, and its
    cursor in the second.
    """
    seen: UInt32Array
    """The distinct terms of the current document."""


class _PostingsOutput(NamedTuple):
    """What the second pass writes to, which all stripes share."""

    offset_bits: int
    first_sparse_posting: int
    skip_columns: UInt32Array
    """A dense term's new number. The others have that of the gap, whose column is then cleared."""
    postings: UInt16Array
    posting_blocks: UInt8Array
    """A spare entry for the dense terms to write to, and then the block of each sparse posting."""
    block_sizes: Matrix[UInt32Array]
    """A row for each block, with each dense term's number of postings there."""
    block_max_counts: Matrix[UInt16Array]


def memory_to_invert(tokens: int, terms: int) -> int:
    """About how many bytes the postings and the tables by term take, while they are made."""
    return 2 * tokens + 80 * terms


def invert(
    tokens: UInt32Array,
    spans: UInt32Array,
    lengths: Int64Array,
    terms: int,
    workers: Workers,
    *,
    keep_unused: bool,
) -> Inverted:
    """Make the postings of documents that are numbered from the shortest to the longest.

    `spans` has a row for each document: where its tokens start and stop. Terms that no document
    has are left out, unless `keep_unused`.
    """
    offset_bits = _offset_bits(lengths)
    blocks = math.ceil(len(lengths) / (1 << offset_bits))
    stripes = _divide(lengths, offset_bits, terms, min(workers.threads, _MOST_STRIPES))
    distinct_terms = np.empty(len(lengths), np.uint32)
    escape = (1 << (POSTING_BITS - offset_bits)) - 1

    def count(stripe: _Stripe) -> UInt32Array:
        escapes = _count(tokens, spans, stripe, escape, distinct_terms)
        return np.empty((escapes, 2), np.uint32)

    escapes_by_stripe = list(workers.map(count, stripes))

    df = np.zeros(terms, np.int64)
    for stripe in stripes:
        df += stripe.tallies[1::2]
    is_dense = df >= _DENSE_POSTINGS_PER_BLOCK * blocks
    is_dense[_GAP] = True
    dense_terms = int(is_dense.sum())
    term_order = _commonest_first(df)[: terms if keep_unused else 1 + np.count_nonzero(df)]
    term_starts = _starts(df[term_order])
    new_numbers = renumbering(term_order, terms)
    _set_cursors(stripes, term_starts[new_numbers])

    first_sparse_posting = int(term_starts[dense_terms])
    postings = int(term_starts[-1])
    output = _PostingsOutput(
        offset_bits,
        first_sparse_posting,
        skip_columns=np.where(is_dense, new_numbers, _GAP).astype(np.uint32),
        postings=np.empty(postings, np.uint16),
        posting_blocks=np.empty(1 + postings - first_sparse_posting, np.uint8),
        block_sizes=np.zeros((blocks, dense_terms), np.uint32),
        block_max_counts=np.zeros((blocks, dense_terms), np.uint16),
    )

    def scatter(number: int) -> None:
        _scatter(tokens, spans, stripes[number], output, escapes_by_stripe[number])

    list(workers.map(scatter, range(len(stripes))))
    arrays = _stored_arrays(output, term_starts, np.concatenate(escapes_by_stripe))
    return Inverted(arrays, term_order, distinct_terms)


def renumbering(term_order: Int64Array, terms: int) -> UInt32Array:
    """The new number of each of so many old terms. One that was left out gets the gap's."""
    new_numbers = np.zeros(terms, np.uint32)
    new_numbers[term_order] = np.arange(len(term_order))
    return new_numbers


def _commonest_first(df: Int64Array) -> Int64Array:
    """The gap, and then the other terms. So the dense ones precede the sparse."""
    # NumPy sorts 16-bit integers by radix, and the order among the very commonest is of no use.
    rarity = _MAX_UINT16 - np.minimum(df, _MAX_UINT16).astype(np.uint16)
    rarity[_GAP] = 0
    return np.argsort(rarity, kind="stable")


def _offset_bits(lengths: Int64Array) -> int:
    """Choose the size of the blocks, as a power of two.

    Long documents get small blocks, which leaves more of a posting's bits for their larger counts.
    """
    preferred = round(math.log2(_TOKENS_PER_BLOCK / max(lengths.mean(), 1)))
    most_for_several = max((len(lengths) // _FEWEST_BLOCKS).bit_length(), MIN_OFFSET_BITS + 1)
    least_that_fits = ((len(lengths) - 1) // MAX_BLOCKS).bit_length()
    return max(min(preferred, most_for_several, MAX_OFFSET_BITS), least_that_fits, MIN_OFFSET_BITS)


def _divide(lengths: Int64Array, offset_bits: int, terms: int, count: int) -> list[_Stripe]:
    """Up to `count` stripes, with about the same number of tokens in each."""
    tokens_so_far = np.cumsum(lengths)
    even_cuts = np.searchsorted(tokens_so_far, tokens_so_far[-1] * np.arange(1, count) // count)
    cuts_between_blocks = (even_cuts >> offset_bits) << offset_bits
    edges = sorted({0, *cuts_between_blocks.tolist(), len(lengths)})
    return [
        _Stripe(first, stop, np.zeros(2 * terms, np.uint32), np.empty(terms + 1, np.uint32))
        for first, stop in pairwise(edges)
    ]


def _starts(sizes: NDArray[np.integer]) -> UInt32Array:
    """Where each of these sizes starts when they lie end to end, and where the last one stops."""
    starts = np.zeros(len(sizes) + 1, np.uint32)
    starts[1:] = np.cumsum(sizes)
    return starts


def _set_cursors(stripes: list[_Stripe], cursors: UInt32Array) -> None:
    """Replace each stripe's df of a term by where its own postings of that term start."""
    for stripe in stripes:
        following = cursors + stripe.tallies[1::2]
        stripe.tallies[1::2] = cursors
        cursors = following


def _stored_arrays(
    output: _PostingsOutput, term_starts: UInt32Array, escapes: UInt32Array
) -> dict[str, GenericArray]:
    """Turn what the second pass wrote into the arrays of the file."""
    output.block_sizes[:, _GAP] = 0
    output.block_max_counts[:, _GAP] = 0
    blocks, dense_terms = output.block_sizes.shape
    by_posting = np.argsort(escapes[:, 0])
    return {
        "layout": np.array([output.offset_bits, blocks, dense_terms], np.int64),
        "term_starts": term_starts,
        "postings": output.postings,
        "posting_blocks": output.posting_blocks[1:],
        "block_starts": _starts(output.block_sizes.T.ravel()),
        "block_max_counts": output.block_max_counts.T.ravel(),
        "escape_postings": escapes[by_posting, 0],
        "escape_counts": escapes[by_posting, 1],
    }


@inline
def _prefetch_tokens(tokens: UInt32Array, start: int) -> None:
    """Begin to load the first tokens of a document that will soon be read."""
    for line in range(_PREFETCHED_CACHE_LINES):
        prefetch(tokens, start + _TOKENS_PER_CACHE_LINE * line)


@inline
def _count_document(tokens: UInt32Array, spans: UInt32Array, document: int, stripe: _Stripe) -> int:
    """Tally a document's terms, list them in `seen`, and return how many there are.

    The caller must clear their tallies.
    """
    _prefetch_tokens(tokens, spans[min(document + _DOCUMENTS_AHEAD, stripe.stop_document - 1), 0])
    distinct = 0
    for position in range(spans[document, 0], spans[document, 1]):
        term = term_of(tokens[unsigned(position)])
        count = stripe.tallies[2 * term]
        # Every term is written and only a new one kept, since a branch would be mispredicted.
        stripe.seen[unsigned(distinct)] = term
        distinct += (count == 0) & (term != _GAP)
        stripe.tallies[2 * term] = count + 1
    return distinct


@kernel
def _count(
    tokens: UInt32Array,
    spans: Matrix[UInt32Array],
    stripe: _Stripe,
    escape: int,
    distinct_terms: UInt32Array,
) -> int:
    """The first pass: find each term's df, and return how many counts are `escape` or more."""
    escapes = 0
    for document in range(stripe.first_document, stripe.stop_document):
        distinct_terms[document] = _count_document(tokens, spans, document, stripe)
        for number in range(distinct_terms[document]):
            term = stripe.seen[number]
            escapes += stripe.tallies[2 * term] >= escape
            stripe.tallies[2 * term] = 0
            stripe.tallies[2 * term + 1] += 1
    return escapes


@kernel
def _scatter(
    tokens: UInt32Array,
    spans: Matrix[UInt32Array],
    stripe: _Stripe,
    output: _PostingsOutput,
    escapes: Matrix[UInt32Array],
) -> None:
    """The second pass: write the postings, and a row of (posting, count) for each escape."""
    count_bits = POSTING_BITS - output.offset_bits
    escape = (1 << count_bits) - 1
    escaped = 0
    for document in range(stripe.first_document, stripe.stop_document):
        block = unsigned(document >> output.offset_bits)
        distinct = _count_document(tokens, spans, document, stripe)
        for number in range(distinct):
            prefetch(output.postings, stripe.tallies[2 * stripe.seen[number] + 1])
        for number in range(distinct):
            term = stripe.seen[number]
            count = signed(stripe.tallies[2 * term])
            posting = stripe.tallies[2 * term + 1]
            stripe.tallies[2 * term] = 0
            stripe.tallies[2 * term + 1] = posting + 1

            # Storing this in 16 bits keeps the document's offset and drops its block.
            output.postings[posting] = (document << count_bits) | min(count, escape)
            if count >= escape:
                escapes[escaped, 0] = posting
                escapes[escaped, 1] = count
                escaped += 1

            # A sparse term needs the first entry below, and a dense term the other two. All are
            # written, the needless ones to a spare place, since a branch would be mispredicted.
            sparse_posting = max(posting - output.first_sparse_posting, -1)
            output.posting_blocks[unsigned(sparse_posting + 1)] = block
            column = output.skip_columns[term]
            output.block_sizes[block, column] += 1
            max_count = max(output.block_max_counts[block, column], min(count, MAX_PEAK))
            output.block_max_counts[block, column] = max_count
