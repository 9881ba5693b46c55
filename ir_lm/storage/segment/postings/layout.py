"""The layout of a segment's postings, and how kernels read it.

Documents are numbered by length and cut into blocks of 2^offset_bits. A posting is 16 bits: the
document's offset in its block, above a *count code*. The code is the count, unless that is too
large for the bits left. It is then all ones, the *escape*, and the count is in a list of its own.

A posting does not say its block. The first `dense_terms` terms are frequent enough to keep a skip
list, with their first posting and largest count in every block. The other, sparse terms keep a
block number for each posting.

Here a block has 4 documents, there are 2 blocks, and the escape is 7. Term 0 is dense. It occurs
once in document 1, twice in document 3, and 9 times in document 6. Term 1 is sparse, and occurs 3
times in document 5.

    term_starts       [0, 3, 4]
    postings          [(1, 1), (3, 2), (2, 7), (1, 3)]     each is (offset, count code)
    block_starts      [0, 2, 3]                            of term 0, with its end
    block_max_counts  [2, 9]                               of term 0
    posting_blocks    [1]                                  of term 1
    escape_postings   [2]
    escape_counts     [9]
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import GenericArray, Int64Array, Matrix, UInt8Array, UInt16Array, UInt32Array
from ir_lm.jit import Bundle, borrow, inline, kernel, part, signed, subroutine, unsigned
from ir_lm.jit.intrinsics import VECTOR_LENGTH, least_xor
from ir_lm.storage.addresses import document_of, segment_of

POSTING_BITS = 16

MAX_BLOCKS = 256
"""A sparse posting's block number takes one byte."""

# Larger blocks let a segment hold more documents, and leave fewer bits for the count.
MIN_OFFSET_BITS = 8
MAX_OFFSET_BITS = 13

MAX_CODES = 1 << (POSTING_BITS - MIN_OFFSET_BITS)
MAX_BLOCK_SIZE = 1 << MAX_OFFSET_BITS
MAX_DOCUMENTS = MAX_BLOCKS * MAX_BLOCK_SIZE

MAX_PEAK = 0xFFFF
"""A skip list's largest count is clipped to this, which then stands for any count."""

_POSTINGS_PER_SEEK = 8
"""Seeking one document costs about as much as reading this many postings in order."""


class Postings(NamedTuple):
    """One segment's postings, as kernels borrow them."""

    offset_bits: int
    count_bits: int
    escape: int
    """The largest count code, which is also the mask of a posting's code."""
    blocks: int
    dense_terms: int
    term_starts: UInt32Array
    postings: UInt16Array
    posting_blocks: UInt8Array
    """The block of each sparse posting, counted from the first of them."""
    block_starts: UInt32Array
    """With `block_max_counts`, the dense terms' skip lists, at `term * blocks + block`."""
    block_max_counts: UInt16Array
    escape_postings: UInt32Array
    """The position of each posting whose code is the escape, in order."""
    escape_counts: UInt32Array


def postings_of(arrays: Mapping[str, GenericArray]) -> Postings:
    """The postings among a segment's stored arrays."""
    offset_bits, blocks, dense_terms = arrays["layout"].view(np.int64).tolist()
    count_bits = POSTING_BITS - offset_bits
    return Postings(
        offset_bits,
        count_bits,
        (1 << count_bits) - 1,
        blocks,
        dense_terms,
        arrays["term_starts"].view(np.uint32),
        arrays["postings"].view(np.uint16),
        arrays["posting_blocks"].view(np.uint8),
        arrays["block_starts"].view(np.uint32),
        arrays["block_max_counts"].view(np.uint16),
        arrays["escape_postings"].view(np.uint32),
        arrays["escape_counts"].view(np.uint32),
    )


@inline
def offset_of(index: Postings, posting: int) -> int:
    """The offset that a posting holds. It is unsigned, for use as an index."""
    return unsigned(posting) >> unsigned(index.count_bits)


@inline
def code_of(index: Postings, posting: int) -> int:
    """The count code that a posting holds. It is unsigned, for use as an index."""
    return unsigned(posting & index.escape)


@inline
def first_at_least(values: NDArray[np.integer], start: int, stop: int, wanted: int) -> int:
    """The first position from `start` whose value is at least the one wanted, or else `stop`.

    It is a binary search without branches on the values, which would be mispredicted.
    """
    size = stop - start
    while size > 1:
        half = size >> 1
        is_in_upper_half = values[unsigned(start + half - 1)] < wanted
        start += half * is_in_upper_half
        size -= half
    is_past_last = size == 1 and values[unsigned(start)] < wanted
    return start + is_past_last


@inline
def count_at(index: Postings, position: int) -> int:
    """The count of the posting at a position."""
    code = signed(index.postings[unsigned(position)] & index.escape)
    if code < index.escape:
        return code
    escapes = index.escape_postings
    return signed(index.escape_counts[first_at_least(escapes, 0, len(escapes), position)])


@inline
def term_span(index: Postings, term: int) -> tuple[int, int]:
    """Where a term's postings start and stop."""
    return signed(index.term_starts[term]), signed(index.term_starts[term + 1])


@inline
def first_sparse_posting(index: Postings) -> int:
    """The position of the posting that the first of `posting_blocks` belongs to."""
    return signed(index.term_starts[index.dense_terms])


@inline
def block_span(index: Postings, term: int, block: int) -> tuple[int, int]:
    """Where a term's postings in one block start and stop."""
    if term < index.dense_terms:
        entry = term * index.blocks + block
        return signed(index.block_starts[entry]), signed(index.block_starts[entry + 1])
    first_sparse = first_sparse_posting(index)
    term_start, term_stop = term_span(index, term)
    end = term_stop - first_sparse
    start = first_at_least(index.posting_blocks, term_start - first_sparse, end, block)
    stop = first_at_least(index.posting_blocks, start, end, block + 1)
    return start + first_sparse, stop + first_sparse


@inline
def seek_code(index: Postings, start: int, stop: int, offset: int) -> int:
    """The count code at an offset among a term's postings in one block, or 0.

    Offsets are spread evenly, so the first vector of postings that is tried is nearly always the
    right one, where a binary search would miss the cache and mispredict at every step.
    """
    postings = index.postings
    # XOR with the key leaves the wanted posting its code alone, and any other something larger.
    key = offset << index.count_bits
    last_start = stop - VECTOR_LENGTH
    if last_start < start:
        code = 1 << POSTING_BITS
        for position in range(start, stop):
            code = min(code, postings[unsigned(position)] ^ key)
    else:
        expected = start + ((offset * (stop - start)) >> index.offset_bits)
        first = min(max(expected - VECTOR_LENGTH // 2, start), last_start)
        while first > start and postings[unsigned(first)] > key + index.escape:
            first = max(first - VECTOR_LENGTH, start)
        while first < last_start and postings[unsigned(first + VECTOR_LENGTH - 1)] < key:
            first = min(first + VECTOR_LENGTH, last_start)
        code = least_xor(postings, first, key)
    return code if code <= index.escape else 0


@inline
def is_seeking_cheaper(documents: int, postings: int) -> bool:
    """Whether to seek each of some documents among so many postings, rather than to spread them."""
    return max(documents * _POSTINGS_PER_SEEK, VECTOR_LENGTH) < postings


@inline
def spread_codes(index: Postings, start: int, stop: int, codes: UInt8Array) -> None:
    """Write the count code of each of a term's postings in one block at its offset."""
    postings = part(index.postings, start, stop)
    for position in range(len(postings)):
        posting = postings[position]
        codes[offset_of(index, posting)] = code_of(index, posting)


@inline
def count_in_span(index: Postings, start: int, stop: int, offset: int) -> int:
    """The count at an offset among a term's postings in one block, or 0."""
    code = seek_code(index, start, stop, offset)
    if code < index.escape:
        return code
    return count_at(index, first_at_least(index.postings, start, stop, offset << index.count_bits))


@subroutine
def decode(index: Postings, term: int, documents: Int64Array, counts: Int64Array) -> int:
    """Write out a term's document numbers in order, and its counts. Returns how many."""
    start, stop = term_span(index, term)
    # `documents` first takes each posting's block.
    if term < index.dense_terms:
        for block in range(index.blocks):
            block_start, block_stop = block_span(index, term, block)
            for position in range(block_start, block_stop):
                documents[unsigned(position - start)] = block
    else:
        sparse_start = start - first_sparse_posting(index)
        for number in range(stop - start):
            documents[number] = index.posting_blocks[sparse_start + number]
    for number in range(stop - start):
        offset = index.postings[unsigned(start + number)] >> index.count_bits
        documents[number] = (documents[number] << index.offset_bits) | offset
        counts[number] = count_at(index, start + number)
    return stop - start


@kernel
def decode_term(
    bundle: Bundle[Postings], term: int, documents: Int64Array, counts: Int64Array
) -> None:
    """`decode`, for Python. The bundle holds one segment."""
    decode(borrow(bundle, 0, Postings), term, documents, counts)


@kernel
def count_in_documents(
    bundle: Bundle[Postings],
    term_numbers: Matrix[Int64Array],
    addresses: Int64Array,
    counts: Matrix[Int64Array],
) -> None:
    """Fill `counts`, which has a row for each term and a column for each address.

    `term_numbers` has a row for each term: its number in each segment, or -1.
    """
    run_start = 0
    while run_start < len(addresses):
        address = addresses[run_start]
        segment = segment_of(address)
        index = borrow(bundle, segment, Postings)
        block = document_of(address) >> index.offset_bits
        block_size = 1 << index.offset_bits

        # Addresses in one block differ only in their offsets. A run of them shares its spans.
        run_stop = run_start + 1
        while run_stop < len(addresses) and (addresses[run_stop] ^ address) < block_size:
            run_stop += 1

        for term in range(len(term_numbers)):
            start = signed(0)
            stop = signed(0)
            if term_numbers[term, segment] >= 0:
                start, stop = block_span(index, term_numbers[term, segment], block)
            for column in range(run_start, run_stop):
                offset = addresses[column] & (block_size - 1)
                counts[term, column] = count_in_span(index, start, stop, offset)
        run_start = run_stop
